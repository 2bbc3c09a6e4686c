"""Measuring how far a model leans on a cause, on photos and edits that are the same for any model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bystander.edits.fills import GREY_FILL
from bystander.eta import portion
from bystander.loading.model import LoadedModel
from bystander.patterns.effects import Effects
from bystander.patterns.probes import PROBES
from bystander.patterns.rounds import run_whole
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest
from bystander.release.limits import GATE_LEVEL
from bystander.release.results import Reliance
from bystander.release.targets import Target
from bystander.statistics import MIN_IMAGES, mean, paired_difference
from bystander.verdicts import PairDetails

MAX_PHOTOS = 1000


@dataclass(frozen=True)
class Measurement:
    """One test under one fill."""

    test: PairTest
    # None for a probe that has no fill.
    fill: str | None
    effects: Effects
    # The places of the photos.
    photos: np.ndarray

    @cached_property
    def reliance(self) -> Reliance:
        effects, groups = self.effects.as_counted_by(PROBES[self.test.probe]), self.effects.groups
        return Reliance(
            probe=self.test.probe,
            fill=self.fill,
            images=len(effects),
            flip_rate=effects.edit_flips.mean(),
            lost=self.effects.test_flips[effects.detected].mean() if effects.detected.any() else None,
            control_rate=effects.control_flips.mean(),
            shift=mean(effects.shifts, groups, GATE_LEVEL),
            excess=paired_difference(effects.test_flips, effects.control_flips, groups, GATE_LEVEL),
        )

    def shared_with(self, other: "Measurement") -> Effects:
        """On the photos that both could edit. Those differ where two models frame them differently."""
        return self.effects.part(np.isin(self.photos, other.photos))


@dataclass(frozen=True)
class Meter:
    model: LoadedModel

    @cached_property
    def logits(self) -> np.ndarray:
        return self.model.original_logits()

    @cached_property
    def selection(self) -> Selection:
        return Selection.of(self.model, self.model.outputs.answers(self.logits), background=True).for_any_model()

    def measure(self, test: PairTest, fills: Sequence[str], allowed: np.ndarray) -> list[Measurement]:
        """One for each fill, or none at all where too few photos can be edited."""
        selection = replace(self.selection, allowed=allowed)
        if not selection.knows(test) or selection.obstacle(test):
            return []
        probe = PROBES[test.probe]
        fills = fills if probe.uses_fill else [GREY_FILL]
        all_trials = [replace(selection, fill=fill).trials(test) for fill in fills]
        measurements = []
        # A pair is seldom measured only once.
        with portion(0.7):
            tallies = run_whole(self.model, self.logits, all_trials, allowed, MAX_PHOTOS)
        for fill, tally in zip(fills, tallies, strict=True):
            photos = np.array([outcome.index for outcome in tally.outcomes if outcome.is_usable])
            if len(photos) >= MIN_IMAGES:
                measurements.append(
                    Measurement(test, fill if probe.uses_fill else None, tally.effects.all_compared(), photos)
                )
        return measurements

    def tests_of(self, target: Target) -> tuple[list[PairTest], list[PairTest]]:
        """The tests that showed a pattern, and so must all be held; and any other that may show it again.

        That other is the first in the table of probes that has photos enough. Where none showed it, it stands in.
        """
        names = target.saved.probes if isinstance(target.saved, PairDetails) else []
        shown = [PairTest(target.main, target.spurious, name) for name in names]
        tests = (PairTest(target.main, target.spurious, name) for name in PROBES)
        possible = [
            test for test in tests if self.selection.knows(test) and PROBES[test.probe].has_control(target.cause_kind)
        ]
        plain = ([test for test in possible if not self.selection.obstacle(test)] or possible)[:1]
        return (shown, [test for test in plain if test not in shown]) if shown else (plain, [])
