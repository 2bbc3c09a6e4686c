"""A classifier lined up with loaded data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from bystander.config import ModelConfig, Task
from bystander.data.dataset import Dataset
from bystander.data.exposure import Exposure, find_exposure
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.inference.engine import Engine
from bystander.inference.features import Features
from bystander.inference.runner import Runner
from bystander.loading.data import LoadedData, name_matrix
from bystander.models.answers import Answers
from bystander.models.card import DIGEST_LENGTH, Card, read_card
from bystander.models.chance import ADVICE, is_at_chance
from bystander.models.classifier import Classifier
from bystander.models.outputs import (
    OutputMap,
    looks_like_probabilities,
    match_outputs,
    probabilities_as_logits,
    task_of_outputs,
)
from bystander.progress import Progress

OUTPUT_SAMPLE = 256
# An infinite bias is one way to turn an output off.
MAX_LOGIT = 1e6


@dataclass(frozen=True)
class LoadedModel:
    data: LoadedData
    config: ModelConfig
    classifier: Classifier
    features: Features
    # The model's files, hashed as they were loaded.
    file_digests: dict[Path, str]
    # Where it is known to be a repair, whatever its file says.
    card: Card | None = None

    @classmethod
    def of(
        cls,
        data: LoadedData,
        config: ModelConfig,
        classifier: Classifier,
        engine: Engine,
        file_digests: dict[Path, str],
    ) -> "LoadedModel":
        frames = data.frames.fitted_to(classifier.preprocessing.geometry)
        features = Features(engine, frames, data.cache, [photo.digest for photo in data.photos])
        return cls(
            data if frames is data.frames else replace(data, frames=frames), config, classifier, features, file_digests
        )

    def with_classifier(self, classifier: Classifier, config: ModelConfig | None = None) -> "LoadedModel":
        """A second model on the same photos, which are not read or hashed again."""
        shares_features = classifier.features_digest == self.classifier.features_digest
        engine = self.features.engine if shares_features else Engine(Runner(classifier, self.device))
        file_digests = {path: self.file_digests.get(path) or file_digest(path) for path in classifier.files}
        second = LoadedModel.of(self.data, config or self.config, classifier, engine, file_digests)
        return replace(second, features=self.features) if shares_features else second

    @property
    def device(self) -> torch.device:
        return self.features.runner.device

    @property
    def progress(self) -> Progress:
        return self.data.progress

    @cached_property
    def task(self) -> Task:
        if len(self.classifier.classes) == 1:
            return "multilabel"
        return self.classifier.task or self._task_of_outputs() or task_of(self.data.dataset)

    def _task_of_outputs(self) -> Task | None:
        """With no head, the model's last step shows in its outputs."""
        if self.classifier.head:
            return None
        task = task_of_outputs(self._sample_outputs)
        return None if self.config.outputs == "logits" and task == "multilabel" else task

    @cached_property
    def outputs(self) -> OutputMap:
        dataset = self.data.dataset
        return match_outputs(self.classifier.classes, self.task, self.config, dataset.classes, dataset.objects)

    @cached_property
    def trained_on(self) -> Sequence[str] | None:
        """None where it is unknown, as it is for splits that were drawn after the model was trained."""
        stated = self.config.trained_on
        if stated and self.data.dataset.splits_were_made and not self.classifier.trained_by_bystander:
            return None
        return stated

    @cached_property
    def exposure(self) -> Exposure:
        return find_exposure(self.data.photos, self.trained_on, self.used_by_repair)

    @cached_property
    def held_out(self) -> Exposure:
        """As `exposure`; but where the model's training is unknown, its val and test splits are taken to be unseen."""
        if self.trained_on is None:
            return find_exposure(self.data.photos, ["train"], self.used_by_repair)
        return self.exposure

    @property
    def sliced(self) -> Exposure:
        """For slices. Splits that were drawn say nothing of what a model has seen, so then all photos count."""
        return self.exposure if self.data.dataset.splits_were_made else self.held_out

    @cached_property
    def repair_card(self) -> Card | None:
        weights = self.config.weights
        return self.card or (read_card(weights) if weights and weights.is_file() else None)

    @cached_property
    def used_by_repair(self) -> np.ndarray:
        """Flags the photos beyond train that this model, if it is a repair, was fitted or chosen on."""
        used = set(self.repair_card.used_photos if self.repair_card else ())
        return np.array([photo.digest[:DIGEST_LENGTH] in used for photo in self.data.photos])

    @cached_property
    def labels(self) -> np.ndarray:
        """As (photos, the classes that the model predicts)."""
        return name_matrix(self.outputs.classes, [photo.sample.labels for photo in self.data.photos])

    @cached_property
    def known_labels(self) -> np.ndarray:
        """As `labels`. False where a photo is known neither to have the class nor to lack it; `labels` is too."""
        return ~name_matrix(self.outputs.classes, [photo.sample.unknown for photo in self.data.photos])

    def original_logits(self, chosen: np.ndarray | None = None) -> np.ndarray:
        return self.logits(self.features.of(self.data.originals(chosen), "Running the model", self.progress))

    def complete(self, logits: np.ndarray, wanted: np.ndarray) -> None:
        """Fill in the rows of these places that are NaN."""
        missing = np.zeros(len(logits), dtype=bool)
        missing[wanted] = np.isnan(logits[wanted, 0])
        if missing.any():
            logits[missing] = self.original_logits(missing)

    def answers(self, chosen: np.ndarray | None = None) -> Answers:
        return self.outputs.answers(self.original_logits(chosen))

    def top_outputs(self, logits: np.ndarray) -> np.ndarray | None:
        """The name of a softmax's answer in each row, which may be no class of the data."""
        if self.task != "multiclass":
            return None
        names = np.array([name.split(", ")[0] for name in self.classifier.classes], dtype=object)
        for name, columns in self.outputs.columns.items():
            names[columns] = name
        return names[logits.argmax(axis=1)]

    def require_better_than_chance(self, answers: Answers, chosen: np.ndarray | None = None) -> None:
        rows = slice(None) if chosen is None else chosen
        # One answer for every photo is no mix-up of classes, and what changes it is still worth finding.
        varies = np.ptp(answers.probability, axis=0).max() > 0 and not answers.detected.all()
        if varies and is_at_chance(self.labels[rows], answers, self.known_labels[rows]):
            raise BystanderError(ADVICE)

    def logits(self, features: np.ndarray) -> np.ndarray:
        if head := self.classifier.head:
            if np.isnan(logits := head.logits(features)).any():
                raise BystanderError("The model's last layer gives NaN. Check that `weights` is a whole checkpoint.")
            return logits.clip(-MAX_LOGIT, MAX_LOGIT)
        return probabilities_as_logits(features, self.task) if self._gives_probabilities else features

    @cached_property
    def _gives_probabilities(self) -> bool:
        if self.config.outputs:
            return self.config.outputs == "probabilities"
        return looks_like_probabilities(self._sample_outputs)

    @cached_property
    def _sample_outputs(self) -> np.ndarray:
        return self.features.of(self.data.originals()[:OUTPUT_SAMPLE])


def task_of(dataset: Dataset) -> Task:
    one_each = len(dataset.classes) > 1 and all(len(each.labels) == 1 and not each.unknown for each in dataset.samples)
    return "multiclass" if one_each else "multilabel"
