"""Intervals and tests.

Photos that share a group are not independent, so a sample counts for its effective number of groups.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import scipy

LEVEL = 0.05
# With fewer photos, a pair or a slice is not tested.
MIN_IMAGES = 25


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def least_size(self) -> float:
        """How near to zero it may be. Negative where the interval spans zero."""
        return max(self.low, -self.high)

    @property
    def most_size(self) -> float:
        return max(-self.low, self.high)

    @property
    def size(self) -> "Estimate":
        """For a figure that is as bad either way."""
        return Estimate(abs(self.value), self.least_size, self.most_size)

    def times(self, factor: float) -> "Estimate":
        low, high = sorted((self.low * factor, self.high * factor))
        return Estimate(self.value * factor, low, high)


def effective_count(groups: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Kish's: the number of groups where they are of one size, and fewer where some outweigh the rest."""
    sizes = np.bincount(np.unique(groups, return_inverse=True)[1], weights).astype(float)
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else 0.0


def rate(outcomes: np.ndarray, groups: np.ndarray, level: float = LEVEL, weights: np.ndarray | None = None) -> Estimate:
    return share_of(min(float(np.average(outcomes, weights=weights)), 1.0), effective_count(groups, weights), level)


def share_of(share: float, n: float, level: float = LEVEL) -> Estimate:
    """With Wilson's interval."""
    z = float(scipy.special.ndtri(1 - level / 2))
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * float(np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
    return Estimate(share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share))


def paired_difference(test: np.ndarray, control: np.ndarray, groups: np.ndarray, level: float = LEVEL) -> Estimate:
    """With Bonett and Price's interval, which holds up where few pairs disagree."""
    n = effective_count(groups)
    only_test, only_control = float((test & ~control).mean()), float((control & ~test).mean())
    a, b = (only_test * n + 1) / (n + 2), (only_control * n + 1) / (n + 2)
    half = float(scipy.special.ndtri(1 - level / 2) * np.sqrt((a + b - (a - b) ** 2) / (n + 2)))
    return Estimate(only_test - only_control, max(a - b - half, -1.0), min(a - b + half, 1.0))


def sign_test(test: np.ndarray, control: np.ndarray, groups: np.ndarray) -> float:
    """The exact one-sided p-value that the test flips more. Without groups, this is McNemar's test."""
    _, group_of = np.unique(groups, return_inverse=True)
    differences = np.bincount(group_of, weights=test.astype(float) - control)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    return float(scipy.special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two figures from separate photos, with Newcombe's interval."""
    value = first.value - second.value
    below = float(np.hypot(first.value - first.low, second.high - second.value))
    above = float(np.hypot(first.high - first.value, second.value - second.low))
    return Estimate(value, value - below, value + above)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Of figures from separate photos. Their errors add up as in `difference`."""
    values, lows, highs = np.array([astuple(each) for each in estimates]).T / len(estimates)
    value, below, above = float(values.sum()), np.linalg.norm(values - lows), np.linalg.norm(highs - values)
    return Estimate(value, value - float(below), value + float(above))


def mean(values: np.ndarray, groups: np.ndarray, level: float = LEVEL) -> Estimate:
    """With Student's interval by the jackknife over groups, widened on the side of a long tail as Hall does."""
    centre, group_of = float(values.mean()), np.unique(groups, return_inverse=True)[1]
    others = len(values) - np.bincount(group_of)
    t = float(scipy.special.stdtrit(max(effective_count(groups) - 1, 1), 1 - level / 2))
    if len(others) == 1:
        half = t * float(np.ptp(values) + abs(centre))
        return Estimate(centre, centre - half, centre + half)
    moves = np.bincount(group_of, values - centre) / others
    error = float(np.sqrt((moves**2).sum() * (1 - 1 / len(others))))
    skew = float((moves**3).sum() / (moves**2).sum() ** 1.5) if error > 1e-12 else 0.0
    far = 3 / abs(skew) * (1 - float(np.cbrt(1 - abs(skew) * t - skew**2 / 6))) if abs(skew) > 1e-6 else t
    return Estimate(centre, centre - error * (far if skew < 0 else t), centre + error * (far if skew > 0 else t))


def signed_rank_test(values: np.ndarray, groups: np.ndarray) -> float:
    """Wilcoxon's two-sided p-value that the groups' means lie about zero.

    By the normal approximation, which errs on the safe side in the tail. SciPy's takes fifty times as long.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    means = np.bincount(group_of, values) / np.bincount(group_of)
    means = means[means != 0]
    if not len(means):
        return 1.0
    _, place, ties = np.unique(np.abs(means), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[place]
    beyond = max(abs(ranks @ np.sign(means)) - ranks.min(), 0)
    return float(2 * scipy.special.ndtr(-beyond / np.sqrt(ranks @ ranks)))


def share_contrast(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    """By how many standard errors each share is above the other, with Yates's correction. Zero where it is not."""
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled, spread = (hits + other_hits) / (size + other_size), 1 / size + 1 / other_size
        gap = hits / size - other_hits / other_size - spread / 2
        return np.nan_to_num(gap / np.sqrt(pooled * (1 - pooled) * spread), posinf=0, neginf=0).clip(0)
