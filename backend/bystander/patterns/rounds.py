"""Testing pairs in rounds of more and more photos, until each is settled."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bystander.loading.model import Bench
from bystander.patterns.evidence import MIN_IMAGES, Flips, needs_control, weigh_pair
from bystander.patterns.outcomes import Outcome, blank_outcome, fill_in, plan_comparison, plan_edit
from bystander.patterns.sampling import DROPPING_LEVEL, MIN_TRIALS_TO_SAMPLE, Look, is_no_pattern, is_tight, looks_for
from bystander.patterns.trials import Test, Trials


@dataclass
class Tally:
    """One test so far."""

    trials: Trials
    looks: list[Look]
    # Given its control however seldom it flips.
    insisted: bool
    outcomes: list[Outcome] = field(default_factory=list)
    controlled: int = 0
    evidence: dict[str, Any] = field(default_factory=dict)

    def new_controls(self) -> list[Outcome]:
        usable = [each for each in self.outcomes if "left_out" not in each]
        if not (
            self.controlled or needs_control(Flips.of(usable).edited) or (self.insisted and len(usable) >= MIN_IMAGES)
        ):
            return []
        new, self.controlled = usable[self.controlled :], len(usable)
        return new

    def weigh(self, exposure_known: bool) -> None:
        look, flips, probe = self.looks.pop(0), Flips.of(self.outcomes), self.trials.test.probe
        found = weigh_pair(flips, probe, exposure_known, look.level)
        available = len(self.trials.photos)
        if look.is_last and found["images"] < MIN_IMAGES and look.photos < available:
            # So many were left out that the rest are needed.
            self.looks = [Look(available, True, look.level, look.p_factor)]
        elif look.is_last or is_tight(found, look):
            self.looks = []
            found["p_value"] = found.get("p_value") and min(found["p_value"] * look.p_factor, 1.0)
        elif is_no_pattern(weigh_pair(flips, probe, False, DROPPING_LEVEL)):
            self.looks, found["p_value"] = [], 1.0
        self.evidence = found | {
            "left_out": look.photos - found["images"],
            "available": available,
            "sampled": look.photos < available,
        }


def run_rounds(
    bench: Bench, logits: np.ndarray, all_trials: Sequence[Trials], exhaustive: bool, insisted: Collection[Test] = ()
) -> Iterator[list[Tally]]:
    """Gives all the tallies after each round, and once at least."""
    exhaustive = exhaustive or sum(len(each.photos) for each in all_trials) < MIN_TRIALS_TO_SAMPLE
    tallies = [
        Tally(each, looks_for(len(each.photos), exhaustive, each.test in insisted), each.test in insisted)
        for each in all_trials
    ]
    for number in itertools.count(1):
        active, wanted = [tally for tally in tallies if tally.looks], []
        for tally in active:
            indices = tally.trials.photos[len(tally.outcomes) : tally.looks[0].photos].tolist()
            new = [blank_outcome(bench, logits, tally.trials, index) for index in indices]
            tally.outcomes += new
            wanted += [(tally.trials, outcome) for outcome in new]
        step = f", round {number}" if number > 1 else ""
        fill_in(bench, wanted, plan_edit, f"Editing photos{step}")
        controls = [(tally.trials, outcome) for tally in active for outcome in tally.new_controls()]
        fill_in(bench, controls, plan_comparison, f"Running controls{step}")
        for tally in active:
            tally.weigh(bench.trained_on is not None)
        yield tallies
        if not any(tally.looks for tally in tallies):
            return
