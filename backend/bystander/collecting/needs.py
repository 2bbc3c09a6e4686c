"""Which photos are lacking: in train for the model to learn, and in val for the gate to tell."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bystander.collecting.results import Need
from bystander.findings.measurement import Meter
from bystander.findings.targets import Target
from bystander.statistics import difference, share_of

# The share of a class's training photos that should be unusual.
UNUSUAL_IN_TRAIN = 0.25
# An honest model's measured gap is seldom zero, so its interval may take only this much of the limit.
ROOM = 0.7
MAX_PHOTOS = 5000


@dataclass(frozen=True, eq=False)
class Cell:
    """A class's photos, of which those that are `has_cause` in the cause are the unusual ones."""

    target: Target
    label: str
    has_label: bool
    has_cause: bool
    photos: np.ndarray


def cells_of(target: Target) -> Iterator[Cell]:
    model = target.model
    for side, usually_has in enumerate(target.usual):
        if usually_has is not None and model.task == "multilabel":
            yield Cell(target, target.main, side == 0, not usually_has, target.side(side))
        elif usually_has is not None:
            for name, flags in zip(model.outputs.classes, model.labels.T, strict=True):
                if (photos := target.side(side) & flags).any():
                    yield Cell(target, name, True, not usually_has, photos)


def needs_of(target: Target, meter: Meter, limit: float) -> dict[Cell, Need]:
    """A side of many classes is short of photos as a whole, so its classes share what it needs."""
    exposure, cells, needs = meter.model.held_out, list(cells_of(target)), {}
    cost = meter.measure(target, exposure.scoring, []).cost or target.cost_when_judged
    # A model without the shortcut should score between the two.
    wanted = photos_to_pass((3 * cost.usual.value + cost.unusual.value) / 4 if cost else 0.5, limit)
    sides = len({cell.has_cause for cell in cells})
    for cell in cells:
        own = math.ceil(wanted / sides / sum(each.has_cause == cell.has_cause for each in cells))
        (train, usual_train), (val, usual_val) = (
            [int((cell.photos & split & flags).sum()) for flags in (target.unusual, ~target.unusual)]
            for split in (exposure.fitting, exposure.scoring)
        )
        # Those without a multi-label class are all the rest, and need no more than the class itself does.
        usual_train = (
            usual_train if cell.has_label else min(usual_train, int((target.side(0) & exposure.fitting).sum()))
        )
        needs[cell] = Need(
            cause=target.presence_name,
            label=cell.label,
            has_label=cell.has_label,
            has_cause=cell.has_cause,
            train=train,
            add_to_train=_rounded(usual_train * UNUSUAL_IN_TRAIN / (1 - UNUSUAL_IN_TRAIN) - train),
            val=val,
            add_to_val=_rounded(own - val),
            add_usual_to_val=_rounded(own - usual_val),
        )
    return needs


def photos_to_pass(accuracy: float, limit: float) -> int:
    """Of each kind, usual and unusual, for a model that is this often right on both."""
    counts = range(10, MAX_PHOTOS, 10)
    widths = ((count, difference(*[share_of(accuracy, count)] * 2).most_size) for count in counts)
    return next((count for count, width in widths if width < ROOM * limit), MAX_PHOTOS)


def _rounded(count: float) -> int:
    return max(5 * math.ceil(count / 5), 0)
