"""A repair's one word on a pattern. It is read off the gate's judgement, and is against the user's model."""

from collections.abc import Collection
from dataclasses import dataclass

from bystander.causes.gap import MIN_UNUSUAL
from bystander.config import Task
from bystander.release.results import FAIL, PASS, Judgement, PatternCheck
from bystander.repair.choosing import is_over
from bystander.repair.metrics import MIN_SPLIT_IMAGES
from bystander.repair.recipes import LEAVE
from bystander.repair.results import (
    IMPROVED,
    LEFT_AS_IT_IS,
    MIXED,
    OVER_BUDGET,
    PARTLY_REPAIRED,
    UNCLEAR,
    UNVERIFIED,
    ChoiceFacts,
    PatternScores,
)
from bystander.statistics import Estimate, difference

LOWER_IS_BETTER = ("recall_gap", "hallucination_gap")
BALANCED_METRICS = {
    "multilabel": ("balanced_ap", *LOWER_IS_BETTER),
    "multiclass": ("balanced_ap", "balanced_accuracy", "worst_accuracy"),
}
SPLIT_WORDS = ("with both", "with the class alone", "with the object alone", "with neither")


def conclude(
    scores: PatternScores, task: Task, choice: ChoiceFacts, limit: float, gate: "GateOnRepair | None" = None
) -> PatternScores:
    """With their conclusion. A second test set has no `gate`, and goes by its own photos alone."""
    conclusion, reason = _conclusion(scores, task, choice, limit, gate)
    return scores.model_copy(update={"conclusion": conclusion, "reason": reason})


@dataclass(frozen=True)
class GateOnRepair:
    check: PatternCheck
    judgement: Judgement
    # The pairs that the audited model leant on already.
    known: Collection[tuple[str, str]]


def _conclusion(
    scores: PatternScores, task: Task, choice: ChoiceFacts, limit: float, gate: GateOnRepair | None
) -> tuple[str, str]:
    if choice.strategy == LEAVE:
        return OVER_BUDGET if choice.none_fits else LEFT_AS_IT_IS, "Your model was left as it is."
    if (cost := scores.training_mix) and choice.budget is not None and is_over(cost.lost, choice.budget):
        low, high = (f"{100 * edge:.1f}" for edge in cost.interval)
        lost = f"{100 * cost.lost:.1f} points of {cost.measure} ({low} to {high})"
        return OVER_BUDGET, f"On unseen photos it costs {lost}, and the budget is {100 * choice.budget:g}."
    if harm := next((each for each in (gate.judgement.whole_model if gate else ()) if each.result == FAIL), None):
        return LEFT_AS_IT_IS, f"The repair does harm. {harm.reason} Keep your model."
    if not sum(scores.test_counts.values()):
        return (
            UNVERIFIED,
            "No photos are known to be unseen by the model. Add a val or test split, and set `trained_on`.",
        )
    gains, before, after = _gains(scores, task), scores.cost_before, scores.cost_after
    if before and after and min(before.unusual_photos, after.unusual_photos) >= MIN_UNUSUAL:
        gains.append(difference(after.unusual, before.unusual))
    gains += [gate.check.shift_removed] if gate and gate.check.shift_removed else []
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
    if gate and gate.check.result == FAIL:
        return PARTLY_REPAIRED, f"It leans less than your model, and still too much. {gate.check.reason}"
    if after and after.gap.value >= limit and not (gate and gate.check.result == PASS):
        return (
            PARTLY_REPAIRED,
            f"It leans less than your model, and still loses about {100 * after.gap.value:.0f} points.",
        )
    return _as_the_gate_has_it(gate) if gate else (IMPROVED, "It does clearly better than your model on these photos.")


def _as_the_gate_has_it(gate: GateOnRepair) -> tuple[str, str]:
    """For a repair that is clearly better than the user's model."""
    check, judgement, known = gate.check, gate.judgement, gate.known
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
        return IMPROVED, "It clearly leans less than your model, and the gate passes this pattern."
    if check.excess is None:
        return UNVERIFIED, f"It does better on unedited photos, but the gate cannot test it. {check.reason}"
    return IMPROVED, "It clearly leans less than your model. The gate needs more photos to pass it."


def _gains(scores: PatternScores, task: Task) -> list[Estimate]:
    """Of each balanced metric that was measured, signed so that more is better."""
    gains = []
    for metric in BALANCED_METRICS[task]:
        if change := scores.after_minus_before[metric]:
            value, (low, high) = change.value, change.interval
            gains.append(Estimate(-value, -high, -low) if metric in LOWER_IS_BETTER else Estimate(value, low, high))
    return gains
