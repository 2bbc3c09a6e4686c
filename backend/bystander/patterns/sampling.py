"""When a pair has had enough photos.

A pair is looked at after a fixed series of photo counts. Each early look spends a small share of the 5% error, and
the last spends the rest, so by the union bound the interval holds wherever the pair stops. A dropped pair gets p = 1,
which costs the false discovery rate nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from bystander.patterns.effects import Effects
from bystander.patterns.evidence import MIN_EXCESS, MIN_SHIFT
from bystander.patterns.results import Evidence
from bystander.statistics import LEVEL, mean

LOOKS = (25, 35, 50, 100, 200, 400)
EARLY_SHARE = 0.04
# A scan with fewer trials than this is quick enough to give every photo its edit and its control.
MIN_TRIALS_TO_SAMPLE = 5000
# Two-sided, so that each bound is a one-sided 95%.
DROPPING_LEVEL = 0.1
# A pair that does too little to need a control is dropped once this flip rate is ruled out.
SELDOM_FLIPS = 0.25
# One that shows no sign of a pattern is dropped once SPIRE's own threshold, or a small excess, is ruled out.
PROMISING_P, SPIRE_THRESHOLD = 0.1, 0.4
SMALL = 0.1
# Only this look may end a scan's pair as a finding before its last.
TIGHT_LOOK = 200
TIGHT_WIDTH = 0.16
MAX_ASKED_FOR = 1000


@dataclass(frozen=True)
class Look:
    photos: int
    is_last: bool
    # The error that this look's intervals may make.
    level: float = LEVEL
    # What a p-value is multiplied by, if the pair ends here.
    p_factor: float = 1.0


class StoppingRule(Protocol):
    def looks(self, available: int) -> list[Look]: ...

    def is_no_pattern(self, effects: Effects, evidence: Evidence) -> bool:
        """`evidence` is weighed at DROPPING_LEVEL."""

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        """Whether a pair may end as a finding at an early look."""


@dataclass(frozen=True)
class EveryPhoto:
    most: int | None = None

    def looks(self, available: int) -> list[Look]:
        return [Look(min(available, self.most or available), True)]

    def is_no_pattern(self, effects: Effects, evidence: Evidence) -> bool:
        return False

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        return False


class WhilePromising:
    """A scan's rule."""

    def looks(self, available: int) -> list[Look]:
        return _looks(LOOKS, min(available, LOOKS[-1]))

    def is_no_pattern(self, effects: Effects, evidence: Evidence) -> bool:
        excess, shift = evidence.excess_estimate, evidence.shift_estimate
        if evidence.flip_high is None:
            return False
        if excess is None or shift is None or evidence.p_value is None:
            return evidence.flip_high < SELDOM_FLIPS and _uncontrolled_shift(effects) < SMALL
        few_flips = evidence.flip_high < SPIRE_THRESHOLD or excess.high < SMALL
        too_small = shift.most_size < MIN_SHIFT and excess.value < MIN_EXCESS
        return few_flips and (evidence.p_value > PROMISING_P or too_small)

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        excess = evidence.excess_estimate
        return look.photos == TIGHT_LOOK and excess is not None and excess.high - excess.low <= TIGHT_WIDTH


@dataclass(frozen=True)
class UntilRuledOut:
    """The gate's rule: a pair goes on until it is surely under the limit or surely over it, or has no more photos."""

    limit: float

    def looks(self, available: int) -> list[Look]:
        return _looks([*LOOKS, *(LOOKS[-1] * 4**step for step in range(1, 5))], available)

    def is_no_pattern(self, effects: Effects, evidence: Evidence) -> bool:
        excess, shift = evidence.excess_estimate, evidence.shift_estimate
        if evidence.flip_high is None:
            return False
        if excess is None or shift is None:
            return max(evidence.flip_high, _uncontrolled_shift(effects)) < self.limit
        return max(excess.high, shift.most_size) < self.limit

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        excess, shift = evidence.excess_estimate, evidence.shift_estimate
        if look.photos < TIGHT_LOOK or excess is None or shift is None:
            return False
        return max(excess.low, shift.least_size) > self.limit


def _looks(counts: Iterable[int], last: int) -> list[Look]:
    early = [count for count in counts if count < last]
    may_settle = sum(count >= TIGHT_LOOK for count in early)
    return [
        *(Look(count, False, LEVEL * EARLY_SHARE, 1 / EARLY_SHARE) for count in early),
        Look(last, True, LEVEL * (1 - EARLY_SHARE * len(early)), 1 / (1 - EARLY_SHARE * may_settle)),
    ]


def _uncontrolled_shift(effects: Effects) -> float:
    return mean(effects.edit_shifts, effects.groups, DROPPING_LEVEL).most_size
