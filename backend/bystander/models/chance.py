"""Noticing a model that does no better than guessing, which is nearly always a mistake in its settings."""

import numpy as np
from scipy.stats import rankdata

from bystander.models.answers import Answers

MIN_PHOTOS = 3
MAX_UNCERTAINTY = 0.07
MAX_CHANCE_AUC = 0.6
ADVICE = (
    "The model does no better than chance on this data. Check that `classes` is in the order of its outputs, that "
    "`weights` is the trained file, and that `size`, `resize`, `mean` and `std` are those it was trained with. "
    "Where all is as you mean it, run `scan` or `slice` with --force."
)


def is_at_chance(labels: np.ndarray, answers: Answers, known: np.ndarray | None = None) -> bool:
    """Neither its detections nor its ranking beat guessing. Too few photos give False."""
    known = np.ones_like(labels) if known is None else known
    detections, prevalence = (answers.detected & known).sum(axis=0), labels.sum(axis=0) / known.sum(axis=0).clip(1)
    spread = np.sqrt((detections * prevalence * (1 - prevalence)).sum())
    lucky = (labels & answers.detected).sum() <= (detections * prevalence).sum() + 4 * spread
    return bool(lucky) and _ranks_at_chance(labels, answers.probability, known)


def _ranks_at_chance(labels: np.ndarray, probability: np.ndarray, known: np.ndarray) -> bool:
    """By the mean area under each class's ROC curve."""
    positives, negatives = labels.sum(axis=0), (known & ~labels).sum(axis=0)
    used = np.minimum(positives, negatives) >= MIN_PHOTOS
    if not used.any():
        return False
    positives, negatives = positives[used], negatives[used]
    # Unknown labels rank last, where they shift no other.
    ranks = (rankdata(np.where(known, probability, np.inf)[:, used], axis=0) * labels[:, used]).sum(axis=0)
    area = np.mean((ranks - positives * (positives + 1) / 2) / (positives * negatives))
    # The spread that guessing would have. The two columns of a two-class model say the same thing.
    variance = np.mean((positives + negatives + 1) / (12 * positives * negatives))
    uncertainty = np.sqrt(variance / max(used.sum() - 1, 1))
    return bool(uncertainty <= MAX_UNCERTAINTY and area < min(0.5 + 3 * uncertainty, MAX_CHANCE_AUC))
