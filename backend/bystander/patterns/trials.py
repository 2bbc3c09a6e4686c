"""Planning the pictures that test pairs on one photo. It is pure, so it can run in any process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bystander.data.geometry import Geometry
from bystander.data.photos import Photo
from bystander.edits.choosing import LeftOut
from bystander.edits.edit import Edit
from bystander.edits.layout import Layout
from bystander.edits.photo_set import PhotoSet
from bystander.patterns.probes.probe import ControlledEdit, Trial
from bystander.patterns.survey import PairTest


@dataclass(frozen=True)
class PlannedTrial:
    trial: Trial
    edit: Edit | LeftOut | None = None
    # None until it is asked for, and where the photo has no room for it.
    controlled: ControlledEdit | None = None
    # Whether its control is planned along with its edit.
    at_once: bool = False


def plan_photo(
    photo: Photo, geometry: Geometry, subject: str | None, plans: Sequence[PlannedTrial]
) -> list[PlannedTrial]:
    """Take each a step further: to its edit, or if it has one, to its control. They share one layout."""
    layout, planned = Layout(photo, geometry, subject), []
    for plan in plans:
        trial = plan.trial
        edit, controlled = plan.edit or trial.probe.edit(layout, trial), None
        if isinstance(edit, Edit) and (plan.edit or plan.at_once):
            controlled = trial.probe.control(layout, trial, edit)
        planned.append(PlannedTrial(trial, edit, controlled))
    return planned


@dataclass(frozen=True)
class Draw:
    """Photos to draw donors from, by their places in the photo set."""

    candidates: np.ndarray
    purpose: str


class Donors(Sequence[Photo]):
    """Drawn only when they are looked at, which most trials never do."""

    def __init__(self, photo_set: PhotoSet, draw: Draw, target: int) -> None:
        self._photo_set, self._draw, self._target = photo_set, draw, target

    @property
    def _drawn(self) -> tuple[Photo, ...]:
        return self._photo_set.draw_donors(self._draw.candidates, self._target, self._draw.purpose)

    def __iter__(self) -> Iterator[Photo]:
        yield from self._drawn

    def __getitem__(self, place: Any) -> Any:
        return self._drawn[place]

    def __len__(self) -> int:
        return len(self._drawn)

    def __reduce__(self) -> tuple:
        return tuple, (self._drawn,)


@dataclass(frozen=True)
class Trials:
    """All the trials of one test."""

    # What they share.
    common: Trial
    # The places of their photos in the photo set, in the order to try them.
    photos: np.ndarray
    donors: Draw
    control_donors: Draw

    @property
    def test(self) -> PairTest:
        return PairTest(self.common.main, self.common.spurious, self.common.probe.name)

    def on(self, photo_set: PhotoSet, index: int) -> Trial:
        donors, control_donors = (
            Donors(photo_set, draw, index) if len(draw.candidates) else ()
            for draw in (self.donors, self.control_donors)
        )
        return replace(self.common, donors=donors, control_donors=control_donors)
