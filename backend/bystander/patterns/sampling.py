"""When a pair has had enough photos.

A pair is looked at after a fixed series of photo counts. Each early look spends a small share of the 5% error, and
the last spends the rest, so by the union bound the interval holds wherever the pair stops. A dropped pair gets p = 1,
which costs the false discovery rate nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bystander.statistics import LEVEL

LOOKS = (25, 35, 50, 100, 200, 400)
EARLY_SHARE = 0.04
# A pair is dropped where it shows no excess, and one of this size is ruled out.
SMALLEST_SOUGHT = 0.2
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


def looks_for(available: int, exhaustive: bool) -> list[Look]:
    last = available if exhaustive else min(available, LOOKS[-1])
    early = [] if exhaustive else [count for count in LOOKS if count < last]
    return [
        *(Look(count, False, LEVEL * EARLY_SHARE, 1 / EARLY_SHARE) for count in early),
        Look(last, True, LEVEL * (1 - EARLY_SHARE * len(early)), 1 / (1 - EARLY_SHARE * (TIGHT_LOOK in early))),
    ]


def is_no_pattern(found: Mapping[str, Any]) -> bool:
    """`found` is a pair's evidence at DROPPING_LEVEL. With no control, the flip rate bounds the excess."""
    high = found.get("excess_high", found.get("flip_high", 1))
    return high < SMALLEST_SOUGHT and (found["p_value"] or 1) > LEVEL


def is_tight(found: Mapping[str, Any], look: Look) -> bool:
    return look.photos == TIGHT_LOOK and found.get("excess_high", 1) - found.get("excess_low", -1) <= TIGHT_WIDTH
