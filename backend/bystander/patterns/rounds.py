"""Testing pairs in rounds of more and more photos, until each is settled."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bystander.loading.model import LoadedModel
from bystander.patterns.evidence import Flips, needs_control, too_few, weigh_pair
from bystander.patterns.outcomes import advance, unedited_outcomes
from bystander.patterns.results import Evidence, Outcome
from bystander.patterns.sampling import DROPPING_LEVEL, MIN_TRIALS_TO_SAMPLE, Look, is_no_pattern, is_tight, looks_for
from bystander.patterns.survey import PairTest
from bystander.patterns.trials import Trials
from bystander.statistics import MIN_IMAGES


@dataclass
class Tally:
    """One test so far."""

    trials: Trials
    looks: list[Look]
    # Given its control however seldom it flips.
    insisted: bool
    outcomes: list[Outcome] = field(default_factory=list)
    # How many of the outcomes, from the first, have been offered a control.
    controlled: int = 0
    evidence: Evidence = field(default_factory=lambda: Evidence(too_few(0), 0))

    def awaiting_control(self) -> list[int]:
        """The places of the outcomes whose controls are due, which are then taken as offered."""
        flipped = Flips.of(self.outcomes).edited
        if not (self.controlled or needs_control(flipped) or (self.insisted and len(flipped) >= MIN_IMAGES)):
            return []
        places, self.controlled = range(self.controlled, len(self.outcomes)), len(self.outcomes)
        return [place for place in places if self.outcomes[place].is_usable]

    def weigh(self, exposure_known: bool) -> None:
        look, flips, probe = self.looks.pop(0), Flips.of(self.outcomes), self.trials.common.probe
        evidence, available = weigh_pair(flips, probe, exposure_known, look.level), len(self.trials.photos)
        if look.is_last and evidence.images < MIN_IMAGES and look.photos < available:
            # So many were left out that the rest are needed.
            self.looks = [Look(available, True, look.level, look.p_factor)]
        elif look.is_last or is_tight(evidence, look):
            self.looks = []
            evidence = replace(evidence, p_value=evidence.p_value and min(evidence.p_value * look.p_factor, 1.0))
        elif is_no_pattern(weigh_pair(flips, probe, False, DROPPING_LEVEL)):
            self.looks, evidence = [], replace(evidence, p_value=1.0)
        self.evidence = replace(
            evidence, left_out=look.photos - evidence.images, available=available, sampled=look.photos < available
        )


def run_rounds(
    model: LoadedModel,
    logits: np.ndarray,
    all_trials: Sequence[Trials],
    exhaustive: bool,
    insisted: Collection[PairTest] = (),
) -> Iterator[list[Tally]]:
    """Gives all the tallies after each round, and once at least. `logits` are those of all the unedited photos."""
    exhaustive = exhaustive or sum(len(trials.photos) for trials in all_trials) < MIN_TRIALS_TO_SAMPLE
    tallies = [
        Tally(trials, looks_for(len(trials.photos), exhaustive, trials.test in insisted), trials.test in insisted)
        for trials in all_trials
    ]
    for number in itertools.count(1):
        active, new = [tally for tally in tallies if tally.looks], []
        for tally in active:
            done = len(tally.outcomes)
            indices = tally.trials.photos[done : tally.looks[0].photos].tolist()
            tally.outcomes += unedited_outcomes(model, logits, tally.trials, indices)
            new += [(tally, place) for place in range(done, len(tally.outcomes))]
        step = f", round {number}" if number > 1 else ""
        _advance(model, new, f"Editing photos{step}")
        _advance(
            model, [(tally, place) for tally in active for place in tally.awaiting_control()], f"Running controls{step}"
        )
        for tally in active:
            tally.weigh(model.trained_on is not None)
        yield tallies
        if not any(tally.looks for tally in tallies):
            return


def _advance(model: LoadedModel, wanted: list[tuple[Tally, int]], stage: str) -> None:
    advanced = advance(model, [tally.outcomes[place] for tally, place in wanted], stage)
    for (tally, place), outcome in zip(wanted, advanced, strict=True):
        tally.outcomes[place] = outcome
