"""FACTS' measures of how well true slices were found."""

import numpy as np
from sklearn.metrics import average_precision_score


def precision_at(found: list[list], true: list, k: int = 10) -> float:
    """Each of `found` lists the true groups of a slice's members, the most typical first."""
    return float(np.mean([max((members[:k].count(group) for members in found), default=0) / k for group in true]))


def average_ap(own_probability: np.ndarray, classes: np.ndarray, conflicting: np.ndarray) -> float:
    flags = [classes == each for each in np.unique(classes[conflicting > 0])]
    return float(np.mean([average_precision_score(conflicting[own], -own_probability[own]) for own in flags]))
