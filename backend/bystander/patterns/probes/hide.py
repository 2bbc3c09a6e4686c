"""`hide`: in photos with both, hide Spurious."""

import numpy as np

from bystander.edits.choosing import Change, LeftOut, choose_edit, protected_pixels
from bystander.edits.edit import Edit, Hide
from bystander.edits.hiding import equal_areas
from bystander.edits.layout import Layout
from bystander.files import seed_of
from bystander.patterns.probes.probe import ControlledEdit, Probe, ProbeWords, Trial
from bystander.patterns.survey import BACKGROUND_KIND, OBJECT_KIND, Pair, Survey


class HideProbe(Probe):
    name = "hide"
    words = ProbeWords("Hiding the {spurious} changes the answer for {main}", "the same grey elsewhere", "Hidden")
    cause_kinds = (OBJECT_KIND, BACKGROUND_KIND)

    def photos(self, pair: Pair) -> np.ndarray:
        is_background = pair.cause.kind == BACKGROUND_KIND
        return pair.has_main & (pair.data.placed(pair.main) if is_background else pair.cause.present)

    def count_photos(self, survey: Survey, main: str, spurious: str) -> int:
        # It runs for every pair, so the count comes from the table and not from the photos.
        return int(survey.splits["both_images"][survey.places[main, spurious]])

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        return choose_edit(layout, hiding(trial, trial.main_has_region))

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        return None if trial.cause_kind == BACKGROUND_KIND else hidden_elsewhere(layout, trial)


def hiding(trial: Trial, main_must_show: bool = False) -> Change:
    if trial.cause_kind == BACKGROUND_KIND:
        return Change("hide background", trial.spurious, trial.main, main_must_show, fill=trial.fill)
    return Change("hide", trial.spurious, trial.main, main_must_show, fill=trial.fill)


def hidden_elsewhere(layout: Layout, trial: Trial) -> ControlledEdit | None:
    target, protected = layout.extent(trial.spurious), protected_pixels(layout, hiding(trial))
    # Main is no part of the seed, so Mains that protect the same pixels share one control.
    rng = np.random.default_rng(seed_of("control", layout.digest, trial.spurious))
    free = layout.content & ~protected & ~target.boxes
    areas = equal_areas(target.boxes & ~protected, target, free, layout.content, rng)
    return ControlledEdit(Hide.of(areas.test, trial.fill), Hide.of(areas.control, trial.fill)) if areas else None
