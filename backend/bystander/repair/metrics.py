"""Exact balanced AP and the two gaps: every distinct score is a threshold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bystander.config import Task
from bystander.repair.plans import four_splits

METRICS = ("ap", "balanced_ap", "recall_gap", "hallucination_gap", "accuracy", "balanced_accuracy", "worst_accuracy")
MIN_SPLIT_IMAGES = 10
BOOTSTRAP_DRAWS = 1000
DRAWS_AT_ONCE = 50
CURVE_POINTS = 101


@dataclass(frozen=True)
class Curves:
    """Each is (draws, thresholds), from the highest threshold down."""

    recall: np.ndarray
    precision: np.ndarray
    balanced_recall: np.ndarray
    balanced_precision: np.ndarray
    recall_gap: np.ndarray
    hallucination_gap: np.ndarray

    def areas(self) -> dict[str, np.ndarray]:
        return {
            "ap": _area(self.precision, self.recall),
            "balanced_ap": _area(self.balanced_precision, self.balanced_recall),
            "recall_gap": _area(self.recall_gap, self.balanced_recall),
            "hallucination_gap": _area(self.hallucination_gap, self.balanced_recall),
        }

    def sampled(self) -> dict[str, list[float]]:
        """The first draw at evenly spaced recalls, for plotting."""
        recalls = np.linspace(0, 1, CURVE_POINTS)
        at = np.searchsorted(self.balanced_recall[0], recalls - 1e-9).clip(max=self.recall.shape[1] - 1)
        curves = ("balanced_precision", "recall_gap", "hallucination_gap")
        return {"recall": recalls.tolist()} | {name: getattr(self, name)[0, at].tolist() for name in curves}


def curves(
    scores: np.ndarray,
    main: np.ndarray,
    spurious: np.ndarray,
    weights: np.ndarray | None = None,
    prevalence: float | None = None,
) -> Curves:
    """`weights` is (draws, photos). A split with no photos gives NaN."""
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    weights = np.ones((1, len(scores))) if weights is None else weights[:, order]
    splits = four_splits(main[order], spurious[order]).values()
    passed = [np.cumsum(weights * flags, axis=1)[:, last_of_tie] for flags in splits]
    hits, alarms = passed[0] + passed[1], passed[2] + passed[3]
    with np.errstate(invalid="ignore", divide="ignore"):
        b, m, s, n = (counts / counts[:, -1:] for counts in passed)
        pi = hits[:, -1:] / (hits + alarms)[:, -1:] if prevalence is None else prevalence
        true, false = pi * (b + m) / 2, (1 - pi) * (s + n) / 2
        return Curves(
            recall=hits / hits[:, -1:],
            precision=np.where(hits == 0, 1.0, hits / (hits + alarms)),
            balanced_recall=(b + m) / 2,
            balanced_precision=np.where(true == 0, 1.0, true / (true + false)),
            recall_gap=np.abs(b - m),
            hallucination_gap=np.abs(s - n),
        )


def _area(values: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return (values * np.diff(recall, axis=1, prepend=0)).sum(axis=1)


@dataclass(frozen=True)
class MainAnswers:
    """A model's answers about one class."""

    scores: np.ndarray
    detected: np.ndarray
    # Under a softmax a photo without Main is right only where its own class is on top.
    correct: np.ndarray


def measures(
    said: MainAnswers, main: np.ndarray, spurious: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Each of METRICS for each draw of `weights`."""
    weights = np.ones((1, len(main))) if weights is None else weights
    return curves(said.scores, main, spurious, weights).areas() | accuracies(said, main, spurious, weights)


def accuracies(said: MainAnswers, main: np.ndarray, spurious: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(invalid="ignore", divide="ignore"):
        splits = [weights @ (own & said.correct) / (weights @ own) for own in four_splits(main, spurious).values()]
    return {
        "accuracy": weights @ said.correct / weights.sum(axis=1),
        "balanced_accuracy": np.mean(splits, axis=0),
        "worst_accuracy": np.min(splits, axis=0),
    }


def ordinary_measure(
    task: Task, scores: np.ndarray, main: np.ndarray, correct: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """What a budget is counted in, for each draw of `weights`: Main's AP, or a softmax's accuracy."""
    if task == "multiclass":
        return weights @ correct / weights.sum(axis=1)
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    hits, claims = (np.cumsum(own[:, order], axis=1)[:, last_of_tie] for own in (weights * main, weights))
    with np.errstate(invalid="ignore", divide="ignore"):
        return _area(np.where(hits == 0, 1.0, hits / claims), hits / hits[:, -1:])


def resamples(groups: np.ndarray, draws: int) -> Iterator[np.ndarray]:
    """Bootstrap weights over whole groups, a few draws at a time."""
    units, unit_of = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(draws // DRAWS_AT_ONCE):
        yield rng.multinomial(len(units), np.full(len(units), 1 / len(units)), DRAWS_AT_ONCE)[:, unit_of].astype(float)


def bootstrap(
    said: dict[str, MainAnswers], main: np.ndarray, spurious: np.ndarray, groups: np.ndarray
) -> dict[str, dict[str, np.ndarray]]:
    """Each model's metrics on the same resamples, so that differences are paired."""
    parts = [
        {model: measures(own, main, spurious, weights) for model, own in said.items()}
        for weights in resamples(groups, BOOTSTRAP_DRAWS)
    ]
    return {
        model: {metric: np.concatenate([part[model][metric] for part in parts]) for metric in METRICS} for model in said
    }


def interval(draws: np.ndarray) -> tuple[float, float]:
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return low, high
