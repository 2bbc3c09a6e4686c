"""The one rule by which a repair is chosen, and the recipes that are tried on one backbone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bystander.repair.candidates import Candidate
from bystander.repair.fitting import FOLDS, Fitter
from bystander.repair.recipes import EQUAL, INDEPENDENT, Recipe

LEAVING = Recipe(leaves=True)
PAIRINGS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
ADJUSTMENTS = (0.8, 0.6, 0.4, 0.2)
# Figures on the balanced mix that lie this close count as the same.
TIE = 0.005
# With fewer val photos in a split, they cannot be fitted on alone.
MIN_VAL_SPLIT = 25


def is_over(lost: float, budget: float | None) -> bool:
    """For the choice and for the conclusion alike. `lost` is on the training mix, against the user's model."""
    return budget is not None and lost > budget + 1e-9


@dataclass(frozen=True)
class Standard:
    """The user's model, which a repair must beat, and the user's budget."""

    own: Candidate
    budget: float | None = None

    def cost(self, candidate: Candidate) -> float:
        return self.own.ordinary - candidate.ordinary

    def gain(self, candidate: Candidate) -> float:
        return candidate.balanced.value - self.own.balanced.value

    def is_better(self, candidate: Candidate) -> bool:
        keeps_up = min(self.gain(candidate), candidate.balanced_by_photos - self.own.balanced_by_photos + TIE) >= 0
        return keeps_up and (self.gain(candidate) > TIE or candidate.change < self.own.change)

    def admits(self, candidate: Candidate) -> bool:
        return self.is_better(candidate) and not is_over(self.cost(candidate), self.budget)

    def best(self, candidates: Sequence[Candidate], or_leave: bool = True) -> Candidate:
        """The best on the balanced mix; and among equals, the one that leans least.

        A backbone that has seen train is measured on far fewer photos than one that has not, and would often win by
        luck. So such a figure counts by its lower bound.
        """
        admitted = list(filter(self.admits, candidates)) or ([self.own] if or_leave else candidates)
        most = max(each.photos for each in admitted)
        merits = [each.balanced.value if 2 * each.photos > most else each.balanced.low for each in admitted]
        near = (each for each, merit in zip(admitted, merits, strict=True) if merit >= max(merits) - TIE)
        return min(near, key=lambda each: each.change)


def search(
    fitter: Fitter, assessed: Callable[[Recipe], Candidate], standard: Standard, named: Recipe | None = None
) -> list[Candidate]:
    """A choice among many on few photos would be mostly noise, so the rest are tried only where the default fails."""
    if named:
        return [assessed(named)] if named.pairing is not None else list(_paired(named, assessed, PAIRINGS))
    strengths, tried = (0, *PAIRINGS) if any(each.pairs for each in fitter.problem.patterns) else (0,), []
    for recipes in _in_order_of_trying(fitter, standard.budget is not None):
        tried += [each for recipe in recipes for each in _paired(recipe, assessed, strengths)]
        if any(map(standard.admits, tried)):
            break
    return tried


def _paired(recipe: Recipe, assessed: Callable[[Recipe], Candidate], strengths: Sequence[float]) -> Iterator[Candidate]:
    """Stronger and stronger, until two in a row have done worse than a milder one, or lean no less."""
    most, least_change, setbacks = -np.inf, np.inf, 0
    for strength in strengths:
        yield (candidate := assessed(replace(recipe, pairing=strength)))
        is_setback = candidate.balanced.value < most - 2 * TIE or candidate.change >= least_change
        most, least_change = max(most, candidate.balanced.value), min(least_change, candidate.change)
        if (setbacks := (setbacks + 1) * is_setback) == 2:
            return


def _in_order_of_trying(fitter: Fitter, has_budget: bool) -> list[list[Recipe]]:
    problem, photos = fitter.problem, fitter.photos
    partly = [Recipe(adjustment=strength) for strength in ADJUSTMENTS]
    if problem.is_whole:
        recipes = [Recipe(adjustment=1, erases=True), Recipe(weighting=INDEPENDENT, erases=True)]
        recipes += [Recipe(weighting=INDEPENDENT), *partly] if has_budget else []
    elif problem.rest:
        recipes = [Recipe(weighting=EQUAL), Recipe(weighting=INDEPENDENT)]
    else:
        recipes = partly if has_budget else partly[::2]
    tiers = [[replace(recipe, with_val=bool(photos.val.any()))] for recipe in recipes]
    # A val split that is mixed otherwise than train costs something of itself.
    tiers += [[recipe] for recipe in recipes if has_budget and photos.val.any()]
    if problem.task == "multiclass" and _val_suffices(fitter):
        tiers[0].append(Recipe(weighting=EQUAL, with_train=False, with_val=True))
    if not any(pattern.pairs for pattern in problem.patterns):
        return tiers
    # Weights and offsets need photos without the cause, and a wide softmax is safer without them.
    is_everywhere = all(pattern.present[photos.train].all() for pattern in problem.patterns)
    if problem.rest or is_everywhere:
        return [[Recipe()]]
    return tiers if problem.is_whole and not has_budget else [*tiers, [Recipe()]]


def _val_suffices(fitter: Fitter) -> bool:
    problem, val = fitter.problem, fitter.photos.val
    sizes = [size for pattern in problem.patterns for size in problem.counts(pattern, val)]
    least = min(*sizes, *np.bincount(problem.classes[val], minlength=problem.class_count))
    return problem.rest is None and len(np.unique(problem.groups[val] % FOLDS)) == FOLDS and least >= MIN_VAL_SPLIT
