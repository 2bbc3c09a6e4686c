"""`transplant`: move a region into photos without Main, against the same shape from a photo that lacks it."""

from collections.abc import Mapping

import numpy as np

from bystander.causes.cause import OBJECT_KIND, REGION_KIND, Cause
from bystander.edits.choosing import CANNOT_PASTE, LeftOut
from bystander.edits.edit import Edit
from bystander.edits.layout import Layout
from bystander.edits.transplanting import transplant
from bystander.loading.data import LoadedData
from bystander.patterns.probes.probe import ControlledEdit, Lenders, Probe, ProbeWords, Trial
from bystander.patterns.screening import commonness, going_together, strongest
from bystander.patterns.survey import Pair, Survey

MIN_CONTRAST = 2.7
MAX_PROPOSALS = 48
MIN_LENDERS = 5
# Each is drawn from eight, and the clearest of them all would be the same few photos every time.
DONORS_WEIGHED = 4
# A look marks a class whose share of it is this far above the other photos'.
MARKING_GAP = 0.6


class TransplantProbe(Probe):
    name = "transplant"
    words = ProbeWords(
        "Moving the {spurious} into photos without {main} changes the answer",
        "a patch of the same shape from elsewhere",
        "Moved in",
        positive="Takes {spurious} as a sign of {main}",
        prevalence="It is in {share} of the {photos} of {main}, and in {other_share} of the other {photos}.",
        action="Moving in the {spurious}",
    )
    # A region becomes an object too once masks are made under its name.
    cause_kinds = (REGION_KIND, OBJECT_KIND)
    edits_main = False
    adds_spurious = one_way = only_raises = True
    # The host keeps its own subject, so a cause moves the score less than it does beside Main.
    min_shift = 0.05
    photos_in_scan = 48
    version = 1

    def causes(self, data: LoadedData) -> list[Cause]:
        searched = np.array([photo.digest in data.made.searched_for_regions for photo in data.photos])
        flags = {name: data.shows_region(name) for name in data.made.regions if name not in data.dataset.objects}
        return [
            Cause(name, REGION_KIND, present, searched & ~present, key=data.made.region_keys[name])
            for name, present in flags.items()
        ]

    def proposals(self, survey: Survey) -> list[tuple[str, str]]:
        return strongest(going_together(survey, survey.data.made.regions, MIN_CONTRAST), MAX_PROPOSALS)

    def photos(self, pair: Pair) -> np.ndarray:
        return pair.lacks_main & pair.cause.absent & (pair.cause.name in pair.data.made.regions)

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        """A look would ride along with the pixels, so either both lenders have it or neither does."""
        showing, lacking, marked = pair.data.shows_region(pair.cause.name), pair.cause.absent, _marked(pair)
        choices = (
            (showing & pair.has_main & ~marked, lacking & pair.lacks_main & ~marked),
            (showing & ~marked, lacking & pair.lacks_main & ~marked),
            (showing & marked, lacking & marked),
            # The two always come together, so the region may be what gives the look.
            (showing, lacking & pair.lacks_main),
        )
        nobody = np.zeros_like(showing)
        donors, others = next((each for each in choices if min(map(np.sum, each)) >= MIN_LENDERS), (nobody, nobody))
        return Lenders(donors, REGION_KIND), Lenders(others, "patch")

    def count_photos(self, survey: Survey, main: str, spurious: str) -> int:
        # The photos first, since choosing lenders measures the looks of the whole data set.
        count = super().count_photos(survey, main, spurious)
        return count if count and self.lenders(survey.pair(main, spurious))[0].flags.any() else 0

    def weight(self, splits: Mapping[str, float]) -> float:
        return commonness(splits)

    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut:
        return controlled.test if (controlled := _planned(layout, trial)) else CANNOT_PASTE

    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        return _planned(layout, trial)


def _planned(layout: Layout, trial: Trial) -> ControlledEdit | None:
    donors, others = (map(layout.of_another, each[:DONORS_WEIGHED]) for each in (trial.donors, trial.control_donors))
    pastes = transplant(trial.spurious, donors, others, layout)
    return ControlledEdit(*pastes) if pastes else None


def _marked(pair: Pair) -> np.ndarray:
    """The photos with a look that marks Main."""
    marked = np.zeros_like(pair.has_main)
    if pair.has_main.any() and not pair.has_main.all():
        for look in pair.data.look_levels.values():
            if look.present[pair.has_main].mean() - look.present[~pair.has_main].mean() >= MARKING_GAP:
                marked |= look.present
    return marked
