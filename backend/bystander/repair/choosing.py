"""`auto`: start from a good default, as strong as the budget allows, and leave it only on clear evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bystander.models.linear import LinearFit, choose_penalty
from bystander.progress import Progress, silent, tracked
from bystander.repair.metrics import accuracies, main_answers, measures, resamples
from bystander.repair.recipes import EQUAL, INDEPENDENT, Recipe
from bystander.repair.retraining import Problem, detections, keep_operating_point, retrain
from bystander.repair.scoring import MIN_SPLIT_IMAGES

# Ordinary AP, or softmax accuracy, that may be lost against the control.
BUDGETS = {"multilabel": 0.01, "multiclass": 0.05}
# Standard errors by which a strategy may seem over budget in train's cross-validation, and on the choosing photos;
# and by which a rival must beat the default.
TO_SHORTLIST, TO_OVERSPEND, TO_WIN = 1.0, 2.0, 2.5
ADJUSTMENTS = (0.8, 0.6, 0.4, 0.2, 1.0)
# With fewer training photos in a split, weights have too little to work with, and edits are needed.
MIN_WEIGHABLE = 25
DRAWS = 200
FOLDS = 3


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    # Against the control on train alone: the measure as it is, then its bootstrap draws. NaN where cells are small.
    gains: np.ndarray
    costs: np.ndarray


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    candidates: list[Candidate]
    reason: str


class Chooser:
    def __init__(
        self,
        problem: Problem,
        own: LinearFit,
        train: np.ndarray,
        val: np.ndarray,
        calibrating: np.ndarray | None = None,
        threshold: float = 0.5,
    ) -> None:
        """`own` is the user's head, whose operating point on `calibrating` is kept."""
        self._problem, self._own, self._train, self._val = problem, own, train, val
        self._calibrating, self._threshold = train if calibrating is None else calibrating, threshold
        targets = problem.targets(problem.classes[train])
        self._penalty = choose_penalty(problem.features[train], targets, problem.task, problem.groups[train])
        self.fit = cache(self._fit)
        self._shortlisted = cache(self._first_affordable)

    def _fit(self, recipe: Recipe, held: tuple[str, int] | None = None) -> LinearFit:
        """`held` is a split and the fold of it to leave out."""
        if recipe.leaves:
            return self._own
        chosen = recipe.photos(self._train, self._val)
        if held:
            chosen *= ~({"train": self._train, "val": self._val}[held[0]] & (self._problem.groups % FOLDS == held[1]))
        # The penalty was chosen for as many photos as train has.
        fit = retrain(
            self._problem, recipe, chosen, self._penalty * max(self._train.sum() / max(np.count_nonzero(chosen), 1), 1)
        )
        if self._problem.task == "multiclass" and recipe.evens_classes:
            return fit
        # Repairs match the plain refit on the training mix, since elsewhere they should find what the shortcut missed.
        model, photos = (
            (self._own, self._calibrating) if recipe == Recipe() else (self.fit(Recipe(), held), self._train)
        )
        features = self._problem.features[photos]
        return keep_operating_point(fit, features, detections(model, features, self._threshold), self._threshold)

    def recipes(self) -> list[Recipe]:
        """The default first, and then in the order in which to fall back."""
        problem = self._problem
        editable = [bool(pattern.edits) for pattern in problem.patterns]
        sparse = any(
            pattern.edits and min(problem.counts(pattern, self._train)) < MIN_WEIGHABLE for pattern in problem.patterns
        )
        by_edits = []
        if any(editable):
            by_edits += [Recipe((1.0,), weighting=INDEPENDENT), *(Recipe((each,)) for each in (1.0, 0.5, 0.25))]
        if sum(editable) > 1:
            for number in np.flatnonzero(editable):
                by_edits += [
                    Recipe(tuple(each if at == number else 1.0 for at in range(len(editable)))) for each in (0.5, 0.0)
                ]
        adjusted = [Recipe(adjustment=each) for each in ADJUSTMENTS]
        weighted = [Recipe(weighting=each) for each in (EQUAL, INDEPENDENT)]
        by_labels = weighted + adjusted if problem.task == "multiclass" else adjusted + weighted
        recipes = [*(by_edits + by_labels if sparse else by_labels + by_edits), Recipe(shifted=True), Recipe()]
        with_val = [replace(each, with_val=True) for each in recipes if self._val.any()]
        dfr = [Recipe(weighting=EQUAL, with_train=False, with_val=True)] if self._val_suffices() else []
        fitted = [*dfr, *with_val, *recipes] if problem.task == "multiclass" else [*with_val, *recipes, *dfr]
        return [*fitted, Recipe(leaves=True)]

    def _val_suffices(self) -> bool:
        problem = self._problem
        sizes = [size for pattern in problem.patterns for size in problem.counts(pattern, self._val)]
        return len(np.unique(problem.groups[self._val] % FOLDS)) == FOLDS and bool(
            min(*sizes, *np.bincount(problem.classes[self._val], minlength=problem.class_count)) >= MIN_WEIGHABLE
        )

    def choose(self, choosing: np.ndarray, budget: float | None = None, progress: Progress = silent) -> Choice:
        """No label outside the training, val and `choosing` photos is read."""
        budget = BUDGETS[self._problem.task] if budget is None else budget
        recipes = self.recipes()
        shortlist = recipes[recipes.index(self._shortlisted(budget)) :]
        candidates = self._measured(recipes, choosing, progress) if choosing.sum() >= 2 * MIN_SPLIT_IMAGES else []
        if not candidates:
            return Choice(
                shortlist[0], [], "It is the default within the budget: too few photos are unseen to choose on."
            )
        default = next(
            each for each in candidates if each.recipe in shortlist and not _overspends(each, budget, TO_OVERSPEND)
        )
        winners = [
            each
            for each in candidates
            if not each.costs[0] > budget
            and (each.gains - default.gains)[0] > TO_WIN * _spread(each.gains - default.gains)
        ]
        if winners:
            best = max(winners, key=lambda each: each.gains[0])
            return Choice(best.recipe, candidates, "It clearly beat the default on the choosing photos.")
        if default is candidates[0]:
            return Choice(default.recipe, candidates, "It is the default, and no other clearly beat it.")
        reason = f"The default is over the budget ({100 * budget:g} in 100). A larger one allows a fuller repair."
        return Choice(default.recipe, candidates, reason)

    def _first_affordable(self, budget: float) -> Recipe:
        """By cross-validation on train, which is the training mix itself, and has photos to spare."""
        fitted = (each for each in self.recipes() if not each.leaves)
        if min(np.bincount(self._problem.classes[self._train])) < 2 * FOLDS:
            return next(fitted)
        return next(
            each for each in fitted if not _overspends(self._measured([each], self._train)[0], budget, TO_SHORTLIST)
        )

    def _measured(
        self, recipes: Sequence[Recipe], choosing: np.ndarray, progress: Progress = silent
    ) -> list[Candidate]:
        groups = self._problem.groups[choosing]
        weights = np.vstack([np.ones(len(groups)), *resamples(groups, DRAWS)])
        mix = weights * self._training_mix(choosing)
        found = {
            recipe: self._worth(self._held_out_logits(recipe, choosing), choosing, weights, mix)
            for recipe in tracked(list(dict.fromkeys([*recipes, Recipe()])), "Trying repairs", progress)
        }
        balanced, ordinary = found[Recipe()]
        return [Candidate(recipe, own[0] - balanced, ordinary - own[1]) for recipe, own in found.items()]

    def _held_out_logits(self, recipe: Recipe, choosing: np.ndarray) -> np.ndarray:
        features, folds = self._problem.features[choosing], self._problem.groups[choosing] % FOLDS
        if recipe.leaves or not recipe.photos(self._train, self._val)[choosing].any():
            return self.fit(recipe).logits(features)
        split = "train" if (choosing & self._train).any() else "val"
        logits = np.stack([self.fit(recipe, (split, fold)).logits(features) for fold in range(FOLDS)])
        return logits[folds, np.arange(len(features))]

    def _training_mix(self, choosing: np.ndarray) -> np.ndarray:
        """Weights under which the choosing photos fall into the splits as the training photos do."""
        problem = self._problem
        splits = np.column_stack([2 * (problem.classes == each.main) + each.present for each in problem.patterns])
        cells = np.unique(splits, axis=0, return_inverse=True)[1]
        wanted, found = (np.bincount(cells[flags], minlength=cells.max() + 1) for flags in (self._train, choosing))
        return (wanted / np.maximum(found, 1))[cells[choosing]] + 1e-9

    def _worth(
        self, logits: np.ndarray, choosing: np.ndarray, weights: np.ndarray, mix: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The balanced measure, and the ordinary one on the training mix."""
        problem, classes = self._problem, self._problem.classes[choosing]
        is_row = problem.task == "multilabel"
        balanced, measured = [], measures if is_row else accuracies
        for pattern in problem.patterns:
            arguments = main_answers(logits, pattern.main, classes), classes == pattern.main, pattern.present[choosing]
            if min(problem.counts(pattern, choosing)) >= MIN_SPLIT_IMAGES:
                found = measured(*arguments, weights)
                balanced.append(
                    found["balanced_ap"] if is_row else (found["balanced_accuracy"] + found["worst_accuracy"]) / 2
                )
        ordinary = measured(*arguments, mix)["ap" if is_row else "accuracy"]
        return np.mean(balanced, axis=0) if balanced else np.full(len(weights), np.nan), ordinary


def _overspends(candidate: Candidate, budget: float, errors: float) -> bool:
    return bool(candidate.costs[0] - errors * _spread(candidate.costs) > budget)


def _spread(draws: np.ndarray) -> float:
    return float(np.nanstd(draws[1:])) if np.isfinite(draws[1:]).any() else np.nan
