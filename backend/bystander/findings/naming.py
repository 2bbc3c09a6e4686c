"""Joining a direction to the named cause that it is, or else saying honestly that it has no sure name."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from bystander.causes.cause import DIRECTION_KIND, FACET_KIND, PART_KIND, STATED_KINDS, Cause
from bystander.causes.directions import Direction
from bystander.findings.measurement import Meter
from bystander.findings.sources import UNNAMED, Search
from bystander.findings.targets import Prevalence, target_of

# How far a named cause must agree with a direction to be the same thing, and to be a hint at its name.
SAME, ALIKE = 0.9, 0.8


def with_directions_named(
    search: Search, meter: Meter, photos: np.ndarray, causes: Sequence[Cause], shown_by_edits: Collection[str]
) -> list[Cause]:
    """A direction often tells better than a region or a facet does which photos have the thing, and then stands in."""
    named = [cause for cause in causes if cause.name != UNNAMED or cause.key]
    for found in (cause for cause in causes if cause not in named):
        assert found.detector
        opposite = search.along(Direction.from_text(found.detector).opposite)
        if any(max(agreement(each, found), agreement(each, opposite)) >= SAME for each in named if each.detector):
            continue
        matches = [(agreement(each, own), each, own) for each in named for own in (found, opposite)]
        share, like, direction = max(
            matches,
            key=lambda each: (each[0] >= SAME and each[1].name in shown_by_edits, each[0]),
            default=(0, found, found),
        )
        if share >= SAME and (
            like.kind in STATED_KINDS or _least_cost(meter, photos, like) >= _least_cost(meter, photos, direction)
        ):
            continue
        if share >= SAME and (like.name in shown_by_edits or like.kind in (FACET_KIND, PART_KIND)):
            named[named.index(like)] = replace(
                like, present=direction.present, absent=direction.absent, detector=direction.detector
            )
            continue
        direction = direction if share >= ALIKE else found
        name = f"{UNNAMED}, perhaps {like.name}" if share >= ALIKE else UNNAMED
        named.append(replace(direction, name=name, key=f"{DIRECTION_KIND} {_main_of(meter, found)}"))
    return named


def agreement(cause: Cause, direction: Cause) -> float:
    """The mean over the direction's two kinds of photo, so that a rare one counts as much."""
    kinds = [flags & cause.known for flags in (direction.present, direction.absent)]
    if not all(map(np.any, kinds)):
        return 0.0
    return float(cause.present[kinds[0]].mean() + cause.absent[kinds[1]].mean()) / 2


def _main_of(meter: Meter, cause: Cause) -> str:
    return meter.model.outputs.classes[int(Prevalence.of(meter.model, cause).contrast.argmax())]


def _least_cost(meter: Meter, photos: np.ndarray, cause: Cause) -> float:
    gap = meter.measure(target_of(meter.model, cause, _main_of(meter, cause)), photos, []).real.gap
    return gap.cost.low if gap else -1.0
