"""A classifier that does not share the audited model's shortcut: a logit-adjusted head on DINOv2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bystander.collecting.results import WrongLabel
from bystander.data.photos import Photo
from bystander.files import seed_of
from bystander.findings.targets import Target
from bystander.inference.patches import Patches
from bystander.loading.model import LoadedModel
from bystander.models.answers import answers_of
from bystander.models.linear import LinearFit, choose_penalty, fit_linear
from bystander.repair.weighting import shortcut_logits

MAX_PHOTOS, FOLDS, MAX_WRONG = 20_000, 5, 200


@dataclass(frozen=True)
class SecondOpinion:
    model: LoadedModel
    targets: Sequence[Target]
    patches: Patches

    @cached_property
    def rows(self) -> np.ndarray:
        """The photos that it learns from."""
        has_answer = self.model.labels.any(axis=1) | (self.model.task == "multilabel")
        order = sorted(
            np.flatnonzero(has_answer).tolist(), key=lambda at: seed_of("second", self.model.data.digests[at])
        )
        return np.sort(order[:MAX_PHOTOS])

    @cached_property
    def features(self) -> np.ndarray:
        return self.patches.means([self.model.data.photos[at] for at in self.rows])

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Of each class, for any photos' features."""
        return answers_of(self._head.logits(features), self.model.task).probability

    def wrong_labels(self) -> list[WrongLabel]:
        """Those that a head which has not seen the photo finds the least likely, as in confident learning."""
        model, folds, logits = self.model, self.model.data.groups[self.rows] % FOLDS, np.zeros(self._labels.shape)
        for fold in np.unique(folds) if np.ptp(folds) else ():
            logits[folds == fold] = self._fit(folds != fold, self._head).logits(self.features[folds == fold])
        said, names = answers_of(logits, model.task).probability, np.array(model.outputs.classes)
        labels, is_softmax = self._labels == 1, model.task == "multiclass"
        agreement = np.where(np.isnan(self._labels), 1, np.where(labels, said, 1 if is_softmax else 1 - said))
        columns, scores, found = agreement.argmin(axis=1), agreement.min(axis=1), []
        is_doubted = ~labels[np.arange(len(said)), said.argmax(axis=1)] if is_softmax else scores < 0.5
        for at in [at for at in np.argsort(scores, kind="stable") if is_doubted[at]][:MAX_WRONG]:
            photo: Photo = model.data.photos[self.rows[at]]
            name = str(names[columns[at]])
            label, likely = (name, f"no {name}") if labels[at, columns[at]] else (f"no {name}", name)
            found.append(
                WrongLabel(
                    path=str(photo.sample.path),
                    photo=photo.digest,
                    label=label,
                    likely=str(names[said[at].argmax()]) if is_softmax else likely,
                    score=scores[at],
                    is_unusual=any(target.unusual[self.rows[at]] for target in self.targets),
                )
            )
        return found

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.where(self.model.known_labels, self.model.labels, np.nan)[self.rows]

    @cached_property
    def _offsets(self) -> np.ndarray | None:
        if not self.targets or self.model.task == "multilabel":
            return None
        present = np.column_stack([target.present[self.rows] for target in self.targets])
        return shortcut_logits(self._labels.argmax(axis=1), present, np.ones(len(present)), self._labels.shape[1])

    @cached_property
    def _penalty(self) -> float:
        groups = self.model.data.groups[self.rows]
        return choose_penalty(self.features, self._labels, self.model.task, groups, offsets=self._offsets)

    @cached_property
    def _head(self) -> LinearFit:
        return self._fit(np.ones(len(self.rows), dtype=bool))

    def _fit(self, kept: np.ndarray, start: LinearFit | None = None) -> LinearFit:
        offsets = None if self._offsets is None else self._offsets[kept]
        return fit_linear(self.features[kept], self._labels[kept], self.model.task, self._penalty, None, start, offsets)
