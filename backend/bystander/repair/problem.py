"""One part of a head as arrays: a multi-label class's row, the whole of a softmax, or some rows of a wide one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logit, logsumexp

from bystander.causes.gap import Responses
from bystander.config import Task
from bystander.models.answers import DEFAULT_THRESHOLD, answers_of
from bystander.models.linear import LinearFit
from bystander.repair.plans import Counts, Move, Plan, plan_for

# Of a control's pair, against a shift's. At the full weight they cost accuracy that the gate does not ask for.
CONTROL_WEIGHT = 0.5
MIN_PHOTOS_OF_A_MEAN = 8


@dataclass(frozen=True)
class Edited:
    # The photos that were edited, and the features of what became of them.
    sources: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class Pairs:
    """Pictures that differ in Spurious alone, two by two. Between the two, Main's score should not change."""

    # The photo that each pair was made from.
    sources: np.ndarray
    # Between the two pictures' features.
    differences: np.ndarray
    # Main's score is these times the rows' logits; under a softmax, to first order. As (pairs, rows).
    loadings: np.ndarray
    # What the outputs that are not refitted add to the change.
    constants: np.ndarray
    # 1 where the change is a shift of Spurious's, and 0 where it is a control's.
    is_shift: np.ndarray
    # The name of the probe that made each pair.
    probes: np.ndarray

    def changes(self, weight: np.ndarray) -> np.ndarray:
        return (self.differences @ weight.T.astype(np.float32) * self.loadings).sum(axis=1) + self.constants

    @property
    def shares(self) -> np.ndarray:
        return pair_shares(self.is_shift)

    @property
    def means(self) -> np.ndarray:
        """As (probes, 2, pairs). Times the changes, it gives the mean of each probe's tests, and of its controls."""
        means = [np.zeros((2, len(self.sources)))]
        for probe in np.unique(self.probes):
            tests, controls = (self.probes == probe) & self.is_shift, (self.probes == probe) & ~self.is_shift
            if len(np.unique(self.sources[tests])) >= MIN_PHOTOS_OF_A_MEAN:
                means.append(np.array([tests / tests.sum(), controls / max(controls.sum(), 1)]))
        return np.array(means, np.float32)

    def part(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(values[chosen] for values in vars(self).values()))


def pair_shares(is_shift: np.ndarray) -> np.ndarray:
    """Each pair's part in the loss. Those of the shifts add up to 1."""
    return np.where(is_shift, 1, CONTROL_WEIGHT) / max(is_shift.sum(), 1)


@dataclass(frozen=True)
class Pattern:
    # Main's number among the problem's classes.
    main: int
    present: np.ndarray
    label_can_change: bool = False
    edits: Mapping[Move, Edited] = field(default_factory=dict)
    pairs: Pairs | None = None
    # As in `Target`. With None, its classes are Main alone.
    usual: tuple[bool | None, bool | None] = (True, False)
    in_classes: np.ndarray | None = None
    # The share of the model's classes that it has. With None, their share of the photos.
    class_share: float | None = None


@dataclass(frozen=True)
class Rest:
    """The outputs of a softmax that are left as they are. Together they are the problem's last class."""

    rows: LinearFit
    # For each photo, whether the strongest of them is a right answer.
    is_right: np.ndarray

    def logit(self, features: np.ndarray) -> np.ndarray:
        return logsumexp(self.rows.logits(features), axis=1)


@dataclass(frozen=True)
class Problem:
    """Each array has a row for every photo. A multi-label row has the classes 0 and 1, and one output."""

    task: Task
    features: np.ndarray
    classes: np.ndarray
    class_count: int
    patterns: Sequence[Pattern]
    groups: np.ndarray
    threshold: float = DEFAULT_THRESHOLD
    rest: Rest | None = None
    # Whether a multi-label row is all of its head.
    is_only_output: bool = False

    @property
    def is_whole(self) -> bool:
        return self.is_only_output or (self.task == "multiclass" and self.rest is None)

    @property
    def present(self) -> np.ndarray:
        return np.column_stack([pattern.present for pattern in self.patterns])

    @cached_property
    def rest_logits(self) -> np.ndarray:
        assert self.rest
        return self.rest.logit(self.features)

    @cached_property
    def _strongest_of_rest(self) -> np.ndarray:
        assert self.rest
        return self.rest.rows.logits(self.features).max(axis=1)

    def counts(self, pattern: Pattern, chosen: np.ndarray) -> Counts:
        return Counts.of(self.classes[chosen] == pattern.main, pattern.present[chosen])

    def plan(self, pattern: Pattern, chosen: np.ndarray) -> Plan:
        return plan_for(self.counts(pattern, chosen), pattern.label_can_change)

    def targets(self, classes: np.ndarray) -> np.ndarray:
        return classes[:, None] == 1 if self.task == "multilabel" else classes[:, None] == np.arange(self.class_count)

    def predictions(self, logits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The class that each of the chosen photos is taken for. `logits` are those of the refitted rows."""
        if self.rest:
            logits = np.column_stack([logits, self._strongest_of_rest[chosen]])
        detected = answers_of(logits, self.task, self.threshold).detected
        return detected[:, 0].astype(int) if self.task == "multilabel" else detected.argmax(axis=1)

    def correct(self, predictions: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        correct = predictions == self.classes[chosen]
        return correct & ((predictions < self.class_count - 1) | self.rest.is_right[chosen]) if self.rest else correct

    def responses(self, logits: np.ndarray, chosen: np.ndarray) -> Responses:
        classes, right = self.classes[chosen], self.correct(self.predictions(logits, chosen), chosen)
        if self.task == "multilabel":
            logits = np.column_stack([np.full(len(logits), logit(self.threshold)), logits])
        elif self.rest:
            logits = np.column_stack([logits, self._strongest_of_rest[chosen]])
        is_own = classes[:, None] == np.arange(logits.shape[1])
        distances = np.abs(logits[is_own] - logits.max(axis=1, where=~is_own, initial=-np.inf))
        return Responses(right, self.groups[chosen], np.where(right, distances, -distances), classes)

    def scores(self, logits: np.ndarray, chosen: np.ndarray, main: int) -> np.ndarray:
        if self.task == "multilabel":
            return logits[:, 0]
        return answers_of(
            np.column_stack([logits, self.rest_logits[chosen]]) if self.rest else logits, self.task
        ).score[:, main]

    def mix_weights(self, chosen: np.ndarray, like: np.ndarray) -> np.ndarray:
        """Under these, the chosen photos fall into classes and splits as the photos that are flagged `like` do."""
        return mix_weights(self._cells[chosen], self._cells[like])

    @cached_property
    def _cells(self) -> np.ndarray:
        return np.unique(np.column_stack([self.classes, self.present]), axis=0, return_inverse=True)[1]


def mix_weights(cells: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Under these, photos fall into their cells as those of `like` do."""
    size = max(cells.max(initial=0), like.max(initial=0)) + 1
    return (np.bincount(like, minlength=size) / np.maximum(np.bincount(cells, minlength=size), 1))[cells] + 1e-9
