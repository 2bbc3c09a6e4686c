"""Planning the pictures that test pairs on one photo. It is pure, so it can run in any process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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


def plan_photo(
    photo: Photo, geometry: Geometry, subject: str | None, plans: Sequence[PlannedTrial]
) -> list[PlannedTrial]:
    """Take each a step further: to its edit, or if it has one, to its control. They share one layout."""
    layout, planned = Layout(photo, geometry, subject), []
    for plan in plans:
        trial = plan.trial
        if isinstance(plan.edit, Edit):
            planned.append(PlannedTrial(trial, plan.edit, trial.probe.control(layout, trial, plan.edit)))
        else:
            planned.append(PlannedTrial(trial, trial.probe.edit(layout, trial)))
    return planned


@dataclass(frozen=True)
class Draw:
    """Photos to draw donors from, by their places in the photo set."""

    candidates: np.ndarray
    purpose: str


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
            photo_set.draw_donors(draw.candidates, index, draw.purpose) for draw in (self.donors, self.control_donors)
        )
        return replace(self.common, donors=donors, control_donors=control_donors)
