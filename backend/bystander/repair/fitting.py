"""Fitting one part of a head by any recipe, and telling what that would do to photos that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce

import numpy as np

from bystander.causes.gap import Responses, lower_score_test
from bystander.findings.real_photos import SURE
from bystander.models.linear import PENALTIES, LinearFit, choose_penalty, feature_scale, fit_linear
from bystander.repair.erasing import erasure, fit_probes
from bystander.repair.metrics import ordinary_measure, resamples
from bystander.repair.operating_point import bias_moves
from bystander.repair.problem import Problem
from bystander.repair.recipes import Recipe
from bystander.repair.retraining import Prior, examples_of, offsets_of, retrain

FOLDS = 3
DRAWS = 100
MIN_CHOOSING = 20
# A refit whose scores correlate this well with the head's has lost nothing that the head knew.
RECOVERED = 0.98
# Standard errors by which a refit from nothing must beat the head, to replace it.
CLEARLY = 2.0
# For features of unit spread. A wide softmax may have too few photos of a class to choose one on.
WIDE_PENALTY = 0.01
PROBE_PENALTY = 0.3


@dataclass(frozen=True)
class Photos:
    """Flags. Val is among the choosing photos, and may be fitted on too."""

    train: np.ndarray
    val: np.ndarray
    choosing: np.ndarray

    @property
    def judged(self) -> np.ndarray:
        """The photos that recipes are compared on. No label outside them and val is ever read."""
        return self.train | self.choosing


@dataclass(frozen=True)
class Start:
    """The rows as they stand, and what is known of the features under them."""

    rows: LinearFit
    # Whether the backbone was trained on the training photos. With None, their scores tell.
    has_seen_train: bool | None = None
    # False where the rows were made for other features. True where they were just trained, and so must be kept.
    fits_features: bool | None = None
    has_bias: bool = True


class Fitter:
    def __init__(self, problem: Problem, start: Start, photos: Photos) -> None:
        self.problem, self.start, self.own, self.photos = problem, start, start.rows, photos
        self._folds = problem.groups % FOLDS
        self._raw_fit, self._probes = cache(self._fit_raw), cache(self._fit_probes)
        self._moves, self._erasure = cache(self._find_moves), cache(self._find_erasure)

    def fit(self, recipe: Recipe) -> LinearFit:
        if (raw := self._raw_fit(recipe, None)) is self.own:
            return raw
        bias = raw.bias + self._moves(recipe)
        if self.start.has_bias:
            return LinearFit(raw.weight, bias)
        return LinearFit(raw.weight + np.outer(bias, self._constant), np.zeros_like(bias))

    def held_out_logits(self, recipe: Recipe) -> np.ndarray:
        """For the judged photos, each from a fit that had not seen it."""
        if recipe.leaves:
            return self._own_logits
        logits = self._held_out(partial(self._raw_fit, recipe), recipe) + self._moves(recipe)
        if self.start.has_bias:
            return logits
        missed = self.problem.features[self.photos.judged] @ self._constant - 1
        return logits + np.outer(missed, self._raw_fit(recipe, None).bias + self._moves(recipe))

    @cached_property
    def unseen(self) -> np.ndarray:
        """Among the judged photos, those whose held-out logits tell what a head would do with new ones."""
        problem, judged = self.problem, self.photos.judged
        choosing, has_seen_train = self.photos.choosing[judged], self.start.has_seen_train
        if choosing.sum() < MIN_CHOOSING or np.ptp(problem.classes[self.photos.choosing]) == 0:
            return np.ones_like(choosing)
        if has_seen_train is None:
            said = reduce(Responses.within, problem.present[judged].T, problem.responses(self._own_logits, judged))
            has_seen_train = lower_score_test(said, choosing, ~choosing) < SURE
        return choosing | (not has_seen_train)

    def held_out_changes(self, recipe: Recipe, number: int) -> np.ndarray:
        """Within each pair of one pattern, likewise."""
        pairs = self.problem.patterns[number].pairs
        assert pairs
        by_fold = np.stack([pairs.changes(self._raw_fit(recipe, fold).weight) for fold in range(FOLDS)])
        return by_fold[self._folds[pairs.sources], np.arange(len(pairs.sources))]

    @cached_property
    def prior(self) -> Prior:
        """The user's head, unless these photos are all that it knows, or teach clearly more."""
        problem, train = self.problem, self.photos.train
        if self.start.fits_features is False:
            examples = examples_of(problem, Recipe(), train)
            offsets = offsets_of(problem, Recipe(adjustment=1), examples)
            groups = problem.groups[train]
            return Prior(choose_penalty(examples.features, self._targets(train), problem.task, groups, offsets=offsets))
        if problem.rest or self.start.fits_features:
            return Prior(WIDE_PENALTY * feature_scale(problem.features[train]) ** 2, self.own)
        penalty = choose_penalty(problem.features[train], self._targets(train), problem.task, problem.groups[train])
        return Prior(penalty, None if self._recovering_penalty or self._refit_is_better(penalty) else self.own)

    def _fit_raw(self, recipe: Recipe, fold: int | None) -> LinearFit:
        """`fold` is left out."""
        if recipe.erases:
            fit, probes = self._raw_fit(replace(recipe, erases=False), fold), self._probes(recipe.control, fold)
            erased = self._erasure(recipe)
            return LinearFit(fit.weight + erased.weight @ probes.weight, fit.bias + erased.logits(probes.bias))
        is_plain = recipe == Recipe() and self.prior.own is not None
        if recipe.leaves or is_plain:
            return self.own
        kept = self._folds != fold
        chosen, train = recipe.photos(self.photos.train, self.photos.val) * kept, self.photos.train & kept
        if (
            fold is not None
            and not np.isin(self.problem.classes[self.photos.train], self.problem.classes[chosen > 0]).all()
        ):
            # A class so rare that one fold has all its photos cannot be held out.
            return self._raw_fit(recipe, None)
        # The penalty was chosen for as many photos as train has.
        penalty = self.prior.penalty * max(self.photos.train.sum() / np.count_nonzero(chosen), 1)
        start = self.prior.own if fold is None else self._raw_fit(recipe, None)
        return retrain(self.problem, recipe, chosen, Prior(penalty, self.prior.own), train, start)

    def _fit_probes(self, recipe: Recipe, fold: int | None) -> LinearFit:
        chosen = recipe.photos(self.photos.train, self.photos.val) > 0
        kept = chosen & (self._folds != fold)
        penalty = PROBE_PENALTY * feature_scale(self.problem.features[chosen]) ** 2
        return fit_probes(self.problem, kept if kept.any() else chosen, penalty)

    def _find_erasure(self, recipe: Recipe) -> LinearFit:
        """It is one number for each cause and row. Folds of a few unusual photos would add more noise than it has."""
        problem, judged, recipe = self.problem, self.photos.judged, replace(recipe, erases=False)
        unseen = self.unseen
        logits = self._held_out(partial(self._raw_fit, recipe), recipe)
        probed = self._held_out(partial(self._probes, recipe.control), recipe)
        if problem.rest:
            logits -= problem.rest_logits[judged, None]
        elif problem.task == "multiclass":
            logits -= logits.mean(axis=1, keepdims=True)
        return erasure(logits[unseen], probed[unseen], problem.classes[judged][unseen], problem.present[judged][unseen])

    @cached_property
    def _constant(self) -> np.ndarray:
        """Weights whose product with any photo's features is near 1. They stand in for a bias."""
        features = self.problem.features[self.photos.judged].astype(np.float64)
        moments = features.T @ features / len(features)
        ridge = WIDE_PENALTY * feature_scale(features) ** 2 * np.eye(len(moments))
        return np.linalg.solve(moments + ridge, features.mean(axis=0)).astype(np.float32)

    def _held_out(self, fit_without: Callable[[int | None], LinearFit], recipe: Recipe) -> np.ndarray:
        judged, features = self.photos.judged, self.problem.features[self.photos.judged]
        logits = fit_without(None).logits(features)
        is_fitted = recipe.photos(self.photos.train, self.photos.val)[judged] > 0
        for fold in range(FOLDS):
            held = is_fitted & (self._folds[judged] == fold)
            logits[held] = fit_without(fold).logits(features[held])
        return logits

    def _find_moves(self, recipe: Recipe) -> np.ndarray:
        """On the training mix, since elsewhere a repair should find what the shortcut missed."""
        problem = self.problem
        evens = problem.task == "multiclass" and recipe.evens_classes
        if problem.rest or evens or self.start.fits_features is False:
            return np.zeros_like(self.own.bias)
        weights = problem.mix_weights(self.photos.judged, self.photos.train)
        return bias_moves(
            self._held_out(partial(self._raw_fit, recipe), recipe), self._own_logits, problem.threshold, weights
        )

    @cached_property
    def _own_logits(self) -> np.ndarray:
        """The head has seen train. Where a refit recovers it, refits without each fold say what it would do unseen."""
        problem, train, judged = self.problem, self.photos.train, self.photos.judged
        logits = self.own.logits(problem.features[judged])
        if problem.rest or self.start.has_seen_train or not (penalty := self._recovering_penalty):
            return logits
        whole = fit_linear(problem.features[train], self._targets(train), problem.task, penalty)
        moves = bias_moves(whole.logits(problem.features[judged]), logits, problem.threshold)
        for fold in range(FOLDS):
            kept, held = train & (self._folds != fold), train & (self._folds == fold)
            if kept.any():
                fit = fit_linear(
                    problem.features[kept],
                    self._targets(kept),
                    problem.task,
                    penalty * train.sum() / kept.sum(),
                    start=whole,
                )
                logits[held[judged]] = fit.logits(problem.features[held]) + moves
        return logits

    @cached_property
    def _recovering_penalty(self) -> float | None:
        """The one under which a plain refit gives the head's own scores, if any does. No unseen label is read."""
        problem, train, choosing = self.problem, self.photos.train, self.photos.choosing
        features, targets = problem.features[train], self._targets(train)
        shown = problem.features[choosing] if choosing.sum() >= MIN_CHOOSING else features
        own, fit, best, recovering = _centred(self.own.logits(shown)), None, 0.0, None
        for penalty in np.array(PENALTIES) * feature_scale(features) ** 2:
            fit = fit_linear(features, targets, problem.task, penalty, start=fit)
            refit = _centred(fit.logits(shown))
            correlation = (own * refit).sum() / max(np.linalg.norm(own) * np.linalg.norm(refit), 1e-12)
            if correlation < best:
                break
            best, recovering = correlation, float(penalty)
        return recovering if best >= RECOVERED else None

    def _refit_is_better(self, penalty: float) -> bool:
        problem, train, choosing = self.problem, self.photos.train, self.photos.choosing
        if choosing.sum() < MIN_CHOOSING:
            return False
        refit = fit_linear(problem.features[train], self._targets(train), problem.task, penalty)
        own, other = (self.ordinary(fit.logits(problem.features[choosing]), choosing) for fit in (self.own, refit))
        return bool((other - own)[0] > CLEARLY * spread(other - own))

    def ordinary(self, logits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """AP, or a softmax's accuracy, on the training mix: as it is, and then in each bootstrap draw."""
        problem = self.problem
        weights = draws_of(problem.groups[chosen]) * problem.mix_weights(chosen, self.photos.train)
        correct = problem.correct(problem.predictions(logits, chosen), chosen)
        return ordinary_measure(problem.task, logits[:, 0], problem.classes[chosen] == 1, correct, weights)

    def _targets(self, chosen: np.ndarray) -> np.ndarray:
        return self.problem.targets(self.problem.classes[chosen])


def draws_of(groups: np.ndarray) -> np.ndarray:
    """Weights, as (draws, photos). The first draw is the photos as they are."""
    return np.vstack([np.ones(len(groups)), *resamples(groups, DRAWS)])


def spread(draws: np.ndarray) -> float:
    return float(np.nanstd(draws[1:])) if np.isfinite(draws[1:]).any() else np.nan


def _centred(logits: np.ndarray) -> np.ndarray:
    """Less what changes no ranking: each output's mean, and under a softmax each photo's."""
    logits = logits - logits.mean(axis=0)
    return logits - logits.mean(axis=1, keepdims=True) if logits.shape[1] > 1 else logits
