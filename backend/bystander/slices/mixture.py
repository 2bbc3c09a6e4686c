"""CoSi: a mixture over how a class's photos look and what the amplified model takes them for."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score

COMPONENTS = 36
PHOTOS_PER_COMPONENT = 8
MAX_ITERATIONS = 100
TOLERANCE = 1e-5
VARIANCE_FLOOR = 1e-6
ALPHAS = (1.0, 10.0, 25.0)
DELTAS = (1e-4, 1e-3, 1e-2)


@dataclass(frozen=True)
class Settings:
    # The weight of the predictions against the looks.
    alpha: float = 25.0
    # Added to the predictions' variances; it acts as a bandwidth.
    delta: float = 1e-3
    # Each component's variance borrows this many photos' worth from the class's, or small ones collapse.
    pseudo_photos: float = 5.0


@dataclass(frozen=True)
class Mixture:
    """Each array has one row for each component."""

    weights: np.ndarray
    look_means: np.ndarray
    look_variances: np.ndarray
    prediction_means: np.ndarray
    prediction_covariances: np.ndarray
    alpha: float

    def scores(self, looks: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Log weight plus log density, as (photos, components)."""
        precisions = 1 / self.look_variances
        distances = looks**2 @ precisions.T - 2 * looks @ (self.look_means * precisions).T
        constants = (self.look_means**2 * precisions + np.log(2 * np.pi * self.look_variances)).sum(axis=1)
        offsets = predictions[None] - self.prediction_means[:, None]
        spreads = ((offsets @ np.linalg.inv(self.prediction_covariances)) * offsets).sum(axis=2).T
        volumes = np.linalg.slogdet(2 * np.pi * self.prediction_covariances)[1]
        return np.log(self.weights) - (distances + constants) / 2 - self.alpha * (spreads + volumes) / 2


def estimate(looks: np.ndarray, predictions: np.ndarray, shares: np.ndarray, settings: Settings) -> Mixture:
    """The M-step. `shares` is (photos, components)."""
    sizes = shares.sum(axis=0)[:, None] + 10 * np.finfo(float).eps
    look_means, prediction_means = shares.T @ looks / sizes, shares.T @ predictions / sizes
    scatter = np.maximum(shares.T @ looks**2 - sizes * look_means**2, 0)
    variances = (scatter + settings.pseudo_photos * looks.var(axis=0)) / (sizes + settings.pseudo_photos)
    offsets = predictions[None] - prediction_means[:, None]
    covariances = (offsets * shares.T[:, :, None]).transpose(0, 2, 1) @ offsets / sizes[:, :, None]
    return Mixture(
        sizes[:, 0] / len(looks),
        look_means,
        variances + VARIANCE_FLOOR,
        prediction_means,
        covariances + settings.delta * np.eye(predictions.shape[1]),
        settings.alpha,
    )


def fit_mixture(looks: np.ndarray, predictions: np.ndarray, start: np.ndarray, settings: Settings) -> Mixture:
    """`start` gives each photo its first component."""
    mixture, previous = estimate(looks, predictions, start[:, None] == np.unique(start), settings), -np.inf
    for _ in range(MAX_ITERATIONS):
        scores = mixture.scores(looks, predictions)
        totals = logsumexp(scores, axis=1, keepdims=True)
        mixture = estimate(looks, predictions, np.exp(scores - totals), settings)
        if abs(totals.mean() - previous) < TOLERANCE:
            break
        previous = totals.mean()
    return mixture


def starting_components(looks: np.ndarray, predictions: np.ndarray, seed: int = 0) -> np.ndarray:
    """Photos with the same prediction start together, and each such cell is split by its looks."""
    wanted = min(COMPONENTS, max(2, len(looks) // PHOTOS_PER_COMPONENT))
    _, cell_of, sizes = np.unique(predictions.argmax(axis=1), return_inverse=True, return_counts=True)
    # By the square root, since the small cells of mistakes are the ones that matter.
    allotted = np.round(wanted * np.sqrt(sizes) / np.sqrt(sizes).sum())
    start = np.zeros(len(looks), dtype=int)
    for cell, parts in enumerate(np.minimum(allotted, sizes // 4).clip(1).astype(int)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            within = KMeans(parts, n_init=1, random_state=seed).fit_predict(looks[cell_of == cell])
        start[cell_of == cell] = start.max() + 1 + within
    return start


def choose_settings(classes: Sequence[tuple[np.ndarray, np.ndarray]], seed: int = 0) -> Settings:
    """The best mean silhouette over both spaces. Each of `classes` is its looks and its predictions."""
    starts = [starting_components(looks, predictions, seed) for looks, predictions in classes]

    def silhouette(settings: Settings) -> float:
        total = 0.0
        for spaces, start in zip(classes, starts, strict=True):
            assigned = fit_mixture(*spaces, start, settings).scores(*spaces).argmax(axis=1)
            if 1 < len(np.unique(assigned)) < len(assigned):
                total += sum(silhouette_score(space, assigned) for space in spaces)
        return total

    return max(itertools.starmap(Settings, itertools.product(ALPHAS, DELTAS)), key=silhouette)
