"""Retraining one class's row of the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from bystander.models.linear import LinearFit, fit_linear


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    has_main: np.ndarray
    # An edit weighs its probability, which has the expected loss of sampling it and none of the noise.
    weights: np.ndarray


def retrain_row(parts: Sequence[Examples], penalty: float) -> LinearFit:
    weights = np.concatenate([part.weights for part in parts])
    return fit_linear(
        np.concatenate([part.features for part in parts]),
        np.concatenate([part.has_main for part in parts])[:, None],
        "multilabel",
        penalty,
        weights,
    )


def keep_operating_point(fit: LinearFit, features: np.ndarray, detections: int, threshold: float) -> LinearFit:
    """Move the bias until the threshold passes as many of these photos as it did before. No labels are used."""
    ranked = np.sort(fit.logits(features)[:, 0].astype(np.float64))[::-1]
    padded = np.concatenate([[ranked[0] + 1], ranked, [ranked[-1] - 1]])
    cut = (padded[detections] + padded[detections + 1]) / 2
    return LinearFit(fit.weight, (fit.bias + logit(threshold) - cut).astype(np.float32))
