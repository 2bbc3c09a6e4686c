"""A repair's one word on a pattern. It is read off the gate's judgement, and is against the user's model."""

from collections.abc import Collection

from bystander.config import Task
from bystander.release.results import FAIL, PASS, Judgement, PatternCheck
from bystander.repair.choosing import Choice
from bystander.repair.metrics import MIN_SPLIT_IMAGES
from bystander.repair.results import (
    IMPROVED,
    LEFT_AS_IT_IS,
    MIXED,
    OVER_BUDGET,
    PARTLY_REPAIRED,
    UNCLEAR,
    UNVERIFIED,
    PatternScores,
)
from bystander.statistics import Estimate

LOWER_IS_BETTER = ("recall_gap", "hallucination_gap")
BALANCED_METRICS = {
    "multilabel": ("balanced_ap", *LOWER_IS_BETTER),
    "multiclass": ("balanced_ap", "balanced_accuracy", "worst_accuracy"),
}
SPLIT_WORDS = ("with both", "with the class alone", "with the object alone", "with neither")


def conclude(
    scores: PatternScores,
    task: Task,
    choice: Choice,
    budget: float,
    check: PatternCheck,
    judgement: Judgement,
    known: Collection[tuple[str, str]],
) -> PatternScores:
    """With their conclusion. `known` are the pairs that the audited model leant on already."""
    conclusion, reason = _conclusion(scores, task, choice, budget, check, judgement, known)
    return scores.model_copy(update={"conclusion": conclusion, "reason": reason})


def _conclusion(
    scores: PatternScores,
    task: Task,
    choice: Choice,
    budget: float,
    check: PatternCheck,
    judgement: Judgement,
    known: Collection[tuple[str, str]],
) -> tuple[str, str]:
    if choice.recipe.leaves:
        return OVER_BUDGET if choice.is_over_budget else LEFT_AS_IT_IS, "Your model was left as it is."
    if (cost := scores.training_mix) and cost.lost > budget + 1e-9:
        low, high = (f"{100 * edge:.1f}" for edge in cost.interval)
        lost = f"{100 * cost.lost:.1f} points of {cost.measure} ({low} to {high})"
        return OVER_BUDGET, f"On unseen photos it costs {lost}, and the budget is {100 * budget:g}."
    if harm := next((each for each in judgement.whole_model if each.result == FAIL), None):
        return LEFT_AS_IT_IS, f"The repair does harm. {harm.reason} Keep your model."
    if not sum(scores.test_counts.values()):
        return (
            UNVERIFIED,
            "No photos are known to be unseen by the model. Add a val or test split, and set `trained_on`.",
        )
    balanced = _gains(scores, task)
    gains = [check.shift_removed, *balanced] if check.shift_removed else balanced
    if not gains or cost is None:
        counts = zip(scores.test_counts.values(), SPLIT_WORDS, strict=True)
        few = ", ".join(f"{count} {words}" for count, words in counts if count < MIN_SPLIT_IMAGES)
        return UNVERIFIED, f"Too few unseen photos to score it: {few}. Each split needs {MIN_SPLIT_IMAGES}."
    is_better, is_worse = any(gain.low > 0 for gain in gains), any(gain.high < 0 for gain in gains)
    if not is_better and (is_worse or all(gain.value <= 0 for gain in gains)):
        return LEFT_AS_IT_IS, "The repair does not beat the model as it is. Keep your model."
    if not is_better:
        return UNCLEAR, "The repair is within noise of your model."
    if is_worse:
        return MIXED, "The repair clearly helps on one measure and hurts on another."
    conclusion, reason = _as_the_gate_has_it(check, judgement, known)
    if cost.lost_on_train is not None and cost.lost_on_train > budget:
        doubt = (
            f"Which photos show it is an estimate, so its cost may be anything from {100 * cost.lost:.1f} to "
            f"{100 * cost.lost_on_train:.1f} points, and the budget is {100 * budget:g}."
        )
        return (UNVERIFIED, f"It leans less. {doubt}") if conclusion == IMPROVED else (conclusion, f"{reason} {doubt}")
    return conclusion, reason


def _as_the_gate_has_it(
    check: PatternCheck, judgement: Judgement, known: Collection[tuple[str, str]]
) -> tuple[str, str]:
    """For a repair that is clearly better than the user's model, within its budget."""
    if check.result == FAIL or max(abs(check.shift or 0), check.excess or 0) >= judgement.limit:
        return PARTLY_REPAIRED, f"It leans less than your model, and still too much. {check.reason}"
    for other in judgement.patterns:
        if (
            other.result == FAIL
            and other.verdict is None
            and other.main == check.main
            and (other.main, other.spurious) not in known
        ):
            return MIXED, f"The pattern is weaker, but {other.main} leans on {other.spurious}, which nobody has judged."
    if doubt := next((each for each in judgement.whole_model if each.result != PASS), None):
        return UNVERIFIED, f"It leans less than your model, and may do harm. {doubt.reason}"
    if check.result == PASS:
        return IMPROVED, "It clearly leans less than your model, within the budget, and the gate passes this pattern."
    if check.excess is None:
        return UNVERIFIED, f"It does better on unedited photos, but the gate cannot test it. {check.reason}"
    return IMPROVED, "It clearly leans less than your model, within the budget. The gate needs more photos to pass it."


def _gains(scores: PatternScores, task: Task) -> list[Estimate]:
    """Of each balanced metric that was measured, signed so that more is better."""
    gains = []
    for metric in BALANCED_METRICS[task]:
        if difference := scores.after_minus_before[metric]:
            value, (low, high) = difference.value, difference.interval
            gains.append(Estimate(-value, -high, -low) if metric in LOWER_IS_BETTER else Estimate(value, low, high))
    return gains
