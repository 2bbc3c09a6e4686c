"""`paste`: in photos with only Main, paste Spurious in."""

import numpy as np

from bystander.edits.choosing import Change, LeftOut, choose_edit
from bystander.edits.edit import Edit, Paste
from bystander.edits.layout import Layout
from bystander.edits.pasting import unrelated_patch
from bystander.patterns.probes.probe import ControlledEdit, Lenders, Probe, ProbeWords, Trial
from bystander.patterns.splits import chance_of_avoiding
from bystander.patterns.survey import Pair, Survey
from bystander.statistics import LEVEL, MIN_IMAGES

MAX_PROPOSALS = 12
CANDIDATES = 1000


class PasteProbe(Probe):
    name = "paste"
    words = ProbeWords(
        "Pasting in the {spurious} changes the answer for {main}",
        "an unrelated patch of the same shape",
        "Pasted",
        "pasted",
        action="Pasting in the {spurious}",
    )
    adds_spurious = True
    one_way = True
    version = 1

    def proposals(self, survey: Survey) -> list[tuple[str, str]]:
        """The pairs that most clearly avoid each other, since hiding has few photos of them."""
        chances, alone = chance_of_avoiding(survey.splits), survey.splits["just_main_images"]
        avoiding = (chances * chances.size <= LEVEL) & (alone >= MIN_IMAGES)
        pairs = survey.pairs_of_kind(
            self.cause_kinds, avoiding & (chances <= np.sort(chances[avoiding])[:CANDIDATES].max(initial=0))
        )
        return sorted(pairs, key=lambda pair: (chances[survey.place(*pair)], pair))[:MAX_PROPOSALS]

    def photos(self, pair: Pair) -> np.ndarray:
        return pair.has_main & pair.cause.absent

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        return Lenders(pair.cause.present, pair.cause.name), Lenders(pair.cause.absent, "patch")

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        return choose_edit(layout, Change("paste", trial.spurious, trial.main, trial.main_has_region, trial.donors))

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        assert isinstance(edit, Paste)
        patch = unrelated_patch(edit.pixels, map(layout.of_another, trial.control_donors), trial.main)
        return ControlledEdit(edit, patch) if patch else None
