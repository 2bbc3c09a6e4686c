"""How the audited model does on a slice, against the photos that it is held to."""

import numpy as np
import scipy

from bystander.slices.results import SliceFigures
from bystander.statistics import difference, rate

# Where this share of the scores are equal, ranks are too coarse for the normal approximation.
MAX_TIED = 0.25


def measure_slice(member: np.ndarray, usual: np.ndarray, correct: np.ndarray, groups: np.ndarray) -> SliceFigures:
    """Each argument has an entry for every photo of the class that may be measured."""
    if not member.any():
        return SliceFigures(size=0, measured=0)
    own = rate(correct[member], groups[member])
    others = rate(correct[usual], groups[usual]) if usual.any() else own
    drop = difference(others, own)
    return SliceFigures(
        size=int(member.sum()),
        measured=int(member.sum()),
        held_out=True,
        accuracy=own.value,
        accuracy_low=own.low,
        accuracy_high=own.high,
        class_accuracy=float(correct.mean()),
        usual_accuracy=others.value,
        usual_photos=int(usual.sum()),
        drop=drop.value,
        drop_low=drop.low,
    )


def lower_score_test(
    member: np.ndarray, usual: np.ndarray, sureness: np.ndarray, correct: np.ndarray, groups: np.ndarray
) -> float:
    """Mann and Whitney's one-sided p-value that the members score lower. One photo stands for each group."""
    rows = np.concatenate([np.flatnonzero(member), np.flatnonzero(usual)])
    rows = rows[np.unique(groups[rows], return_index=True)[1]]
    inside, total = member[rows], len(rows)
    count = int(inside.sum())
    _, place, ties = np.unique(sureness[rows], return_inverse=True, return_counts=True)
    if not 0 < count < total or len(ties) == 1:
        return 1.0
    ranks = (np.cumsum(ties) - (ties - 1) / 2)[place]
    spread = np.sqrt(count * (total - count) / (total - 1) * ranks.var())
    p_value = float(scipy.special.ndtr((ranks[inside].sum() - count * ranks.mean() + 0.5) / spread))
    if ties.max() < MAX_TIED * total:
        return p_value
    from scipy.stats import hypergeom

    wrong = ~correct[rows]
    return max(p_value, float(hypergeom.sf(wrong[inside].sum() - 1, total, wrong.sum(), count)))
