"""Fitting a linear head on cached features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from bystander.config import Task
from bystander.models.answers import answers_of
from bystander.progress import Progress, silent, tracked

# Strongest first, so that each fit starts from the one before.
PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003)
FOLDS = 3
# From the weights to a term of the loss, and its gradient.
FurtherLoss: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class LinearFit:
    weight: np.ndarray
    bias: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weight.T + self.bias


def feature_scale(features: np.ndarray) -> float:
    """Penalties are set for features of unit spread, so that one grid serves every backbone."""
    return float(np.sqrt(features.var(axis=0).mean())) or 1.0


def fit_linear(
    features: np.ndarray,
    targets: np.ndarray,
    task: Task,
    penalty: float,
    weights: np.ndarray | None = None,
    start: LinearFit | None = None,
    offsets: np.ndarray | None = None,
    further_loss: FurtherLoss | None = None,
    fixed_last: bool = False,
) -> LinearFit:
    """Minimise the weighted mean log loss plus penalty/2 times the squared weights. The bias is free.

    `offsets` are added to the logits while fitting, and are no part of the result. With `fixed_last`, the last
    output has no row to fit: its offset is all of its logit. A target of NaN is unknown.
    """
    shares = (np.full(len(features), 1.0) if weights is None else weights)[:, None].astype(np.float32)
    shares /= shares.sum()
    # Centring and scaling only condition the problem; the result is in the features' own units.
    centre, scale = features.mean(axis=0), feature_scale(features)
    inputs = np.hstack([(features - centre) / scale, np.ones((len(features), 1))]).astype(np.float32)
    targets, rows = targets.astype(np.float32), targets.shape[1] - fixed_last
    added = np.zeros_like(targets) if offsets is None else offsets.astype(np.float32)
    penalties = np.append(np.full(features.shape[1], penalty / scale**2), 0)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        theta, logits = flat.reshape(rows, -1), added.copy()
        logits[:, :rows] += inputs @ theta.T.astype(np.float32)
        losses, slopes = loss_and_slope(logits, targets, task)
        value = (losses * shares).sum(dtype=np.float64) + (penalties * theta**2).sum() / 2
        gradient = (slopes[:, :rows] * shares).T @ inputs + penalties * theta
        if further_loss:
            further, slope = further_loss(theta[:, :-1] / scale)
            value += further
            gradient[:, :-1] += slope / scale
        return value, gradient.ravel()

    theta = np.zeros((rows, inputs.shape[1]))
    if start is not None:
        theta = np.column_stack([start.weight * scale, start.bias + start.weight @ centre])
    elif task == "multilabel" and offsets is None:
        prevalence = np.clip(np.nansum(targets * shares, axis=0), 1e-4, 1 - 1e-4)
        theta[:, -1] = np.log(prevalence / (1 - prevalence))
    result = minimize(objective, theta.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 300, "ftol": 1e-7})
    theta = result.x.reshape(theta.shape)
    weight = theta[:, :-1] / scale
    return LinearFit(weight.astype(np.float32), (theta[:, -1] - weight @ centre).astype(np.float32))


def log_loss(logits: np.ndarray, targets: np.ndarray, task: Task) -> float:
    return float(loss_and_slope(logits, targets, task)[0].sum())


def decision_error(logits: np.ndarray, targets: np.ndarray, task: Task) -> float:
    """One less the mean F1 at 0.5. Log loss alone favours a head that never detects a rare class."""
    if task == "multiclass":
        return log_loss(logits, targets, task)
    detected, present = answers_of(logits, task).detected & ~np.isnan(targets), targets == 1
    hits, both = (detected & present).sum(axis=0), detected.sum(axis=0) + present.sum(axis=0)
    return 1 - float((2 * hits / np.maximum(both, 1)).mean())


def choose_penalty(
    features: np.ndarray,
    targets: np.ndarray,
    task: Task,
    groups: np.ndarray,
    error: Callable[[np.ndarray, np.ndarray, Task], float] = log_loss,
    progress: Progress = silent,
    offsets: np.ndarray | None = None,
) -> float:
    """By cross-validation, weakening the penalty until that hurts."""
    units, unit_of = np.unique(groups, return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(len(units))[unit_of] % FOLDS
    folds = [fold_of == fold for fold in range(min(FOLDS, len(units)))]
    penalties = [penalty * feature_scale(features) ** 2 for penalty in PENALTIES]
    least_error, best = np.inf, penalties[len(penalties) // 2]
    if len(folds) < 2:
        return best
    fits: list[LinearFit | None] = [None] * len(folds)
    logits, added = np.zeros(targets.shape), np.zeros(targets.shape) if offsets is None else offsets
    for penalty in tracked(penalties, "Choosing the penalty", progress):
        for number, held in enumerate(folds):
            own = None if offsets is None else offsets[~held]
            fit = fits[number] = fit_linear(features[~held], targets[~held], task, penalty, None, fits[number], own)
            logits[held] = fit.logits(features[held]) + added[held]
        if (found := error(logits, targets, task)) > least_error:
            break
        least_error, best = found, penalty
    return best


def loss_and_slope(logits: np.ndarray, targets: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The loss of each entry, and its slope in the logit. Under a sigmoid, an unknown target has neither."""
    if task == "multilabel":
        losses, slopes = np.logaddexp(0, logits) - targets * logits, expit(logits) - targets
        unknown = np.isnan(targets)
        return (np.where(unknown, 0, losses), np.where(unknown, 0, slopes)) if unknown.any() else (losses, slopes)
    log_shares = log_softmax(logits, axis=1)
    return -log_shares * targets, np.exp(log_shares) - targets
