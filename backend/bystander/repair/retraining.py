"""Retraining a head on cached features, by a recipe."""

from dataclasses import dataclass

import numpy as np

from bystander.models.linear import FurtherLoss, LinearFit, fit_linear, loss_and_slope
from bystander.repair.plans import Move, has_main, has_spurious
from bystander.repair.problem import Pairs, Problem
from bystander.repair.recipes import EQUAL, Recipe
from bystander.repair.weighting import group_weights, shifted, shortcut_logits

# The rows of a wide softmax must not drift where we have no photos, so their logits are held as they were.
ANCHOR_STRENGTH = 0.01
# What a fill does on average is one direction. It is of no use to the head, so it is cheap to take out.
MEAN_CONTROL_WEIGHT = 10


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
        weights = group_weights(
            classes, present, weights, recipe.weighting == EQUAL, evens_classes=problem.rest is None
        )
    return Examples(features, classes, present, weights, sources, origins)


@dataclass(frozen=True)
class Prior:
    """What a fit is held near: the user's own rows, or with None, zero."""

    penalty: float
    own: LinearFit | None = None


def retrain(
    problem: Problem,
    recipe: Recipe,
    chosen: np.ndarray,
    prior: Prior,
    train: np.ndarray,
    start: LinearFit | None = None,
) -> LinearFit:
    """`chosen` gives each photo its weight, and `train` flags those that the user's head stands for already."""
    examples = examples_of(problem, recipe, chosen)
    # Uneven weights leave fewer photos' worth of evidence, which needs a firmer penalty.
    worth = examples.weights.sum() ** 2 / (examples.weights**2).sum()
    penalty = prior.penalty * max(np.count_nonzero(chosen) / worth, 1)
    terms = [
        _pairing(pattern.pairs.part(train[pattern.pairs.sources]), recipe.pairing)
        for pattern in problem.patterns
        if pattern.pairs and recipe.pairing
    ]
    if prior.own:
        share = chosen[train].sum() / chosen.sum()
        terms.append(_towards(penalty * prior.own.weight + share * _pull_of_photos(problem, prior.own, train)))
    anchor = _Anchor.of(problem, prior.own, train) if problem.rest and prior.own else None
    fit = fit_linear(
        examples.features,
        problem.targets(examples.classes),
        problem.task,
        penalty,
        examples.weights,
        start,
        offsets_of(problem, recipe, examples),
        _sum_of([*terms, anchor.loss] if anchor else terms),
        fixed_last=problem.rest is not None,
    )
    return anchor.with_bias(fit) if anchor else fit


def offsets_of(problem: Problem, recipe: Recipe, examples: Examples) -> np.ndarray:
    offsets = np.zeros((len(examples.classes), problem.class_count))
    if recipe.adjustment:
        logits = shortcut_logits(examples.classes, examples.present, examples.weights, problem.class_count)
        offsets += recipe.adjustment * (logits - logits.mean(axis=0) if problem.rest else logits)
    if problem.rest:
        is_edited = len(examples.sources) > len(np.unique(examples.sources))
        offsets[:, -1] += problem.rest.logit(examples.features) if is_edited else problem.rest_logits[examples.sources]
    return offsets if problem.task == "multiclass" else np.diff(offsets)


def _pairing(pairs: Pairs, strength: float) -> FurtherLoss:
    """strength/2 times the mean squared change of Main's score within a pair, and the controls' squared means."""
    shares, means = pairs.shares.astype(np.float32), pairs.means[:, 1]

    def loss(weight: np.ndarray) -> tuple[float, np.ndarray]:
        changes = pairs.changes(weight)
        slopes = strength * (shares * changes + MEAN_CONTROL_WEIGHT * (means @ changes) @ means)
        return float(slopes @ changes) / 2, (slopes[:, None] * pairs.loadings).T @ pairs.differences

    return loss


def _pull_of_photos(problem: Problem, own: LinearFit, train: np.ndarray) -> np.ndarray:
    """The gradient of the plain loss at the user's rows.

    Taking it out makes those rows the optimum of a plain refit. So the photos, which the head has learnt from already
    and may have seen many more than, count only for what a mitigation changes about them.
    """
    features, targets = problem.features[train], problem.targets(problem.classes[train])
    logits, rows = own.logits(features), len(own.bias)
    if problem.rest:
        logits = np.column_stack([logits, problem.rest_logits[train]])
    # The head may have been trained on another balance of classes, which is no fault of its weights.
    rebalanced = fit_linear(
        np.zeros((len(logits), 1)), targets, problem.task, 1.0, offsets=logits, fixed_last=problem.rest is not None
    )
    logits[:, :rows] += rebalanced.bias
    return (
        loss_and_slope(logits, targets, problem.task)[1][:, :rows].T
        @ (features - features.mean(axis=0))
        / len(features)
    )


def _towards(pull: np.ndarray) -> FurtherLoss:
    return lambda weight: (-float((pull * weight).sum()), -pull)


def _sum_of(terms: list[FurtherLoss]) -> FurtherLoss:
    def loss(weight: np.ndarray) -> tuple[float, np.ndarray]:
        parts = [term(weight) for term in terms]
        return sum(value for value, _ in parts), sum((slope for _, slope in parts), np.zeros_like(weight))

    return loss


@dataclass(frozen=True)
class _Anchor:
    """Holds some rows' logits on the training photos, among which each class weighs the same."""

    own: LinearFit
    centre: np.ndarray
    # Centred, and scaled by the root of each photo's share.
    features: np.ndarray

    @classmethod
    def of(cls, problem: Problem, own: LinearFit, train: np.ndarray) -> "_Anchor":
        shares = 1 / np.bincount(problem.classes[train])[problem.classes[train]]
        shares, features = (shares / shares.sum()).astype(np.float32), problem.features[train]
        return cls(own, shares @ features, (features - shares @ features) * np.sqrt(shares)[:, None])

    def loss(self, weight: np.ndarray) -> tuple[float, np.ndarray]:
        changes = self.features @ (weight - self.own.weight).T.astype(np.float32)
        return ANCHOR_STRENGTH * float((changes**2).sum()) / 2, ANCHOR_STRENGTH * changes.T @ self.features

    def with_bias(self, fit: LinearFit) -> LinearFit:
        return LinearFit(fit.weight, self.own.logits(self.centre) - fit.weight @ self.centre)
