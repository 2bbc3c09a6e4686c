"""Before, control and after for one pattern, with paired intervals."""

import numpy as np

from bystander.config import Task
from bystander.repair.metrics import (
    BOOTSTRAP_DRAWS,
    METRICS,
    MIN_SPLIT_IMAGES,
    MainAnswers,
    bootstrap,
    curves,
    interval,
    measures,
    ordinary_measure,
    resamples,
)
from bystander.repair.plans import Counts
from bystander.repair.results import MODELS, Difference, Measures, MixCost, PatternScores


def score_pattern(
    answers: dict[str, MainAnswers],
    main: np.ndarray,
    spurious: np.ndarray,
    groups: np.ndarray,
    mix: np.ndarray,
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

    was_right, is_right = answers["before"].correct, answers["after"].correct
    return PatternScores(
        verified=verified,
        test_counts=counts._asdict(),
        curves={model: curves(answers[model].scores, main, spurious).sampled() for model in MODELS if verified},
        before=measures_of("before"),
        control=measures_of("control"),
        after=measures_of("after"),
        after_minus_before=after_minus("before"),
        after_minus_control=after_minus("control"),
        training_mix=cost_on_mix(answers, main, groups, mix, task),
        fixed=int((is_right & ~was_right).sum()),
        broken=int((was_right & ~is_right).sum()),
        threshold=threshold,
    )


def operating_point(detected: np.ndarray, main: np.ndarray) -> dict[str, float | None]:
    return {
        "precision": float(main[detected].mean()) if detected.any() else None,
        "recall": float(detected[main].mean()),
    }


def cost_on_mix(
    answers: dict[str, MainAnswers], main: np.ndarray, groups: np.ndarray, mix: np.ndarray, task: Task
) -> MixCost | None:
    """`mix` weighs the photos so that they fall into the splits as the training photos do."""
    counts = (main.sum(), (~main).sum()) if task == "multilabel" else (len(main) / 2,)
    if min(counts) < MIN_SPLIT_IMAGES:
        return None
    parts = [np.ones((1, len(main))), *resamples(groups, BOOTSTRAP_DRAWS)]
    before, after = (
        np.concatenate([ordinary_measure(task, own.scores, main, own.correct, weights * mix) for weights in parts])
        for own in (answers["before"], answers["after"])
    )
    measure = "AP" if task == "multilabel" else "accuracy"
    return MixCost(measure=measure, before=before[0], after=after[0], interval=interval((before - after)[1:]))
