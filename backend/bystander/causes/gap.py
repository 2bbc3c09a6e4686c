"""The one measure of a group's gap: how much worse a model does on some real photos than on others of their class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bystander.statistics import LEVEL, Estimate, average, difference, effective_count, rate

# With fewer, a group says nothing either way.
MIN_UNUSUAL = 5
# With this many unusual photos, their count of right answers and their scores weigh the same in the estimate.
EVEN_AT = 8
# Where this share of the scores are equal, ranks are too coarse for the normal approximation.
MAX_TIED = 0.25


@dataclass(frozen=True)
class Responses:
    """What a model said of each photo."""

    right: np.ndarray
    groups: np.ndarray
    # How far the right answer's score lies above the best wrong one's. None where only right and wrong were kept.
    margins: np.ndarray | None = None
    # Photos are compared only with those of the same number, such as their class's. None puts all together.
    strata: np.ndarray | None = None

    def within(self, flags: np.ndarray) -> "Responses":
        """With these flags held fixed too."""
        return replace(self, strata=2 * self.strata_of(slice(None)) + flags)

    def strata_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.zeros(len(self.right), dtype=int)[rows] if self.strata is None else self.strata[rows]


@dataclass(frozen=True)
class Gap:
    # Accuracy on each kind of photo, and the first less the second.
    usual: Estimate
    unusual: Estimate
    cost: Estimate
    usual_photos: int
    unusual_photos: int
    unusual_right: int
    # How much lower the unusual photos' margins are, on average.
    shift: float = 0.0


def gap_between(
    said: Responses, unusual: np.ndarray, usual: np.ndarray, level: float = LEVEL, sharpen: bool = False
) -> Gap | None:
    """None where no stratum has photos of both kinds. The usual ones are weighted to the unusual ones' mix of strata.

    The intervals come from the counts alone. With `sharpen`, the estimate for a few photos also uses their scores.
    """
    rows, is_odd, strata = _comparable(said, unusual, usual)
    if not len(rows):
        return None
    right, groups, odd_counts = said.right[rows], said.groups[rows], np.bincount(strata, is_odd)
    weights = (odd_counts / np.bincount(strata, ~is_odd))[strata[~is_odd]]
    plain, odd = rate(right[~is_odd], groups[~is_odd], level, weights), rate(right[is_odd], groups[is_odd], level)
    shift = 0.0
    if said.margins is not None:
        margins = said.margins[rows]
        shift = float(np.average(margins[~is_odd], weights=weights) - margins[is_odd].mean())
        if sharpen:
            # The accuracy that the usual photos would have, were their scores that much lower.
            by_scores = float(np.average(margins[~is_odd] > shift, weights=weights))
            share = 1 / (1 + (effective_count(groups[is_odd]) / EVEN_AT) ** 2)
            value = float(np.clip(share * by_scores + (1 - share) * odd.value, odd.low, odd.high))
            cost = replace(difference(plain, odd), value=plain.value - value)
            return Gap(plain, replace(odd, value=value), cost, *_counts(is_odd, right), shift)
    return Gap(plain, odd, difference(plain, odd), *_counts(is_odd, right), shift)


def pooled(gaps: Sequence[Gap]) -> Gap:
    """Each counts the same, as on the balanced mix."""
    return Gap(
        average([each.usual for each in gaps]),
        average([each.unusual for each in gaps]),
        average([each.cost for each in gaps]),
        sum(each.usual_photos for each in gaps),
        sum(each.unusual_photos for each in gaps),
        sum(each.unusual_right for each in gaps),
        float(np.mean([each.shift for each in gaps])),
    )


def lower_score_test(said: Responses, unusual: np.ndarray, usual: np.ndarray) -> float:
    """The one-sided p-value that unusual photos score lower: Mann and Whitney's, over strata as van Elteren's.

    A group counts once on each side that it has photos on, by their mean.
    """
    rows, is_odd, strata = _comparable(said, unusual, usual)
    if is_odd.sum() < MIN_UNUSUAL:
        return 1.0
    keys = (said.groups[rows].astype(np.int64) * (strata.max() + 1) + strata) * 2 + is_odd
    _, first, unit = np.unique(keys, return_index=True, return_inverse=True)
    margins = said.right[rows] if said.margins is None else said.margins[rows]
    scores, right = (np.bincount(unit, values) / np.bincount(unit) for values in (margins, said.right[rows]))
    is_odd, strata = is_odd[first], strata[first]
    beyond = variance = tied = 0.0
    for members in np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()[:-1]):
        _, place, ties = np.unique(scores[members], return_inverse=True, return_counts=True)
        total, count = len(members), int(is_odd[members].sum())
        ranks = (np.cumsum(ties) - (ties - 1) / 2)[place] / (total + 1)
        beyond += ranks[is_odd[members]].sum() - count * ranks.mean() + 0.5 / (total + 1)
        variance += count * (total - count) / (total - 1) * ranks.var()
        tied += ties.max() - 1
    if variance < 1e-12:
        return 1.0
    p_value = float(scipy.special.ndtr(beyond / np.sqrt(variance)))
    if tied < MAX_TIED * len(scores):
        return p_value
    wrong = right < 0.5
    return max(p_value, float(scipy.stats.hypergeom.sf(wrong[is_odd].sum() - 1, len(wrong), wrong.sum(), is_odd.sum())))


def _comparable(said: Responses, unusual: np.ndarray, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the strata that have both kinds, which of those are unusual, and their strata numbered from 0."""
    rows = np.flatnonzero(unusual | usual)
    is_odd, strata = unusual[rows], said.strata_of(rows)
    kept = np.isin(strata, strata[is_odd]) & np.isin(strata, strata[~is_odd])
    return rows[kept], is_odd[kept], np.unique(strata[kept], return_inverse=True)[1]


def _counts(is_odd: np.ndarray, right: np.ndarray) -> tuple[int, int, int]:
    return int((~is_odd).sum()), int(is_odd.sum()), int(right[is_odd].sum())
