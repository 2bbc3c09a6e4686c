"""When a pair has had enough photos.

A pair is looked at after a fixed series of photo counts. Each early look spends a small share of the 5% error, and
the last spends the rest, so by the union bound the interval holds wherever the pair stops. A dropped pair gets p = 1,
which costs the false discovery rate nothing.
"""

from dataclasses import dataclass

from bystander.patterns.results import Evidence
from bystander.statistics import LEVEL

LOOKS = (25, 35, 50, 100, 200, 400)
MAX_INSISTED = 1000
EARLY_SHARE = 0.04
# A scan with fewer trials than this is quick enough to use every photo.
MIN_TRIALS_TO_SAMPLE = 5000
# A pair with too few flips to need a control is dropped once this flip rate is ruled out.
SELDOM_FLIPS = 0.25
# One that shows no sign of beating its control is dropped once SPIRE's own threshold, or this excess, is ruled out.
PROMISING_P, SPIRE_THRESHOLD, SMALL_EXCESS = 0.1, 0.4, 0.1
# Only this look may end a pair as a finding before its last.
TIGHT_LOOK = 200
TIGHT_WIDTH = 0.16
# Two-sided, so that each bound is a one-sided 95%.
DROPPING_LEVEL = 0.1


@dataclass(frozen=True)
class Look:
    photos: int
    is_last: bool
    # The error that this look's intervals may make.
    level: float = LEVEL
    # What a p-value is multiplied by, if the pair ends here.
    p_factor: float = 1.0


def looks_for(available: int, exhaustive: bool, insisted: bool = False) -> list[Look]:
    """A pair that is `insisted` on is never dropped, so it needs no early looks."""
    if insisted and not exhaustive:
        return [Look(min(available, MAX_INSISTED), True)]
    last = available if exhaustive else min(available, LOOKS[-1])
    early = [] if exhaustive else [count for count in LOOKS if count < last]
    return [
        *(Look(count, False, LEVEL * EARLY_SHARE, 1 / EARLY_SHARE) for count in early),
        Look(last, True, LEVEL * (1 - EARLY_SHARE * len(early)), 1 / (1 - EARLY_SHARE * (TIGHT_LOOK in early))),
    ]


def is_no_pattern(evidence: Evidence) -> bool:
    """`evidence` is weighed at DROPPING_LEVEL."""
    if evidence.flip_high is None:
        return False
    if evidence.excess_high is None or evidence.p_value is None:
        return evidence.flip_high < SELDOM_FLIPS
    is_small = evidence.flip_high < SPIRE_THRESHOLD or evidence.excess_high < SMALL_EXCESS
    return evidence.p_value > PROMISING_P and is_small


def is_tight(evidence: Evidence, look: Look) -> bool:
    if look.photos != TIGHT_LOOK or evidence.excess_low is None or evidence.excess_high is None:
        return False
    return evidence.excess_high - evidence.excess_low <= TIGHT_WIDTH
