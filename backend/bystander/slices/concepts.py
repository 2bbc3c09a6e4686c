"""Telling, for every photo, whether it shows a concept, from a direction in CLIP's space."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from bystander.models.linear import feature_scale, fit_linear

PROBE_PENALTY = 0.1
MIN_CELL = 20
CORRECTION_WEIGHT = 10
MAX_DEFINING = 20_000
EM_STEPS = 100
# The matches show a concept if, for most of them, at most this share of all other phrases fit better.
MAX_RIVALS, WEIGHED = 0.09, 400
# In CLIP's cosine: how far along a concept's direction a photo clearly shows it, and how many must be surely so.
CLEAR, SURE, WITNESSES = 0.11, 0.125, 5


def believable(odds: np.ndarray, embeddings: np.ndarray, direction: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Scores split in two even where no photo has the thing. Then only the clear photos match, or none."""
    along, matches = embeddings @ direction, np.flatnonzero(odds > 0)[:WEIGHED]
    if len(matches) and np.median((embeddings[matches] @ rivals.T > along[matches, None]).mean(axis=1)) <= MAX_RIVALS:
        return odds
    return 100 * (along - (CLEAR if (along >= SURE).sum() >= WITNESSES else along.max() + 0.01))


def estimate_concept(
    embeddings: np.ndarray,
    direction: np.ndarray,
    classes: np.ndarray,
    defining: np.ndarray,
    corrections: Mapping[int, bool],
) -> np.ndarray:
    """The log odds that each photo shows the concept. Only the `defining` photos shape the rule.

    `classes` numbers each photo's class, and `corrections` holds a person's word on some photos.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(defining))[:MAX_DEFINING]
    said = {row: present for row, present in corrections.items() if defining[row]}
    rows = np.union1d(rows, np.array(list(said), dtype=int))
    corrected, inputs = np.searchsorted(rows, list(said)), embeddings[rows]
    odds = _two_levels(embeddings @ direction, rows)
    present = odds[rows] > 0
    present[corrected] = list(said.values())
    # One round only: each further one drifts from the concept towards the scenes that it appears in.
    if present.any() and not present.all():
        # Every class weighs the same with and without the concept, or the probe would learn the class instead.
        cells = 2 * classes[rows] + present
        weights = 1 / np.maximum(np.bincount(cells)[cells], MIN_CELL)
        weights[corrected] *= CORRECTION_WEIGHT
        probe = fit_linear(inputs, present[:, None], "multilabel", PROBE_PENALTY * feature_scale(inputs) ** 2, weights)
        odds = _two_levels(probe.logits(embeddings)[:, 0], rows)
    odds[list(corrections)] = [np.inf if present else -np.inf for present in corrections.values()]
    return odds


def _two_levels(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Log odds under two Gaussians of one spread, so that a higher score is always likelier."""
    scores = scores.astype(np.float64)
    own = scores[rows]
    if not own.std():
        return np.full(len(scores), -1.0)
    best, most_likely = scores, -np.inf
    # A concept may be rare or common, and EM keeps to the split that it starts near.
    for share in (0.03, 0.5):
        present = (own >= np.quantile(own, 1 - share)).clip(1e-3, 1 - 1e-3)
        for _ in range(EM_STEPS):
            high, low, prior = np.average(own, weights=present), np.average(own, weights=1 - present), present.mean()
            variance = np.mean(present * (own - high) ** 2 + (1 - present) * (own - low) ** 2) + 1e-6 * own.var()
            slope = (high - low) / variance
            present = expit(slope * (own - (high + low) / 2) + logit(prior)).clip(1e-9, 1 - 1e-9)
        parts = [np.log(p) - (own - mean) ** 2 / (2 * variance) for p, mean in ((prior, high), (1 - prior, low))]
        if (likelihood := np.logaddexp(*parts).mean() - np.log(variance) / 2) > most_likely:
            best, most_likely = slope * (scores - (high + low) / 2) + logit(prior), likelihood
    return best
