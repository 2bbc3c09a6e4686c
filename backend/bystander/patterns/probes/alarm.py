"""`alarm`: where Main is wrongly seen beside Spurious, hide Spurious."""

from collections.abc import Mapping

import numpy as np

from bystander.edits.choosing import LeftOut, choose_edit
from bystander.edits.edit import Edit
from bystander.edits.layout import Layout
from bystander.patterns.probes.hide import control_lenders, hidden_elsewhere, hiding
from bystander.patterns.probes.probe import ControlledEdit, Lenders, Probe, ProbeWords, Trial
from bystander.patterns.survey import Pair, Survey
from bystander.statistics import MIN_IMAGES

MISTAKE = "Takes {spurious} for {main}"


class AlarmProbe(Probe):
    name = "alarm"
    words = ProbeWords(
        "Hiding the {spurious} ends a false alarm for {main}",
        "the same grey elsewhere",
        "Hidden",
        "alarms",
        MISTAKE,
        MISTAKE,
        action="Hiding the {spurious}",
    )
    edits_main = False
    uses_fill = True
    version = 3

    def proposals(self, survey: Survey) -> list[tuple[str, str]]:
        alarms = np.nan_to_num(1 - survey.splits["just_spurious_accuracy"]) * survey.splits["just_spurious_images"]
        return survey.pairs_of_kind(self.cause_kinds, (alarms * survey.answered.mean()).round() >= MIN_IMAGES)

    def photos(self, pair: Pair) -> np.ndarray:
        return pair.lacks_main & pair.cause.present & pair.detected

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        return control_lenders(pair, ~pair.has_main & pair.detected)

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        return choose_edit(layout, hiding(trial))

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        return hidden_elsewhere(layout, trial)

    def reach(self, photos: int, splits: Mapping[str, float]) -> float:
        # Where only a sample was run, there are more mistakes than photos to try.
        return max(
            photos / max(splits["just_spurious_images"], 1), float(np.nan_to_num(1 - splits["just_spurious_accuracy"]))
        )
