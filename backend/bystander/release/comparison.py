"""The audited model and another on the same pictures, pattern by pattern and slice by slice."""

from collections.abc import Sequence

import numpy as np

from bystander.edits.fills import GREY_FILL
from bystander.eta import in_portions
from bystander.findings.edited_photos import EditedPhotos
from bystander.findings.measurement import FILLS, Meter
from bystander.loading.model import LoadedModel
from bystander.patterns.reliance import too_few
from bystander.patterns.results import TESTED
from bystander.patterns.survey import PairTest
from bystander.release.reliance import on_shared_photos
from bystander.release.results import ComparedPattern, ComparedSlice, Judgement, PairedChange
from bystander.slices.cohorts import MISSES
from bystander.statistics import MIN_IMAGES, paired_difference
from bystander.verdicts import SavedSlice


def compare_patterns(
    audited: LoadedModel, other: LoadedModel, tests: Sequence[PairTest], photos: np.ndarray, judgement: Judgement
) -> list[ComparedPattern]:
    """By the gate's own measurements: a pair that it holds is shown under the fill where the other model does worse."""
    old_meter, new_meter, rows = Meter(audited), Meter(other), []
    results = {(check.main, check.spurious): check.result for check in judgement.patterns}
    known = [test for test in tests if old_meter.selection.knows(test) and new_meter.selection.knows(test)]
    for test in in_portions(list(dict.fromkeys(known))):
        fills = FILLS if test.pair in results else (GREY_FILL,)
        before = {each.fill: each for each in old_meter.edits_for(test, photos, fills)}
        new = max(new_meter.edits_for(test, photos, fills), key=lambda each: each.flips.value, default=None)
        if new and new.fill in before:
            row = _paired(before[new.fill], new)
        else:
            status = new_meter.selection.obstacle(test) or "not tested: too few photos can be edited"
            row = ComparedPattern(**test._asdict(), status=status)
        rows.append(row.model_copy(update={"result": results.get(test.pair)}))
    return rows


def _paired(old: EditedPhotos, new: EditedPhotos) -> ComparedPattern:
    before, after = on_shared_photos(old, new)
    if len(before) < MIN_IMAGES:
        return ComparedPattern(**old.test._asdict(), status=too_few(len(before)))
    return ComparedPattern(
        **old.test._asdict(),
        **dict(_change(before.edit_flips, after.edit_flips, before.groups)),
        status=TESTED,
        fill=new.fill,
        flip_rate=before.edit_flips.mean(),
        other_flip_rate=after.edit_flips.mean(),
        control_rate=old.evidence.control_rate,
        other_control_rate=new.evidence.control_rate,
        shift=old.evidence.shift,
        other_shift=new.evidence.shift,
    )


def _change(before: np.ndarray, after: np.ndarray, groups: np.ndarray) -> PairedChange:
    change = paired_difference(after, before, groups)
    return PairedChange(images=len(before), change=change.value, change_low=change.low, change_high=change.high)


def compare_slices(
    audited: LoadedModel, other: LoadedModel, slices: Sequence[SavedSlice], judgement: Judgement
) -> list[ComparedSlice]:
    """On each slice's held-out photos, since the others were picked for the audited model's mistakes."""
    detections, compared = [(model.outputs.classes, model.answers().detected) for model in (audited, other)], []
    for saved in slices:
        chosen = np.isin(audited.data.digests, saved.photos) & audited.exposure.confirming & ~other.used_by_repair
        if chosen.any() and all(saved.label in classes for classes, _ in detections):
            before, after = (
                detected[chosen, classes.index(saved.label)] == (saved.side == MISSES)
                for classes, detected in detections
            )
            compared.append(
                ComparedSlice(
                    **saved.model_dump(include={"id", "label", "side", "caption"}),
                    **dict(_change(before, after, audited.data.groups[chosen])),
                    accuracy=before.mean(),
                    other_accuracy=after.mean(),
                    result=next((check.result for check in judgement.patterns if check.slice == saved.id), None),
                )
            )
    return compared
