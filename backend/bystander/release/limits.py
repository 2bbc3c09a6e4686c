"""The one rule by which a figure is held against its limit."""

import math

from bystander.release.results import FAIL, INCONCLUSIVE, PASS
from bystander.statistics import Estimate


def held_against(estimate: Estimate, limit: float) -> str:
    """It passes once the limit is ruled out, and fails only where it is over the limit and is not noise."""
    if estimate.high < limit:
        return PASS
    return FAIL if estimate.value >= limit and estimate.low > 0 else INCONCLUSIVE


def photos_to_settle(estimate: Estimate, limit: float, photos: int) -> int:
    """If further photos gave the same figure. To two digits, since it is a guess."""
    reach, room = (
        (estimate.high - estimate.value, limit - estimate.value)
        if estimate.value < limit
        else (estimate.value - estimate.low, estimate.value)
    )
    needed = max(math.ceil(photos * (reach / max(room, 0.005)) ** 2), photos + 1)
    step = 10 ** max(len(str(needed)) - 2, 0)
    return -(-needed // step) * step
