"""What a recipe would cost and buy, against the user's model, on photos that had no part in fitting it."""

from dataclasses import dataclass

import numpy as np

from bystander.patterns.effects import separation
from bystander.repair.fitting import MIN_CHOOSING, Fitter, draws_of, spread
from bystander.repair.metrics import MIN_SPLIT_IMAGES, MainAnswers, accuracies, measures
from bystander.repair.recipes import Recipe

LEAVING = Recipe(leaves=True)
# Where the model errs this much less on train than on unseen photos, train says nothing of what a repair costs.
MEMORISED = 0.5


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    # Ordinary AP or accuracy lost on the training mix, and its standard error.
    cost: float
    cost_error: float
    # The same on the choosing photos alone; NaN where they are too few.
    unseen_cost: float
    unseen_cost_error: float
    # Of the balanced measure on the choosing photos: as it is, then its bootstrap draws. NaN where a split is small.
    gains: np.ndarray
    # The most that any class's recall falls, among photos like the choosing ones. A row's false alarms count so too.
    harm: float
    # Of the pattern that is left the strongest, as shares of the separation: the mean shift, and the typical change.
    shift: float | None
    change: float | None


def assess(fitter: Fitter, recipe: Recipe) -> Candidate:
    problem, photos = fitter.problem, fitter.photos
    own, logits = fitter.held_out_logits(LEAVING), fitter.held_out_logits(recipe)

    def ordinary(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return fitter.ordinary(own[chosen[photos.judged]], chosen), fitter.ordinary(
            logits[chosen[photos.judged]], chosen
        )

    own_on_train, on_train = ordinary(photos.train)
    costs, unseen_costs = own_on_train - on_train, np.full(len(on_train), np.nan)
    gains = unseen_costs
    if photos.choosing.sum() >= MIN_CHOOSING and np.ptp(problem.classes[photos.choosing]) > 0:
        own_unseen, unseen = ordinary(photos.choosing)
        unseen_costs = own_unseen - unseen
        is_memorised = 1 - own_on_train[0] < MEMORISED * (1 - own_unseen[0] - spread(own_unseen))
        share = 1 if is_memorised else photos.choosing.sum() / photos.judged.sum()
        costs = share * unseen_costs + (1 - share) * costs
        gains = _balanced(fitter, logits) - _balanced(fitter, own)
    left = [
        _reliance(fitter, recipe, logits, number) for number, pattern in enumerate(problem.patterns) if pattern.pairs
    ]
    shift, change = (max(values) for values in zip(*left, strict=True)) if left else (None, None)
    return Candidate(
        recipe,
        float(costs[0]),
        spread(costs),
        float(unseen_costs[0]),
        spread(unseen_costs),
        gains,
        _harm(fitter, own, logits),
        shift,
        change,
    )


def _balanced(fitter: Fitter, logits: np.ndarray) -> np.ndarray:
    problem, choosing = fitter.problem, fitter.photos.choosing
    logits, weights, balanced = logits[choosing[fitter.photos.judged]], draws_of(problem.groups[choosing]), []
    predictions = problem.predictions(logits, choosing)
    for pattern in (each for each in problem.patterns if min(problem.counts(each, choosing)) >= MIN_SPLIT_IMAGES):
        answers = MainAnswers(
            problem.scores(logits, choosing, pattern.main),
            predictions == pattern.main,
            problem.correct(predictions, choosing),
        )
        arguments = answers, problem.classes[choosing] == pattern.main, pattern.present[choosing], weights
        if problem.task == "multilabel":
            balanced.append(measures(*arguments)["balanced_ap"])
        else:
            found = accuracies(*arguments)
            balanced.append((found["balanced_accuracy"] + found["worst_accuracy"]) / 2)
    return np.mean(balanced, axis=0) if balanced else np.full(len(weights), np.nan)


def _harm(fitter: Fitter, own: np.ndarray, logits: np.ndarray) -> float:
    problem, photos = fitter.problem, fitter.photos
    like = photos.choosing if photos.choosing.sum() >= MIN_CHOOSING else photos.train
    weights, classes = problem.mix_weights(photos.judged, like), problem.classes[photos.judged]
    before, after = (problem.predictions(each, photos.judged) for each in (own, logits))
    harms = [0.0]
    for number in range(problem.class_count):
        more_claims, has = (after == number).astype(float) - (before == number), classes == number
        # A class with a handful of photos must lose more than one of them.
        harms.append(-(weights * more_claims)[has].sum() / max(weights[has].sum(), 1e-9) - 1 / max(has.sum(), 1))
    return float(max(harms))


def _reliance(fitter: Fitter, recipe: Recipe, logits: np.ndarray, number: int) -> tuple[float, float]:
    problem, judged, pattern = fitter.problem, fitter.photos.judged, fitter.problem.patterns[number]
    assert pattern.pairs
    scores = problem.scores(logits, judged, pattern.main)
    scale = separation(scores, problem.classes[judged] == pattern.main, problem.threshold) or 1.0
    changes = fitter.held_out_changes(recipe, number) / scale
    return float(np.abs(np.diff(pattern.pairs.means @ changes)).max()), float(np.sqrt(np.mean(changes**2)))
