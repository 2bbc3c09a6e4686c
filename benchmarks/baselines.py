"""Other published repairs, as heads on cached features. Each gives a fit for every setting, to be chosen among."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np

from bystander.models.linear import LinearFit, choose_penalty, feature_scale, fit_linear, loss_and_slope
from bystander.repair.problem import Edited, Problem

# For features of unit spread.
PENALTIES = (1.0, 0.1, 0.01)
JTT_FACTORS = (5, 20, 50, 100)
DRO_ROUNDS, DRO_STEP = 15, 1.0
AFR_SHARE, AFR_GAMMAS = 0.2, (0, 2, 4, 8, 14)
GS_STRENGTHS = (0.01, 0.1, 1, 10, 100)


@dataclass(frozen=True)
class Baselines:
    problem: Problem
    train: np.ndarray

    @cached_property
    def penalty(self) -> float:
        return choose_penalty(self._features, self._targets, self.problem.task, self.problem.groups[self.train])

    @cached_property
    def plain(self) -> LinearFit:
        """Retraining from nothing, with no mitigation."""
        return self._fit(self.penalty)

    def jtt(self) -> Iterator[LinearFit]:
        """Liu et al. 2021: the mistakes of a first model weigh more. A firm penalty stands in for brief training."""
        for first in (self._fit(self._penalties[0]), self.plain):
            is_wrong = self.problem.predictions(first.logits(self._features), self.train) != self._classes
            for factor, penalty in product(JTT_FACTORS, self._penalties):
                yield self._fit(penalty, np.where(is_wrong, factor, 1.0))

    def group_dro(self) -> Iterator[LinearFit]:
        """Sagawa et al. 2020: the groups with the most loss gain weight. Each step is a whole fit, and not a batch."""
        cells = np.column_stack([self._classes, self.problem.present[self.train]])
        _, groups, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
        for penalty in self._penalties:
            shares, fit = np.full(len(sizes), 1 / len(sizes)), None
            for _ in range(DRO_ROUNDS):
                fit = self._fit(penalty, (shares / sizes)[groups], start=fit)
                shares *= np.exp(DRO_STEP * np.bincount(groups, self._losses(fit)) / sizes)
                shares /= shares.sum()
            yield fit

    def afr(self, rng: np.random.Generator) -> Iterator[LinearFit]:
        """Qiu et al. 2023: refit near a first model, on photos that it has not seen, the most on those it doubts."""
        held = rng.random(len(self._classes)) < AFR_SHARE
        first = self._fit(self.penalty, rows=~held)
        class_sizes = np.bincount(self._classes[held])[self._classes[held]]
        true_probability = np.exp(-self._losses(first)[held])
        for gamma, penalty in product(AFR_GAMMAS, self._penalties):
            weights = np.exp(-gamma * true_probability) / class_sizes
            yield self._fit(0, weights, held, start=first, further_loss=partial(_distance, first.weight, penalty))

    def gs(self, without_main: Edited) -> Iterator[LinearFit]:
        """Teney et al. 2020, for a multi-label row: its weights point the way that Main's presence moves a photo."""
        differences = self.problem.features[without_main.sources] - without_main.features
        direction = (differences / np.linalg.norm(differences, axis=1, keepdims=True).clip(1e-9)).mean(axis=0)
        features = np.vstack([self._features, without_main.features])
        targets = self.problem.targets(np.append(self._classes, np.zeros(len(differences), int)))
        for strength in GS_STRENGTHS:
            loss = partial(_misalignment, direction, strength)
            yield fit_linear(features, targets, self.problem.task, self.penalty, start=self.plain, further_loss=loss)

    def _fit(
        self, penalty: float, weights: np.ndarray | None = None, rows: np.ndarray | slice = slice(None), **options
    ) -> LinearFit:
        return fit_linear(self._features[rows], self._targets[rows], self.problem.task, penalty, weights, **options)

    def _losses(self, fit: LinearFit) -> np.ndarray:
        return loss_and_slope(fit.logits(self._features), self._targets, self.problem.task)[0].sum(axis=1)

    @cached_property
    def _features(self) -> np.ndarray:
        return self.problem.features[self.train]

    @cached_property
    def _classes(self) -> np.ndarray:
        return self.problem.classes[self.train]

    @cached_property
    def _targets(self) -> np.ndarray:
        return self.problem.targets(self._classes)

    @cached_property
    def _penalties(self) -> list[float]:
        return [penalty * feature_scale(self._features) ** 2 for penalty in PENALTIES]


def best_of(settings: dict[str, list[LinearFit]], merit: Callable[[LinearFit], float]) -> dict[str, LinearFit]:
    """`merit` must read none of the photos that the result is scored on."""
    return {method: max(fits, key=merit) for method, fits in settings.items()}


def _distance(first: np.ndarray, penalty: float, weight: np.ndarray) -> tuple[float, np.ndarray]:
    return penalty * float(((weight - first) ** 2).sum()) / 2, penalty * (weight - first)


def _misalignment(direction: np.ndarray, strength: float, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of (1 - cosine) / 2 over the pairs. `direction` is the mean of their unit differences."""
    length = np.linalg.norm(weight)
    cosine = float(weight[0] @ direction / length)
    return strength * (1 - cosine) / 2, -strength * (direction - cosine * weight / length) / (2 * length)
