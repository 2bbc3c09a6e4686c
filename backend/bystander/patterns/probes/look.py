"""`look`: give a look to photos that lack it, against a look of another kind."""

from collections.abc import Mapping

import numpy as np

from bystander.causes.cause import LOOK_KIND, Cause
from bystander.edits.edit import Edit
from bystander.edits.layout import Layout
from bystander.edits.looks import FILTERS, LOOKS, STRENGTHS
from bystander.files import seed_of
from bystander.loading.data import LoadedData
from bystander.patterns.probes.probe import ControlledEdit, Probe, ProbeWords, Trial
from bystander.patterns.screening import commonness, going_together, strongest
from bystander.patterns.survey import Pair, Survey

# Above a region's, since a look's threshold was picked for its contrast.
MIN_CONTRAST = 4
MAX_PROPOSALS = 16
# A user's look cannot be measured, so it is tried on this many of the largest classes.
MAX_CLASSES = 30
FAMILIES = sorted({look.family for look in FILTERS.values()})


class LookProbe(Probe):
    name = "look"
    words = ProbeWords(
        "Adding {spurious} to a photo changes the answer for {main}",
        "a look of another kind",
        "With the look",
        positive="Takes {spurious} as a sign of {main}",
        prevalence="{share} of the {photos} of {main} have it, and {other_share} of the other {photos}.",
        edit_label="{spurious} added",
        control_label="another look added",
        action="Adding {spurious}",
    )
    cause_kinds = (LOOK_KIND,)
    adds_spurious = one_way = only_raises = damages = True
    # The photo keeps its own subject, so a look moves the score less than Main does.
    min_shift = 0.05
    photos_in_scan = 64

    def causes(self, data: LoadedData) -> list[Cause]:
        nowhere, causes = np.zeros(len(data.photos), dtype=bool), []
        for look in data.looks:
            present = data.look_levels[look.name].present if look.name in LOOKS else nowhere
            causes.append(Cause(look.name, LOOK_KIND, present, ~present, look))
        return causes

    def proposals(self, survey: Survey) -> list[tuple[str, str]]:
        names = [look.name for look in survey.data.looks]
        contrasts = going_together(survey, names, MIN_CONTRAST)
        # A blue cast is cyan and purple too, but less.
        in_order = sorted(contrasts, key=lambda pair: _gap(survey.pair(*pair)))
        by_family = {(main, LOOKS[name].family): (main, name) for main, name in in_order}
        largest = [survey.classes[at] for at in np.argsort(-survey.labels.sum(axis=0), kind="stable")[:MAX_CLASSES]]
        own = [(main, name) for name in names if name not in LOOKS for main in largest]
        return [*strongest({pair: contrasts[pair] for pair in by_family.values()}, MAX_PROPOSALS), *own]

    def photos(self, pair: Pair) -> np.ndarray:
        return pair.cause.absent

    def arranged(self, pair: Pair, places: np.ndarray) -> np.ndarray:
        """With Main and without it in turn, since damage moves the two opposite ways, and a push the same way."""
        has_main = pair.has_main[places]
        return places[np.argsort(np.where(has_main, has_main.cumsum(), (~has_main).cumsum()), kind="stable")]

    def weight(self, splits: Mapping[str, float]) -> float:
        return commonness(splits)

    def edit(self, layout: Layout, trial: Trial) -> Edit:
        assert trial.look
        return trial.look.edit(layout, STRENGTHS[seed_of("strength", layout.digest) % len(STRENGTHS)])

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit:
        assert trial.look
        # The same order for every look, so that most share their controls.
        rng = np.random.default_rng(seed_of("other look", layout.digest))
        family = next(each for each in rng.permutation(FAMILIES) if each != trial.look.family)
        others = [look for look in FILTERS.values() if look.family == family]
        return ControlledEdit(edit, others[rng.integers(len(others))].edit(layout, int(rng.choice(STRENGTHS))))


def _gap(pair: Pair) -> float:
    levels = pair.data.look_levels[pair.cause.name].levels
    return float(levels[pair.has_main].sum() / max(pair.has_main.sum(), 1) - levels.mean())
