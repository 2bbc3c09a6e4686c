"""Taking the worth out of a shortcut without editing a photo. `present` is (photos, patterns) throughout."""

import numpy as np
from scipy.special import log_softmax

from bystander.models.linear import fit_linear

RAKING_ROUNDS = 20
# No photo weighs more than this many average ones, or a cell of two photos would steer the whole head.
MAX_WEIGHT = 10
SURE_LOGIT = np.log(9999)
SHIFT_STEP = 0.1


def group_weights(
    classes: np.ndarray, present: np.ndarray, weights: np.ndarray, equal: bool, evens_classes: bool = True
) -> np.ndarray:
    """Under these, each attribute is independent of the class. With `equal`, as in DFR, all groups weigh the same."""
    class_shares = np.bincount(classes, weights) / weights.sum()
    if equal and evens_classes:
        class_shares = (class_shares > 0) / np.count_nonzero(class_shares)
    shares = np.full(present.shape[1], 0.5) if equal else weights @ present / weights.sum()
    factors = np.ones(len(classes))
    for _ in range(RAKING_ROUNDS):
        for column, share in zip(present.T, shares, strict=True):
            cells, wanted = 2 * classes + column, np.outer(class_shares, [1 - share, share]).ravel() * weights.sum()
            factors *= wanted[cells] / np.maximum(np.bincount(cells, weights * factors), 1e-12)[cells]
            factors = factors.clip(max=MAX_WEIGHT)
    return weights * factors


def shortcut_logits(classes: np.ndarray, present: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Log P(class | attributes). A head that is handed these while it trains has no need to learn them."""
    attributes = present.astype(np.float32)
    fit = fit_linear(attributes, np.eye(count)[classes], "multiclass", 0.5 / weights.sum(), weights)
    return log_softmax(fit.logits(attributes), axis=1)


def shifted(features: np.ndarray, present: np.ndarray, weight: np.ndarray, bias: float) -> np.ndarray:
    """SPIRE-R: step each row along a probe for Spurious, until the probe is sure of the opposite."""
    if not weight.any():
        return features
    directions = np.where(present, -1.0, 1.0)
    steps = np.ceil((SURE_LOGIT - directions * (features @ weight + bias)) / (SHIFT_STEP * weight @ weight)).clip(0)
    return (features + SHIFT_STEP * np.outer(steps * directions, weight)).astype(np.float32)
