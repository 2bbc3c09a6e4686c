"""When a pair has had enough photos.

A pair is looked at after a fixed series of photo counts. Each early look spends a small share of the 5% error, and
the last spends the rest, so by the union bound the interval holds wherever the pair stops. A dropped pair gets p = 1,
which costs the false discovery rate nothing.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bystander.patterns.effects import Effects
from bystander.patterns.probes.probe import Probe
from bystander.patterns.reliance import MIN_EXCESS, MIN_SHIFT, SCAN_PHOTOS, needs_control, weigh_pair
from bystander.patterns.results import Evidence
from bystander.statistics import LEVEL, mean

SCAN_LOOKS = (8, 16, 25, 40, 64, 100)
GATE_LOOKS = (50, 100, 200, *(400 * 4**step for step in range(5)))
EARLY_SHARE = 0.04
# A scan with fewer trials than this is quick enough to give every photo its edit and its control.
MIN_TRIALS_TO_SAMPLE = 5000
# A scan judges no pair by fewer usable photos.
MIN_SCREENED = 6
# A pair passes the screen with this many flips, or a mean shift within a standard error of mattering.
SCREENING_FLIPS = 2
# It goes on while it would be a finding, if the photos that are left came out this many standard errors better.
HOPE = 1.5
# In standard errors of the shift: about where pairs become significant. By flips alone, an excess that may.
SIGNIFICANT_Z, PROMISING_EXCESS = 2.6, 0.25
# From this many photos on, a pair may end as a finding before its last, with this p-value.
SCAN_SETTLES, SETTLED_P = 64, 0.002
MAX_ASKED_FOR = 1000


@dataclass(frozen=True)
class Look:
    photos: int
    is_last: bool
    # The error that this look's intervals may make.
    level: float = LEVEL
    # What a p-value is multiplied by, if the pair ends here.
    p_factor: float = 1.0


class StoppingRule(ABC):
    @abstractmethod
    def looks(self, available: int) -> list[Look]: ...

    def wants_control(self, effects: Effects) -> bool:
        return needs_control(effects)

    def is_no_pattern(self, effects: Effects, probe: Probe, look: Look, last: Look) -> bool:
        return False

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        """Whether a pair may end as a finding at an early look."""
        return False


@dataclass(frozen=True)
class EveryPhoto(StoppingRule):
    most: int | None = None

    def looks(self, available: int) -> list[Look]:
        return [Look(min(available, self.most or available), True)]


class WhilePromising(StoppingRule):
    """A scan's rule: a screen by the edit alone, and then controls for as long as the pair may become a finding."""

    def looks(self, available: int) -> list[Look]:
        last = min(available, SCAN_PHOTOS)
        early = [count for count in SCAN_LOOKS if count < last]
        may_settle = sum(count >= SCAN_SETTLES for count in early)
        return [
            *(Look(count, False, LEVEL * EARLY_SHARE, 1 / EARLY_SHARE) for count in early),
            Look(last, True, LEVEL * (1 - EARLY_SHARE * len(early)), 1 / (1 - EARLY_SHARE * may_settle)),
        ]

    def wants_control(self, effects: Effects) -> bool:
        shifts = effects.edit_shifts
        if len(shifts) < MIN_SCREENED:
            return False
        reach = abs(shifts.mean()) + shifts.std() / np.sqrt(len(shifts))
        return bool(reach >= MIN_SHIFT or effects.edit_flips.sum() >= SCREENING_FLIPS)

    def is_no_pattern(self, effects: Effects, probe: Probe, look: Look, last: Look) -> bool:
        if (count := len(effects)) < MIN_SCREENED:
            return False
        if not (effects.compared.any() or self.wants_control(effects)):
            return True
        # A photo with no room for a control is no evidence of a clean pair.
        effects = effects.all_compared().as_counted_by(probe)
        spread, flips = effects.shifts.std(ddof=1), effects.test_flips.astype(int) - effects.control_flips
        share_taken = look.photos / last.photos
        hope = HOPE * np.sqrt(1 - share_taken)
        shift = abs(effects.shifts.mean()) + hope * spread / np.sqrt(count)
        excess = flips.mean() + hope * np.sqrt(np.abs(flips).sum() + 0.5) / count
        may_be_significant = shift * np.sqrt(count / share_taken) >= SIGNIFICANT_Z * spread
        may_matter = shift >= (probe.min_shift or MIN_SHIFT) or excess >= MIN_EXCESS
        return not (may_matter and (may_be_significant or flips.mean() >= PROMISING_EXCESS))

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        shift, p_value = evidence.shift_estimate, evidence.p_value
        if look.photos < SCAN_SETTLES or shift is None or p_value is None:
            return False
        return p_value * look.p_factor <= SETTLED_P and shift.least_size > MIN_SHIFT


@dataclass(frozen=True)
class UntilRuledOut(StoppingRule):
    """The gate's rule: a pair goes on until it is surely under the limit or surely over it, or has no more photos."""

    # On the flips beyond the control's, and on the shift.
    limit: float
    shift_limit: float = np.inf

    def looks(self, available: int) -> list[Look]:
        # The looks share the error evenly, since any of them may rule the limit out.
        counts = [*(count for count in GATE_LOOKS if count < available), available]
        return [Look(count, count == available, LEVEL / len(counts), len(counts)) for count in counts]

    def is_no_pattern(self, effects: Effects, probe: Probe, look: Look, last: Look) -> bool:
        # A photo with no room for a control is no evidence of a clean pair. Only the upper bounds count.
        effects, level = effects.all_compared() if effects.compared.any() else effects, 2 * look.level
        evidence = weigh_pair(effects, probe, False, level)
        flips, shift = evidence.excess_estimate or evidence.flip_estimate, evidence.shift_estimate
        if flips is None:
            return False
        shift = shift or mean(effects.edit_shifts, effects.groups, level)
        return flips.high < self.limit and shift.high < self.shift_limit

    def is_settled(self, evidence: Evidence, look: Look) -> bool:
        excess, shift = evidence.excess_estimate, evidence.shift_estimate
        return bool(excess and shift and (excess.low > self.limit or shift.low > self.shift_limit))
