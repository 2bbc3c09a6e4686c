"""Before, control and after for one pattern, with paired intervals and a conclusion."""

from typing import Any

import numpy as np

from bystander.config import Task
from bystander.repair.metrics import METRICS, Said, bootstrap, curves, interval, measures
from bystander.repair.plans import Counts

MIN_SPLIT_IMAGES = 10
MODELS = ("before", "control", "after")
LOWER_IS_BETTER = ("recall_gap", "hallucination_gap")
BALANCED_METRICS = {
    "multilabel": ("balanced_ap", *LOWER_IS_BETTER),
    "multiclass": ("balanced_ap", "balanced_accuracy", "worst_accuracy"),
}
SPLIT_WORDS = ("with both", "with the class alone", "with the object alone", "with neither")

IMPROVED, MIXED, UNCLEAR, LEAVE, UNVERIFIED = (
    "improved",
    "mixed",
    "no clear change",
    "leave as it is",
    "unverified",
)


def score_pattern(
    said: dict[str, Said], main: np.ndarray, spurious: np.ndarray, groups: np.ndarray, task: Task
) -> dict[str, Any]:
    """`said` holds each of MODELS' answers on the scoring photos."""
    counts = Counts.of(main, spurious)
    verified = min(counts) >= MIN_SPLIT_IMAGES
    measurable = (
        METRICS if verified else ("ap", "accuracy") if min(main.sum(), (~main).sum()) >= MIN_SPLIT_IMAGES else ()
    )
    result: dict[str, Any] = {"verified": verified, "test_counts": counts._asdict(), "curves": {}}
    drawn = bootstrap(said, main, spurious, groups) if measurable else {}
    for model in MODELS:
        result[model] = dict.fromkeys([*METRICS, "precision", "recall"]) | {"intervals": dict.fromkeys(METRICS)}
        if not measurable:
            continue
        own = measures(said[model], main, spurious)
        result[model] |= {metric: float(own[metric][0]) for metric in measurable}
        result[model] |= operating_point(said[model].detected, main)
        result[model]["intervals"] |= {metric: interval(drawn[model][metric]) for metric in measurable}
        if verified:
            result["curves"][model] = curves(said[model].scores, main, spurious).sampled()
    for other in ("before", "control"):
        result[f"after_minus_{other}"] = dict.fromkeys(METRICS) | {
            metric: {
                "value": result["after"][metric] - result[other][metric],
                "interval": interval(drawn["after"][metric] - drawn[other][metric]),
            }
            for metric in measurable
        }
    return result | _conclusion(result, counts, task)


def operating_point(detected: np.ndarray, main: np.ndarray) -> dict[str, float | None]:
    return {
        "precision": float(main[detected].mean()) if detected.any() else None,
        "recall": float(detected[main].mean()),
    }


def _conclusion(result: dict[str, Any], counts: Counts, task: Task) -> dict[str, str]:
    if not sum(counts):
        why = "No photos are known to be unseen by the model. Add a val or test split, and set `trained_on`."
        return {"conclusion": UNVERIFIED, "reason": why}
    if not result["verified"]:
        few = [f"{n} {words}" for n, words in zip(counts, SPLIT_WORDS, strict=True) if n < MIN_SPLIT_IMAGES]
        why = f"Too few unseen photos to score it: {', '.join(few)}. Each split needs {MIN_SPLIT_IMAGES}."
        return {"conclusion": UNVERIFIED, "reason": why}
    against_before, against_control = (_gains(result[f"after_minus_{other}"], task) for other in ("before", "control"))
    better = any(low > 0 for _, low, _ in against_control)
    worse = any(high < 0 for _, _, high in against_before + against_control)
    if all(value <= 0 for value, _, _ in against_before) or (worse and not better):
        return {
            "conclusion": LEAVE,
            "reason": "The repair does not beat the model as it is. Keep your model.",
        }
    if better and worse:
        return {
            "conclusion": MIXED,
            "reason": "The repair clearly helps on one measure and hurts on another.",
        }
    if better:
        return {"conclusion": IMPROVED, "reason": "The repair clearly beats retraining alone."}
    return {"conclusion": UNCLEAR, "reason": "The repair is within noise of retraining alone."}


def _gains(differences: dict[str, Any], task: Task) -> list[tuple[float, float, float]]:
    """Value, low and high of each balanced metric, signed so that more is better."""
    gains = []
    for metric in BALANCED_METRICS[task]:
        value, (low, high) = differences[metric]["value"], differences[metric]["interval"]
        gains.append((-value, -high, -low) if metric in LOWER_IS_BETTER else (value, low, high))
    return gains
