"""What an edit says that a cause costs. This shows the reason, but an edit is only a stand-in for the real thing."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from bystander.patterns.effects import Effects
from bystander.patterns.probes import PROBES
from bystander.patterns.probes.probe import Probe
from bystander.patterns.results import Evidence
from bystander.patterns.survey import PairTest
from bystander.statistics import Estimate


@dataclass(frozen=True, eq=False)
class EditedPhotos:
    """One test under one fill."""

    test: PairTest
    evidence: Evidence
    # Whether its effect is not noise.
    is_significant: bool
    # None for a probe that has no fill.
    fill: str | None = None
    # The share of the pair's photos that its own stand for.
    reach: float = 1.0
    # False where too few unseen photos can be edited, and others were. They can show a fault, and cannot clear it.
    is_unseen: bool = True
    # Photo by photo, and those photos' places. A stored scan has neither.
    effects: Effects | None = None
    photos: np.ndarray | None = None

    @property
    def probe(self) -> Probe:
        return PROBES[self.test.probe]

    @property
    def side(self) -> int:
        return 0 if self.probe.edits_main else 1

    @property
    def flips(self) -> Estimate:
        """Beyond the control's. Where no control was run, all are put down to the cause."""
        flips = self.evidence.excess_estimate or self.evidence.flip_estimate
        assert flips
        return flips.times(self.reach)

    @property
    def drop(self) -> Estimate | None:
        """How far it moves Main's score, beyond the control."""
        shift = self.evidence.shift_estimate
        return shift and shift.times((self.evidence.shift_unit or 0) * self.reach)

    def cost(self, margins: Sequence[np.ndarray], strength: float = 1.0) -> Estimate:
        """In accuracy. `margins` are as in `accuracy_lost`, and `strength` is the edit's share of the real cause.

        Flips say it directly where the edit takes the real thing away. A weaker edit flips too few answers, so then
        its drop in score is scaled up, and applied to the usual photos.
        """
        if self.drop is None or not (self.probe.only_raises or strength < 1):
            return self.flips
        drop = (self.drop if self.probe.only_raises else self.drop.size).times(1 / strength)
        by_scores = (accuracy_lost(margins, each) for each in astuple(drop))
        return Estimate(*map(max, astuple(self.flips), by_scores))


def accuracy_lost(margins: Sequence[np.ndarray], drop: float) -> float:
    """Where Main's score moves that far the wrong way. By side, `margins` say how far it may move in each photo."""
    return float(np.mean([((own > 0) & (own <= drop)).mean() for own in margins])) if margins else 0.0


def drop_that_costs(margins: Sequence[np.ndarray], accuracy: float) -> float:
    """The least drop in score that loses this much."""
    values = np.concatenate([np.zeros(0), *margins])
    shares = np.concatenate([np.zeros(0), *(np.full(len(own), 1 / len(own) / len(margins)) for own in margins)])
    order = np.argsort(values)
    reached = values[order][np.cumsum((shares * (values > 0))[order]) >= accuracy]
    return float(reached[0]) if len(reached) else np.inf
