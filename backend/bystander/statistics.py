"""Intervals and tests for yes/no outcomes.

Photos that share a group are not independent, so a sample counts for as many observations as it has groups.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri

LEVEL = 0.05
# With fewer photos, a pair or a slice is not tested.
MIN_IMAGES = 25


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def rate(outcomes: np.ndarray, groups: np.ndarray, level: float = LEVEL) -> Estimate:
    """With Wilson's interval."""
    share, n = float(outcomes.mean()), len(np.unique(groups))
    z = float(ndtri(1 - level / 2))
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * float(np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
    return Estimate(share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share))


def paired_difference(test: np.ndarray, control: np.ndarray, groups: np.ndarray, level: float = LEVEL) -> Estimate:
    """With Bonett and Price's interval, which holds up where few pairs disagree."""
    n = len(np.unique(groups))
    only_test, only_control = float((test & ~control).mean()), float((control & ~test).mean())
    a, b = (only_test * n + 1) / (n + 2), (only_control * n + 1) / (n + 2)
    half = float(ndtri(1 - level / 2) * np.sqrt((a + b - (a - b) ** 2) / (n + 2)))
    return Estimate(only_test - only_control, max(a - b - half, -1.0), min(a - b + half, 1.0))


def sign_test(test: np.ndarray, control: np.ndarray, groups: np.ndarray) -> float:
    """The exact one-sided p-value that the test flips more. Without groups, this is McNemar's test."""
    _, group_of = np.unique(groups, return_inverse=True)
    differences = np.bincount(group_of, weights=test.astype(float) - control)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return float(bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two rates on separate photos, with Newcombe's interval."""
    value = first.value - second.value
    below = float(np.hypot(first.value - first.low, second.high - second.value))
    above = float(np.hypot(first.high - first.value, second.value - second.low))
    return Estimate(value, value - below, value + above)
