"""The photos that one mixture is fitted to: those with a class, or for false alarms those without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bystander.config import Task

MISSES, FALSE_ALARMS = "misses", "false alarms"
MIN_PHOTOS = 10
# With fewer, none are held back: the slices are found on all, and cannot be confirmed.
MIN_PHOTOS_TO_DIVIDE = 20
MAX_FITTED = 5000
MAX_DIMENSIONS = 128
RIVAL_CLASSES = 7


@dataclass(frozen=True)
class Pool:
    """The photos that are sliced. Each array has one row for each."""

    # Of unit length.
    embeddings: np.ndarray
    # These three have a column for each class.
    labels: np.ndarray
    detected: np.ndarray
    amplified: np.ndarray
    # Kept out of finding and naming slices, so that they can measure and confirm them.
    held_out: np.ndarray
    groups: np.ndarray
    classes: Sequence[str]
    task: Task
    # As `labels`. None where every label is known.
    known: np.ndarray | None = None


@dataclass(frozen=True)
class Cohort:
    pool: Pool
    column: int
    side: str
    # Rows of the pool. The flags below follow this order.
    rows: np.ndarray
    correct: np.ndarray
    held_out: np.ndarray

    @property
    def label(self) -> str:
        return self.pool.classes[self.column]

    def fitted(self, most: int = MAX_FITTED) -> np.ndarray:
        """A seeded sample of the places in `rows` that are not held out."""
        return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~self.held_out))[:most])

    def spaces(self) -> tuple[np.ndarray, np.ndarray]:
        """Each photo's looks, by principal components, and the amplified predictions that matter here."""
        embeddings, fitted = self.pool.embeddings[self.rows], self.fitted()
        centred = embeddings - embeddings[fitted].mean(axis=0)
        sample = centred[fitted].astype(np.float64)
        if len(sample) > sample.shape[1]:
            axes = np.linalg.eigh(sample.T @ sample)[1].T[::-1]
        else:
            axes = np.linalg.svd(sample, full_matrices=False)[2]
        looks = centred @ axes[: min(MAX_DIMENSIONS, len(fitted) - 1)].T
        own = self.pool.amplified[self.rows, self.column]
        if self.pool.task == "multilabel":
            return looks, np.column_stack([own, 1 - own]).astype(np.float64)
        ranked = np.argsort(-self.pool.amplified[self.rows[fitted]].mean(axis=0), kind="stable")
        columns = np.append(self.column, ranked[ranked != self.column][:RIVAL_CLASSES])
        return looks, self.pool.amplified[np.ix_(self.rows, columns)].astype(np.float64)


def cohorts_of(pool: Pool) -> Iterator[Cohort]:
    for column in range(len(pool.classes)):
        for side in (MISSES, FALSE_ALARMS) if pool.task == "multilabel" else (MISSES,):
            belongs = pool.labels[:, column] == (side == MISSES)
            rows = np.flatnonzero(belongs if pool.known is None else belongs & pool.known[:, column])
            held_out = pool.held_out[rows]
            if len(rows) < MIN_PHOTOS_TO_DIVIDE or (~held_out).sum() < MIN_PHOTOS:
                held_out = np.zeros(len(rows), dtype=bool)
            yield Cohort(pool, column, side, rows, pool.detected[rows, column] == (side == MISSES), held_out)
