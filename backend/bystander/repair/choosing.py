"""`auto`: a good default, as strong as the budget allows. A choice among many on few photos would be mostly noise."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from bystander.progress import Progress, silent
from bystander.repair.candidates import LEAVING, Candidate, assess
from bystander.repair.fitting import FOLDS, Fitter, spread
from bystander.repair.recipes import EQUAL, INDEPENDENT, Recipe

# Ordinary AP, or softmax accuracy, that may be lost against the user's model.
BUDGETS = {"multilabel": 0.01, "multiclass": 0.05}
PAIRINGS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
ADJUSTMENTS = (0.8, 0.6, 0.4, 0.2)
# Pairing goes no further once the shift is this small, and a pair's typical change is small too or hardly falls.
CLEAN_SHIFT, CLEAN_CHANGE, LEAST_PROGRESS = 0.03, 0.1, 0.03
# Up to this strength, pairing seldom costs more than refitting gains.
MILD_PAIRING = 0.01
# In standard errors: the room kept under the budget, how far over it the choosing photos alone may seem, and the
# margin by which a rival must beat the default.
ROOM, TO_OVERSPEND, TO_WIN = 1.0, 1.645, 2.5
# The share of the gate's limit on a class's recall that a repair may use.
HARM_SHARE = 0.7
# With fewer val photos in a split, they cannot be fitted on alone.
MIN_VAL_SPLIT = 25


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    # All that were tried.
    candidates: list[Candidate]
    reason: str
    # Whether the model is left as it is because no repair is affordable.
    is_over_budget: bool = False


class Chooser:
    def __init__(self, fitter: Fitter, budget: float, recall_drop: float = 1.0, progress: Progress = silent) -> None:
        self._fitter, self._budget, self._most_harm, self._progress = fitter, budget, HARM_SHARE * recall_drop, progress
        self._tried: dict[Recipe, Candidate] = {}
        # Apart from `_tried`, since a control is no candidate to show.
        self._assess_control = cache(partial(assess, fitter))

    def auto(self) -> Choice:
        self._assess(LEAVING)
        if any(pattern.pairs for pattern in self._fitter.problem.patterns):
            paired = (self._strongest_pairing(recipe) for recipe in self._under_pairing())
            chosen = next(filter(None, paired), None)
        else:
            chosen = self._best([self._assess(recipe) for recipe in self._without_pairing()])
        if chosen is None:
            more = self._what_more_would_buy(self._tried[LEAVING])
            reason = f"No repair fits the budget of {_points(self._budget)}.{more}"
            return Choice(LEAVING, list(self._tried.values()), reason, is_over_budget=True)
        more = self._what_more_would_buy(chosen)
        return Choice(chosen.recipe, list(self._tried.values()), f"It is the fullest that was expected to fit.{more}")

    def named(self, recipe: Recipe, with_rivals: bool = False) -> Choice:
        if with_rivals:
            self.auto()
        self._assess(LEAVING)
        if recipe.pairing is not None:
            self._assess(recipe)
            return Choice(recipe, list(self._tried.values()), "You chose it.")
        if chosen := self._strongest_pairing(recipe):
            return Choice(chosen.recipe, list(self._tried.values()), "You chose it, and the budget set its strength.")
        reason = "You chose it. Even its least strength may be over the budget."
        return Choice(replace(recipe, pairing=PAIRINGS[0]), list(self._tried.values()), reason)

    def _without_pairing(self) -> list[Recipe]:
        """The default first, and then in the order in which to fall back."""
        recipes = [Recipe(adjustment=strength) for strength in ADJUSTMENTS]
        if self._fitter.problem.task == "multiclass":
            recipes = [Recipe(weighting=EQUAL), Recipe(weighting=INDEPENDENT), *recipes]
        with_val = [replace(recipe, with_val=True) for recipe in recipes if self._fitter.photos.val.any()]
        if self._fitter.problem.task == "multiclass" and self._val_suffices():
            with_val.insert(0, Recipe(weighting=EQUAL, with_train=False, with_val=True))
        return [*with_val, *recipes]

    def _under_pairing(self) -> list[Recipe]:
        """What pairing is joined with, likewise. These take the worth out of the photos' own mix."""
        problem, photos = self._fitter.problem, self._fitter.photos
        if problem.rest or all(pattern.present[photos.train].all() for pattern in problem.patterns):
            recipes = []
        elif problem.task == "multiclass":
            recipes = [Recipe(weighting=INDEPENDENT)]
        else:
            recipes = [Recipe(adjustment=strength) for strength in ADJUSTMENTS[::2]]
        with_val = [replace(recipe, with_val=True) for recipe in recipes if photos.val.any()]
        return [*(with_val or recipes), Recipe()]

    def _strongest_pairing(self, recipe: Recipe) -> Candidate | None:
        strongest = None
        for strength in PAIRINGS:
            candidate = self._assess(replace(recipe, pairing=strength))
            if not self._is_affordable(candidate):
                # Between mild strengths, the cost differs by less than its noise.
                if strength < MILD_PAIRING:
                    continue
                break
            if strongest and (candidate.change or 0) >= (strongest.change or 0):
                break
            weaker, strongest = strongest, candidate
            if _is_clean(candidate, weaker):
                break
        return strongest

    def _best(self, candidates: list[Candidate]) -> Candidate | None:
        affordable = [each for each in candidates if self._is_affordable(each)]
        if not affordable:
            return None
        margins = [(each, each.gains - affordable[0].gains) for each in affordable]
        winners = [each for each, margin in margins if margin[0] > TO_WIN * spread(margin)]
        return max(winners, key=lambda each: each.gains[0], default=affordable[0])

    def _is_affordable(self, candidate: Candidate) -> bool:
        return self._budget_for(candidate) <= self._budget and candidate.harm <= self._most_harm

    def _budget_for(self, candidate: Candidate) -> float:
        """The least under which it is affordable.

        A class's AP is often too noisy to hold to a point. So mild pairing on a head that the photos recover has the
        benefit of the doubt, and all else must leave room. The result is held to the budget either way.
        """
        is_mild = 0 < (candidate.recipe.pairing or 0) <= MILD_PAIRING and self._fitter.prior.own is None
        error = np.nan_to_num(candidate.cost_error)
        room = -error if is_mild and error > self._budget / 2 > 0 else error
        cost = candidate.cost
        if (candidate.recipe.pairing or 0) > MILD_PAIRING:
            # What plain retraining gains is the user's to keep, and is not spent on the last of a pattern.
            cost -= min(self._assess_control(candidate.recipe.control).cost, 0)
        return float(np.fmax(cost + ROOM * room, candidate.unseen_cost - TO_OVERSPEND * candidate.unseen_cost_error))

    def _what_more_would_buy(self, chosen: Candidate) -> str:
        def does_more(other: Candidate) -> bool:
            if other.change is not None and chosen.change is not None:
                return other.change < chosen.change
            return not other.gains[0] <= chosen.gains[0]

        refused = [each for each in self._tried.values() if not self._is_affordable(each) and does_more(each)]
        if not refused:
            return ""
        cheapest = min(refused, key=lambda each: (each.harm > self._most_harm, self._budget_for(each)))
        if cheapest.harm > self._most_harm:
            return f" A fuller one, {cheapest.recipe.name}, would cost a class {_points(cheapest.harm)} of its recall."
        budget = np.ceil(1000 * self._budget_for(cheapest)) / 1000
        sentence = f" A budget of {budget:g} ({100 * budget:.3g} points) would buy {cheapest.recipe.name}"
        if cheapest.shift is not None and chosen.shift is not None:
            return f"{sentence}, which takes the shift from about {chosen.shift:.0%} to {cheapest.shift:.0%}."
        gain = (cheapest.gains - chosen.gains)[0]
        return (
            f"{sentence}."
            if np.isnan(gain)
            else f"{sentence}, which gains about {_points(gain)} more where Spurious is no clue."
        )

    def _val_suffices(self) -> bool:
        problem, val = self._fitter.problem, self._fitter.photos.val
        sizes = [size for pattern in problem.patterns for size in problem.counts(pattern, val)]
        least = min(*sizes, *np.bincount(problem.classes[val], minlength=problem.class_count))
        return problem.rest is None and len(np.unique(problem.groups[val] % FOLDS)) == FOLDS and least >= MIN_VAL_SPLIT

    def _assess(self, recipe: Recipe) -> Candidate:
        if recipe not in self._tried:
            self._progress("Trying repairs", len(self._tried), 0)
            self._tried[recipe] = assess(self._fitter, recipe)
        return self._tried[recipe]


def _is_clean(candidate: Candidate, weaker: Candidate | None) -> bool:
    change, earlier = candidate.change or 0, weaker.change if weaker and weaker.change else np.inf
    return (candidate.shift or 0) <= CLEAN_SHIFT and (change <= CLEAN_CHANGE or change > (1 - LEAST_PROGRESS) * earlier)


def _points(share: float) -> str:
    return f"{100 * share:.2g} in 100"
