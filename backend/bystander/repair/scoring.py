"""Before, control and after for one pattern, with paired intervals and a conclusion."""

import numpy as np

from bystander.config import Task
from bystander.repair.metrics import METRICS, MainAnswers, bootstrap, curves, interval, measures
from bystander.repair.plans import Counts
from bystander.repair.results import (
    IMPROVED,
    LEFT_AS_IT_IS,
    MIXED,
    MODELS,
    UNCLEAR,
    UNVERIFIED,
    Difference,
    Measures,
    PatternScores,
)
from bystander.statistics import Estimate

MIN_SPLIT_IMAGES = 10
LOWER_IS_BETTER = ("recall_gap", "hallucination_gap")
BALANCED_METRICS = {
    "multilabel": ("balanced_ap", *LOWER_IS_BETTER),
    "multiclass": ("balanced_ap", "balanced_accuracy", "worst_accuracy"),
}
SPLIT_WORDS = ("with both", "with the class alone", "with the object alone", "with neither")


def score_pattern(
    answers: dict[str, MainAnswers],
    main: np.ndarray,
    spurious: np.ndarray,
    groups: np.ndarray,
    task: Task,
    threshold: float | None,
) -> PatternScores:
    """`answers` holds each of MODELS' on the scoring photos."""
    counts = Counts.of(main, spurious)
    verified = min(counts) >= MIN_SPLIT_IMAGES
    has_both_classes = min(main.sum(), (~main).sum()) >= MIN_SPLIT_IMAGES
    measurable = METRICS if verified else ("ap", "accuracy") if has_both_classes else ()
    drawn = bootstrap(answers, main, spurious, groups) if measurable else {}
    values = {model: measures(answers[model], main, spurious) for model in drawn}

    def measures_of(model: str) -> Measures:
        figures = dict.fromkeys([*METRICS, "precision", "recall"])
        if measurable:
            figures |= {metric: float(values[model][metric][0]) for metric in measurable}
            figures |= operating_point(answers[model].detected, main)
        intervals = dict.fromkeys(METRICS) | {metric: interval(drawn[model][metric]) for metric in measurable}
        return Measures(**figures, intervals=intervals)

    def after_minus(model: str) -> dict[str, Difference | None]:
        return dict.fromkeys(METRICS) | {
            metric: Difference(
                value=values["after"][metric][0] - values[model][metric][0],
                interval=interval(drawn["after"][metric] - drawn[model][metric]),
            )
            for metric in measurable
        }

    against_before, against_control = after_minus("before"), after_minus("control")
    conclusion, reason = _conclusion(counts, _gains(against_before, task), _gains(against_control, task))
    was_right, is_right = answers["before"].correct, answers["after"].correct
    return PatternScores(
        verified=verified,
        test_counts=counts._asdict(),
        curves={model: curves(answers[model].scores, main, spurious).sampled() for model in MODELS if verified},
        before=measures_of("before"),
        control=measures_of("control"),
        after=measures_of("after"),
        after_minus_before=against_before,
        after_minus_control=against_control,
        conclusion=conclusion,
        reason=reason,
        fixed=int((is_right & ~was_right).sum()),
        broken=int((was_right & ~is_right).sum()),
        threshold=threshold,
    )


def operating_point(detected: np.ndarray, main: np.ndarray) -> dict[str, float | None]:
    return {
        "precision": float(main[detected].mean()) if detected.any() else None,
        "recall": float(detected[main].mean()),
    }


def _conclusion(counts: Counts, against_before: list[Estimate], against_control: list[Estimate]) -> tuple[str, str]:
    if not sum(counts):
        return (
            UNVERIFIED,
            "No photos are known to be unseen by the model. Add a val or test split, and set `trained_on`.",
        )
    if few := [f"{n} {words}" for n, words in zip(counts, SPLIT_WORDS, strict=True) if n < MIN_SPLIT_IMAGES]:
        return UNVERIFIED, f"Too few unseen photos to score it: {', '.join(few)}. Each split needs {MIN_SPLIT_IMAGES}."
    better = any(gain.low > 0 for gain in against_control)
    worse = any(gain.high < 0 for gain in against_before + against_control)
    if all(gain.value <= 0 for gain in against_before) or (worse and not better):
        return LEFT_AS_IT_IS, "The repair does not beat the model as it is. Keep your model."
    if better and worse:
        return MIXED, "The repair clearly helps on one measure and hurts on another."
    if better:
        return IMPROVED, "The repair clearly beats retraining alone."
    return UNCLEAR, "The repair is within noise of retraining alone."


def _gains(differences: dict[str, Difference | None], task: Task) -> list[Estimate]:
    """Of each balanced metric that was measured, signed so that more is better."""
    gains = []
    for metric in BALANCED_METRICS[task]:
        if difference := differences[metric]:
            value, (low, high) = difference.value, difference.interval
            gains.append(Estimate(-value, -high, -low) if metric in LOWER_IS_BETTER else Estimate(value, low, high))
    return gains
