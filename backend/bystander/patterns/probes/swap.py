"""`swap`: give Main another class's background, against another background of its own class."""

from dataclasses import replace

import numpy as np

from bystander.causes.cause import BACKGROUND_KIND
from bystander.data.masks import RunLengths
from bystander.edits.choosing import Change, LeftOut, choose_edit
from bystander.edits.edit import Edit, Paste
from bystander.edits.layout import Layout
from bystander.edits.photo_set import BACKGROUND
from bystander.patterns.probes.probe import ControlledEdit, Lenders, Probe, ProbeWords, Trial
from bystander.patterns.survey import Pair


class SwapProbe(Probe):
    name = "swap"
    words = ProbeWords(
        "Another class's background changes the answer for {main}",
        "another background of its own class",
        "Swapped",
        "swapped",
        edit_label="another class's background",
        control_label="its own class's background",
        action="Another class's background",
    )
    cause_kinds = (BACKGROUND_KIND,)
    one_way = True
    version = 1

    def photos(self, pair: Pair) -> np.ndarray:
        return pair.has_main & pair.data.placed(pair.main)

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        placed, others = pair.data.placed(pair.main), pair.lacks_main & pair.data.clean_donors(pair.main)
        # Training photos have the backgrounds that the model has tied to each class.
        return Lenders(others, BACKGROUND, prefers_train=True), Lenders(
            pair.has_main & placed, BACKGROUND, prefers_train=True
        )

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        swaps = _swaps(layout, trial)
        return swaps if isinstance(swaps, LeftOut) else swaps.test

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        swaps = _swaps(layout, trial)
        return None if isinstance(swaps, LeftOut) else swaps


def _swaps(layout: Layout, trial: Trial) -> ControlledEdit | LeftOut:
    swaps = []
    for donors in (trial.donors, trial.control_donors):
        swap = choose_edit(layout, Change("swap", trial.spurious, trial.main, trial.main_has_region, donors))
        if isinstance(swap, LeftOut):
            return swap
        assert isinstance(swap, Paste)
        swaps.append(swap)
    # The two donors' padding differs, and the areas must not.
    region = RunLengths.of(swaps[0].pixels & swaps[1].pixels)
    return ControlledEdit(replace(swaps[0], region=region), replace(swaps[1], region=region))
