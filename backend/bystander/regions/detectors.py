"""A region's definition: a linear score of patch features, which needs neither other regions nor the first photos."""

import base64
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from bystander.data.masks import Mask
from bystander.inference.patches import unit
from bystander.models.helpers.patches import GRID
from bystander.regions.clusters import MIN_PATCHES, usual_size

FITTING_PATCHES = 100_000
SHRINKAGE = 0.1
# A piece counts only if its best patch scores this. The usual patch of the region scores 1.
MIN_PEAK = 0.5
# A photo has a region where it shows this share of its usual size, or this many patches.
SHARE_OF_USUAL, ENOUGH_PATCHES = 0.3, 10
MASK_SIDE = 128
MAX_HOLE_PATCHES = 2
SMALL_PATCHES, SMALL_GROWTH = 20, 3


@dataclass(frozen=True)
class Detector:
    # The last is the bias.
    weights: np.ndarray
    least_patches: int

    @classmethod
    def from_text(cls, text: str) -> "Detector":
        *weights, least = np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32)
        return cls(np.array(weights), int(least))

    def to_text(self) -> str:
        return base64.b64encode(np.append(self.weights, self.least_patches).astype("<f2").tobytes()).decode()

    def scores(self, points: np.ndarray) -> np.ndarray | None:
        """On the grid of one photo's patches, whose features are of unit length. None where it is not there."""
        scores = (points @ self.weights[:-1] + self.weights[-1]).reshape(GRID, GRID)
        if scores.max() < MIN_PEAK:
            return None
        inside = ndimage.binary_propagation(scores >= MIN_PEAK, mask=scores > 0)
        if inside.sum() < self.least_patches:
            return None
        holes = ndimage.label(~inside)[0]
        filled = inside | (np.bincount(holes.ravel()) <= MAX_HOLE_PATCHES)[holes]
        return np.where(filled, scores.clip(MIN_PEAK / 2, 1), -np.abs(scores).clip(0.1, 1)).astype(np.float32)


def outline(scores: np.ndarray, size: tuple[int, int]) -> Mask:
    """Smooth, and of the photo's shape."""
    width, height = (max(round(MASK_SIDE * side / max(size)), GRID) for side in size)
    mask = np.asarray(Image.fromarray(scores).resize((width, height), Image.Resampling.BICUBIC)) > -0.1
    # Much of a small thing lies in patches that are mostly something else.
    return ndimage.binary_dilation(mask, iterations=SMALL_GROWTH) if (scores > 0).sum() <= SMALL_PATCHES else mask


def fit_detectors(features: np.ndarray, of_patch: np.ndarray) -> list[Detector]:
    """A linear discriminant for each cluster, as it reads back from its stored form."""
    rows = np.random.default_rng(0).permutation(of_patch.size)[:FITTING_PATCHES]
    points, numbers = unit(features.reshape(-1, features.shape[-1])[rows]), of_patch.ravel()[rows]
    mean = points.mean(axis=0)
    covariance = points.T @ points / len(points) - np.outer(mean, mean)
    covariance += (SHRINKAGE * covariance.trace() / len(mean) + 1e-6) * np.eye(len(mean), dtype=np.float32)
    whitening, detectors = np.linalg.inv(covariance), []
    for number in range(of_patch.max() + 1):
        own = unit(features[of_patch == number][:FITTING_PATCHES])
        weights = whitening @ (own.mean(axis=0) - mean)
        # It claims about as many patches as the cluster has.
        others, usual = points[numbers != number] @ weights, np.median(own @ weights)
        claimed = np.quantile(points @ weights, 1 - (of_patch == number).mean())
        threshold = min(claimed, 0.25 * others.mean() + 0.75 * usual) if len(others) else usual - 1
        least = np.clip(SHARE_OF_USUAL * usual_size(of_patch == number), MIN_PATCHES, ENOUGH_PATCHES)
        scaled = np.append(weights, -threshold) / max(usual - threshold, 1e-3)
        detectors.append(Detector.from_text(Detector(scaled, round(least)).to_text()))
    return detectors
