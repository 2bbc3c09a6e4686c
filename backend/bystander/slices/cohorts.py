"""The photos that are sliced together: those with a class, or for false alarms those without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bystander.config import Task

MISSES, FALSE_ALARMS = "misses", "false alarms"
MIN_PHOTOS = 10
# With fewer, none are held back: FACTS finds its slices on all, and they cannot be confirmed.
MIN_PHOTOS_TO_DIVIDE = 20
MAX_FITTED = 5000
MAX_DIMENSIONS = 128
RIVAL_CLASSES = 7


@dataclass(frozen=True)
class Pool:
    """The photos that are sliced. Each array has one row for each."""

    # Of unit length.
    embeddings: np.ndarray
    # These four have a column for each class.
    labels: np.ndarray
    # On a photo that the audited model has seen, the answer is that of a cross-validated amplified model.
    detected: np.ndarray
    scores: np.ndarray
    amplified: np.ndarray
    # The photos that the audited model has not seen. Only they are measured and shown.
    measured: np.ndarray
    # Those of them that are kept from FACTS, so that they can measure what it finds.
    held_out: np.ndarray
    groups: np.ndarray
    classes: Sequence[str]
    task: Task
    # As `labels`. None where every label is known.
    known: np.ndarray | None = None
    # Under a softmax, the name of each photo's answer.
    said: np.ndarray | None = None

    @cached_property
    def usual(self) -> np.ndarray:
        """The photos that say what is usual for a class: those that taught the model, where there are some."""
        return ~self.measured if (~self.measured).any() else self.measured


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

    @cached_property
    def measured(self) -> np.ndarray:
        return self.pool.measured[self.rows]

    @cached_property
    def groups(self) -> np.ndarray:
        return self.pool.groups[self.rows]

    @cached_property
    def sureness(self) -> np.ndarray:
        """The audited model's score, signed so that more is better."""
        return self.pool.scores[self.rows, self.column] * (1 if self.side == MISSES else -1)

    def fitted(self, most: int = MAX_FITTED) -> np.ndarray:
        """A seeded sample of the places in `rows` that are not held out."""
        return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~self.held_out))[:most])

    @cached_property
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
            if pool.measured[rows].sum() < MIN_PHOTOS_TO_DIVIDE or (~held_out).sum() < MIN_PHOTOS:
                held_out = np.zeros(len(rows), dtype=bool)
            yield Cohort(pool, column, side, rows, pool.detected[rows, column] == (side == MISSES), held_out)
