"""The edits of a measurement, in the form in which a judgement stores them."""

from collections.abc import Sequence

import numpy as np

from bystander.findings.edited_photos import EditedPhotos
from bystander.patterns.effects import Effects
from bystander.patterns.reliance import scaled_shifts
from bystander.release.results import Reliance
from bystander.statistics import MIN_IMAGES, Estimate, mean


def reliance_of(edit: EditedPhotos) -> Reliance | None:
    """None where too few photos had room for a control."""
    evidence, effects = edit.evidence, edit.effects
    if effects is None or evidence.shift_estimate is None or evidence.excess_estimate is None:
        return None
    detected = effects.detected & effects.compared
    return Reliance(
        probe=edit.test.probe,
        fill=edit.fill,
        images=evidence.images,
        flip_rate=evidence.flip_rate or 0,
        lost=effects.test_flips[detected].mean() if detected.any() else None,
        control_rate=evidence.control_rate or 0,
        shift=evidence.shift_estimate,
        excess=evidence.excess_estimate,
    )


def edit_figures(edit: EditedPhotos) -> dict:
    """The fields of a `PatternCheck`."""
    keys = ("images", "excess", "excess_high", "shift", "shift_low", "shift_high")
    return {"probe": edit.test.probe} | {key: getattr(edit.evidence, key) for key in keys}


def on_shared_photos(old: EditedPhotos, new: EditedPhotos) -> tuple[Effects, Effects]:
    """Those that both could edit. They differ where two models frame the photos differently."""
    assert old.effects is not None and new.effects is not None and old.photos is not None and new.photos is not None
    return old.effects.part(np.isin(old.photos, new.photos)), new.effects.part(np.isin(new.photos, old.photos))


def shift_removed(before: Sequence[EditedPhotos], after: Sequence[EditedPhotos]) -> Estimate | None:
    """By the probe that shows the most of the audited model, under the fill where the least was removed."""
    if not before:
        return None
    test, removed = max(before, key=lambda each: abs(each.evidence.shift or 0)).test, []
    for old, new in ((old, new) for old in before for new in after if (old.test, old.fill) == (new.test, new.fill)):
        then, now = on_shared_photos(old, new)
        if old.test == test and (compared := then.compared & now.compared).sum() >= MIN_IMAGES:
            # Each by its own sign, so that overshooting is no gain.
            shifts = [scaled_shifts(effects.part(compared)) for effects in (then, now)]
            sizes = [np.copysign(1, each.mean()) * each for each in shifts]
            removed.append(mean(sizes[0] - sizes[1], then.groups[compared]))
    return min(removed, key=lambda each: each.low, default=None)
