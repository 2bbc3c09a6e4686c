"""`hide`: in photos with both, hide Spurious."""

import numpy as np

from bystander.causes.cause import BACKGROUND_KIND, OBJECT_KIND
from bystander.data.masks import Mask
from bystander.edits.choosing import Change, LeftOut, choose_edit, protected_pixels
from bystander.edits.edit import Edit, Hide, InAnother
from bystander.edits.hiding import equal_areas, equal_areas_in_another
from bystander.edits.layout import Layout
from bystander.files import seed_of
from bystander.patterns.probes.probe import ControlledEdit, Lenders, Probe, ProbeWords, Trial
from bystander.patterns.survey import Pair, Survey

MIN_LENDERS = 10
# With more of Spurious than the rest still showing, a model may go on seeing it.
WHOLE_ENOUGH = 0.9


class HideProbe(Probe):
    name = "hide"
    words = ProbeWords(
        "Hiding the {spurious} changes the answer for {main}",
        "the same grey elsewhere",
        "Hidden",
        action="Hiding the {spurious}",
    )
    cause_kinds = (OBJECT_KIND, BACKGROUND_KIND)
    uses_fill = True
    version = 3

    def photos(self, pair: Pair) -> np.ndarray:
        is_background = pair.cause.kind == BACKGROUND_KIND
        return pair.has_main & (pair.data.placed(pair.main) if is_background else pair.cause.present)

    def count_photos(self, survey: Survey, main: str, spurious: str) -> int:
        # It runs for every pair, so the count comes from the table and not from the photos.
        return int(survey.splits["both_images"][survey.place(main, spurious)])

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        data, main = pair.data, pair.main
        return control_lenders(pair, pair.has_main & data.placed(main) if data.has_region(main) else pair.has_main)

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        return choose_edit(layout, hiding(trial, trial.main_has_region))

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        return hidden_elsewhere(layout, trial) if self.has_control(trial.cause_kind) else None

    def has_control(self, cause_kind: str | None) -> bool:
        return cause_kind != BACKGROUND_KIND


def hiding(trial: Trial, main_must_show: bool = False) -> Change:
    if trial.cause_kind == BACKGROUND_KIND:
        return Change("hide background", trial.spurious, trial.main, main_must_show, fill=trial.fill)
    return Change("hide", trial.spurious, trial.main, main_must_show, fill=trial.fill)


def hidden_elsewhere(layout: Layout, trial: Trial) -> ControlledEdit | None:
    """In the photo itself; or where Spurious is too large for that, in the donor that has the most room."""
    target, protected = layout.extent(trial.spurious), protected_pixels(layout, hiding(trial))
    region = target.boxes & ~protected
    # Main is no part of the seed, so Mains that protect the same pixels share one control.
    rng = np.random.default_rng(seed_of("control", layout.digest, trial.spurious))
    best, most = None, 0
    if areas := equal_areas(region, target, _free_pixels(layout, trial), layout.content, rng):
        best, most = ControlledEdit(Hide.of(areas.test, trial.fill), Hide.of(areas.control, trial.fill)), areas.size
    enough = WHOLE_ENOUGH * np.count_nonzero(region & target.pixels)
    for donor in trial.control_donors:
        if most >= enough:
            break
        areas = equal_areas_in_another(region, target, _free_pixels(layout.of_another(donor), trial))
        if areas and areas.size > most:
            control = InAnother(donor.digest, Hide.of(areas.control, trial.fill))
            best, most = ControlledEdit(Hide.of(areas.test, trial.fill), control), areas.size
    return best


def _free_pixels(layout: Layout, trial: Trial) -> Mask:
    return layout.content & ~protected_pixels(layout, hiding(trial)) & ~layout.extent(trial.spurious).boxes


def control_lenders(pair: Pair, alike: np.ndarray) -> tuple[Lenders, Lenders]:
    """Of the photos that are `alike` in all else, those without Spurious, if there are enough to stand for the rest."""
    alone = alike & pair.cause.absent
    return Lenders(), Lenders(alone if alone.sum() >= MIN_LENDERS else alike, "room")
