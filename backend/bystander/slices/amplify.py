"""AmCo: a head under strong weight decay, which learns the shortcuts and little else."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from bystander.config import Task
from bystander.models.answers import answers_of
from bystander.models.linear import LinearFit, feature_scale, loss_and_slope
from bystander.progress import Progress, silent, tracked

DECAYS = (0.001, 0.01, 0.1, 1.0, 2.0)
BATCH_SIZE = 64
MOMENTUM = 0.9
# For features of unit spread, shared out over their number.
LEARNING_RATE = 0.5
CHECKPOINTS = 20
STEPS_PER_CHECKPOINT = 50
MAX_SCORED = 10_000
FOLDS = 3
Model = TypeVar("Model")


@dataclass(frozen=True)
class Amplified(Generic[Model]):
    model: Model
    decay: float
    sigma: float


def probabilities(logits: np.ndarray, task: Task) -> np.ndarray:
    return answers_of(logits, task).probability.astype(logits.dtype)


def sigma(shares: np.ndarray, labels: np.ndarray) -> float:
    """The variance of the true class's probability within a class, averaged over classes."""
    return float(np.mean([shares[has, column].var() for column, has in enumerate(labels.T) if has.any()]))


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """Under these, every class is drawn equally often."""
    weights = labels @ (1 / np.maximum(labels.sum(axis=0), 1))
    unlabelled = ~labels.any(axis=1)
    return np.where(unlabelled, 1 / max(unlabelled.sum(), 1), weights)


def sweep(
    checkpoints: Callable[[float], Iterable[tuple[Model, np.ndarray]]],
    labels: np.ndarray,
    task: Task,
    progress: Progress = silent,
    known: np.ndarray | None = None,
    decays: Sequence[float] = DECAYS,
) -> Amplified[Model]:
    """`checkpoints` trains under one decay, and gives each model on the way with its logits for `labels`."""
    lacking = ~labels if known is None else ~labels & known

    def accuracy(checkpoint: tuple[Model, np.ndarray]) -> float:
        detected = answers_of(checkpoint[1], task).detected
        if task == "multiclass":
            return labels[detected].mean()
        # Saying no to everything would win on plain accuracy.
        return (detected[labels].mean() + (~detected)[lacking].sum() / max(lacking.sum(), 1)) / 2

    found = []
    for decay in tracked(decays, "Amplifying shortcuts", progress):
        model, logits = max(checkpoints(decay), key=accuracy)
        found.append(Amplified(model, decay, sigma(probabilities(logits, task), labels)))
    return max(found, key=lambda each: each.sigma)


def amplify_head(
    features: np.ndarray,
    labels: np.ndarray,
    task: Task,
    progress: Progress = silent,
    seed: int = 0,
    known: np.ndarray | None = None,
    decays: Sequence[float] = DECAYS,
    last_decay: float | None = None,
) -> Amplified[LinearFit]:
    """`labels` is (photos, classes), as is `known`. With `last_decay`, the decay falls to that as it trains."""
    known = np.ones_like(labels) if known is None else known
    centre, scale = features.mean(axis=0), feature_scale(features)
    scored = np.random.default_rng(seed).permutation(len(features))[:MAX_SCORED]
    shares = balancing_weights(labels)
    shares /= shares.sum()
    drawn_with = (shares @ labels).clip(1e-6, 1 - 1e-6).astype(np.float32)
    rate = np.float32(LEARNING_RATE / features.shape[1])

    def checkpoints(decay: float) -> Iterable[tuple[LinearFit, np.ndarray]]:
        rng = np.random.default_rng(seed)
        theta, velocity = np.zeros((2, labels.shape[1], features.shape[1] + 1), dtype=np.float32)
        for now in np.geomspace(decay, last_decay or decay, CHECKPOINTS, dtype=np.float32):
            for batch in rng.choice(len(features), (STEPS_PER_CHECKPOINT, BATCH_SIZE), p=shares):
                inputs = np.hstack([(features[batch] - centre) / scale, np.ones((BATCH_SIZE, 1), np.float32)])
                slopes = loss_and_slope(inputs @ theta.T, labels[batch], task)[1]
                if task == "multilabel":
                    slopes *= 0.5 * known[batch] / np.where(labels[batch], drawn_with, 1 - drawn_with)
                velocity = MOMENTUM * velocity + slopes.T @ inputs / BATCH_SIZE + now * theta
                theta = theta - rate * velocity
            weight = theta[:, :-1] / scale
            fit = LinearFit(weight, theta[:, -1] - weight @ centre)
            yield fit, fit.logits(features[scored])

    return sweep(checkpoints, labels[scored], task, progress, known[scored], decays)


def cross_validated_logits(
    features: np.ndarray, labels: np.ndarray, known: np.ndarray, groups: np.ndarray, task: Task, decay: float
) -> np.ndarray:
    """Of each photo, by an amplified head that was fitted without it, and so has not learnt its exceptions."""
    logits = np.zeros(labels.shape, dtype=np.float32)
    for fold in (groups % FOLDS == number for number in range(FOLDS)):
        if fold.any() and labels[~fold].any():
            found = amplify_head(features[~fold], labels[~fold], task, known=known[~fold], decays=[decay])
            logits[fold] = found.model.logits(features[fold])
    return logits
