"""Causes that no list foresees: a split of the photos into two clear kinds, which nearly follows a class.

As in FACTS, a heavily penalised probe for the class learns the plainest thing that goes with it. The probe is then
refitted to its own answers, so that it settles on that thing and lets go of the labels. No answer of the audited model
has a part in it.
"""

import base64
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# As a multiple of the features' mean variance.
PENALTY = 3
ROUNDS = 10
MAX_CLASSES = 30
# The distance between the two kinds, in their own spreads. One bell curve that is cut in half gives 2.7.
MIN_SEPARATION = 4.5


@dataclass(frozen=True)
class Direction:
    # The last is the bias.
    weights: np.ndarray

    @classmethod
    def from_text(cls, text: str) -> "Direction":
        return cls(np.frombuffer(base64.b64decode(text), "<f4"))

    def to_text(self) -> str:
        return base64.b64encode(self.weights.astype("<f4").tobytes()).decode()

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Above zero for a photo of its kind."""
        return features @ self.weights[:-1] + self.weights[-1]

    @property
    def opposite(self) -> "Direction":
        return Direction(-self.weights)


def find_directions(features: np.ndarray, labels: np.ndarray) -> Iterator[Direction]:
    """At most one for each of the largest classes. `labels` are (photos, classes)."""
    centre = features.mean(axis=0)
    centred = (features - centre).astype(np.float64)
    covariance = centred.T @ centred / len(centred)
    penalty = PENALTY * covariance.trace() / len(centre) + 1e-12
    whitened = centred @ np.linalg.inv(covariance + penalty * np.eye(len(centre))) / len(centred)
    leverage = (whitened * centred).sum(axis=1)
    for column in np.argsort(-labels.sum(axis=0), kind="stable")[:MAX_CLASSES]:
        inside = labels[:, column]
        for _ in range(ROUNDS):
            if inside.all() or not inside.any():
                break
            weights = whitened.T @ (wanted := inside - inside.mean())
            # Each photo by the fit without it, or it would keep itself in the kind that it started in.
            scores = (centred @ weights - leverage * wanted) / (1 - leverage)
            middle = (np.median(scores[inside]) + np.median(scores[~inside])) / 2
            inside = scores > middle
        if 0 < inside.sum() < len(inside) and _separation(scores, inside) >= MIN_SEPARATION:
            yield Direction(np.append(weights, -middle - weights @ centre).astype(np.float32))


def _separation(scores: np.ndarray, inside: np.ndarray) -> float:
    spread = np.sqrt((scores[inside].var() + scores[~inside].var()) / 2)
    return float((scores[inside].mean() - scores[~inside].mean()) / max(spread, 1e-12))
