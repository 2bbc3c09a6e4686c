"""Retraining a head on cached features, by a recipe: one class's row, or the whole of a softmax."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit, softmax

from bystander.config import Task
from bystander.models.answers import answers_of
from bystander.models.linear import LinearFit, fit_linear
from bystander.repair.plans import Counts, Move, Plan, has_main, has_spurious, plan_for
from bystander.repair.recipes import EQUAL, Recipe
from bystander.repair.weighting import group_weights, shifted, shortcut_logits

BIAS_ROUNDS, SHARPENING = 30, 4


@dataclass(frozen=True)
class Edited:
    # The photos that were edited, and the features of what became of them.
    sources: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class Pattern:
    # Main's number among the problem's classes.
    main: int
    present: np.ndarray
    label_can_change: bool = False
    edits: Mapping[Move, Edited] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    """Each array has a row for every photo. A multi-label row has the classes 0 and 1, and one output."""

    task: Task
    features: np.ndarray
    classes: np.ndarray
    class_count: int
    patterns: Sequence[Pattern]
    groups: np.ndarray

    @property
    def present(self) -> np.ndarray:
        return np.column_stack([pattern.present for pattern in self.patterns])

    def counts(self, pattern: Pattern, chosen: np.ndarray) -> Counts:
        return Counts.of(self.classes[chosen] == pattern.main, pattern.present[chosen])

    def plan(self, pattern: Pattern, chosen: np.ndarray) -> Plan:
        return plan_for(self.counts(pattern, chosen), pattern.label_can_change)

    def targets(self, classes: np.ndarray) -> np.ndarray:
        return classes[:, None] == 1 if self.task == "multilabel" else classes[:, None] == np.arange(self.class_count)


@dataclass(frozen=True)
class Examples:
    """What a head is trained on: photos first, then edits."""

    features: np.ndarray
    classes: np.ndarray
    present: np.ndarray
    # An edit weighs its probability, which has the expected loss of sampling it and none of the noise.
    weights: np.ndarray
    sources: np.ndarray
    # The pattern's number and the move, or None for an unedited photo.
    origins: list[tuple[int, Move] | None]


def examples_of(problem: Problem, recipe: Recipe, chosen: np.ndarray) -> Examples:
    """`chosen` flags the photos to fit on, or gives each a weight."""
    own, chosen = chosen[chosen > 0].astype(float), chosen > 0
    rows, present = np.flatnonzero(chosen), problem.present
    parts = [(problem.features[rows], problem.classes[rows], present[rows], own, rows)]
    origins: list[tuple[int, Move] | None] = [None] * len(rows)
    for number, pattern in enumerate(problem.patterns):
        plan = problem.plan(pattern, chosen)
        for move in (move for move in plan.probabilities if move in pattern.edits and recipe.strength(number)):
            kept = chosen[pattern.edits[move].sources]
            sources = pattern.edits[move].sources[kept]
            classes, toggled = problem.classes[sources], present[sources]
            toggled[:, number] = has_spurious(move.target)
            if move.changes_main:
                classes = np.full(len(sources), pattern.main if has_main(move.target) else 1 - pattern.main)
            weights = np.full(len(sources), recipe.strength(number) * plan.added(move) / max(len(sources), 1))
            parts.append((pattern.edits[move].features[kept], classes, toggled, weights, sources))
            origins += [(number, move)] * len(sources)
        if recipe.shifted and 0 < pattern.present[rows].sum() < len(rows):
            probe = fit_linear(parts[0][0], present[rows, number, None], "multilabel", 1 / len(rows))
            moved = shifted(parts[0][0], present[rows, number], probe.weight[0], probe.bias[0])
            toggled = present[rows] ^ (np.arange(present.shape[1]) == number)
            parts.append((moved, problem.classes[rows], toggled, own, rows))
            origins += [None] * len(rows)
    features, classes, present, weights, sources = (np.concatenate(column) for column in zip(*parts, strict=True))
    if recipe.weighting:
        weights = group_weights(classes, present, weights, recipe.weighting == EQUAL)
    return Examples(features, classes, present, weights, sources, origins)


def retrain(problem: Problem, recipe: Recipe, chosen: np.ndarray, penalty: float) -> LinearFit:
    examples, offsets = examples_of(problem, recipe, chosen), None
    if recipe.adjustment:
        logits = shortcut_logits(examples.classes, examples.present, examples.weights, problem.class_count)
        offsets = recipe.adjustment * (logits if problem.task == "multiclass" else np.diff(logits))
    # Uneven weights leave fewer photos' worth of evidence, which needs a firmer penalty.
    worth = examples.weights.sum() ** 2 / (examples.weights**2).sum()
    penalty *= max(np.count_nonzero(chosen) / worth, 1)
    targets = problem.targets(examples.classes)
    return fit_linear(examples.features, targets, problem.task, penalty, examples.weights, offsets=offsets)


def detections(fit: LinearFit, features: np.ndarray, threshold: float) -> np.ndarray:
    """How many of the photos each output claims."""
    task: Task = "multilabel" if len(fit.bias) == 1 else "multiclass"
    return answers_of(fit.logits(features), task, threshold).detected.sum(axis=0)


def keep_operating_point(
    fit: LinearFit, features: np.ndarray, counts: Sequence[int] | np.ndarray, threshold: float
) -> LinearFit:
    """Move the biases until each output claims its count of these photos. No labels are used."""
    logits = fit.logits(features).astype(np.float64)
    moves = np.zeros(logits.shape[1])
    if len(moves) == 1:
        moves += logit(threshold) - _cut(logits[:, 0], counts[0])
    elif len(moves) == 2:
        moves[1] = -_cut(logits[:, 1] - logits[:, 0], counts[1])
    else:
        # With many classes, counts are too coarse to solve for. A sharpened softmax stands in for them.
        for _ in range(BIAS_ROUNDS):
            claimed = softmax(SHARPENING * (logits + moves), axis=1).sum(axis=0)
            moves += np.log((np.asarray(counts) + 1) / (claimed + 1)) / SHARPENING
    return LinearFit(fit.weight, (fit.bias + moves).astype(np.float32))


def _cut(scores: np.ndarray, count: int) -> float:
    ranked = np.sort(scores)[::-1]
    padded = np.concatenate([[ranked[0] + 1], ranked, [ranked[-1] - 1]])
    return (padded[count] + padded[count + 1]) / 2
