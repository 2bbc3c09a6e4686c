"""A model and a data set, loaded and lined up: where every pipeline starts."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bystander.config import FILE_NAME, Config, ModelConfig, Task
from bystander.data.dataset import Dataset
from bystander.data.exposure import Exposure, find_exposure, group_numbers
from bystander.data.formats.readers import read_dataset
from bystander.data.geometry import Geometry
from bystander.data.photos import Photo
from bystander.edits.cast import Cast
from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.inference.cluster import cluster_engine
from bystander.inference.devices import choose_device
from bystander.inference.engine import Engine
from bystander.inference.features import Features
from bystander.inference.frames import Frames
from bystander.inference.runner import Runner
from bystander.loading.intake import decodable_photos, inspect_photos
from bystander.loading.made_masks import Made, with_made_masks
from bystander.models.chance import ADVICE, is_at_chance
from bystander.models.classifier import Classifier, Network
from bystander.models.decisions import (
    Answers,
    Decisions,
    looks_like_probabilities,
    match_outputs,
    probabilities_as_logits,
)
from bystander.models.sources.loaders import load_classifier
from bystander.progress import Progress
from bystander.store.folder import AuditFolder

OUTPUT_SAMPLE = 256


@dataclass(frozen=True)
class Work:
    """What a pipeline is given."""

    folder: AuditFolder
    config: Config
    device: str | None
    progress: Progress
    # Stands in for the source in audit.toml.
    network: Network | None = None
    # The address of a Ray cluster to run the model on.
    ray: str | None = None

    @property
    def model_config(self) -> ModelConfig:
        if self.config.model is None:
            raise BystanderError(
                f"{self.folder.path / FILE_NAME} has no [model]. Add yours, or run `bystander train` for a baseline."
            )
        return self.config.model


@dataclass(frozen=True)
class Bench:
    work: Work
    model_config: ModelConfig
    dataset: Dataset
    classifier: Classifier
    photos: list[Photo]
    frames: Frames
    features: Features
    # The annotation and model files, hashed as the run began.
    file_digests: dict[Path, str]
    began_ns: int
    made: Made

    @property
    def geometry(self) -> Geometry:
        return self.classifier.preprocessing.geometry

    @cached_property
    def task(self) -> Task:
        return "multilabel" if len(self.classifier.classes) == 1 else self.classifier.task or task_of(self.dataset)

    @cached_property
    def decisions(self) -> Decisions:
        dataset = self.dataset
        return match_outputs(self.classifier.classes, self.task, self.model_config, dataset.classes, dataset.objects)

    @cached_property
    def trained_on(self) -> Sequence[str] | None:
        """None where it is unknown, as it is for splits that were drawn after the model was trained."""
        stated = self.model_config.trained_on
        if stated and self.dataset.splits_were_made and not self.classifier.trained_by_bystander:
            return None
        return stated

    @cached_property
    def exposure(self) -> Exposure:
        return find_exposure(self.photos, self.trained_on)

    @cached_property
    def groups(self) -> np.ndarray:
        return group_numbers(self.photos)

    @cached_property
    def labels(self) -> np.ndarray:
        """As (photos, the classes that the model predicts)."""
        return name_matrix(self.decisions.classes, [photo.sample.labels for photo in self.photos])

    def answers(self, chosen: np.ndarray | None = None) -> Answers:
        features = self.features.of(self.originals(chosen), "Running the model", self.work.progress)
        return self.decisions.all_answers(self.logits(features))

    def require_better_than_chance(self, answers: Answers, chosen: np.ndarray | None = None) -> None:
        labels = self.labels if chosen is None else self.labels[chosen]
        # One answer for every photo is no mix-up of classes, and what changes it is still worth finding.
        varies = np.ptp(answers.probability, axis=0).max() > 0 and not answers.detected.all()
        if varies and is_at_chance(labels, answers):
            raise BystanderError(ADVICE)

    def has_label(self, name: str) -> np.ndarray:
        return np.array([name in photo.sample.labels for photo in self.photos])

    def has_object(self, name: str) -> np.ndarray:
        return np.array([name in photo.sample.objects for photo in self.photos])

    def was_searched(self, name: str) -> np.ndarray:
        """False where it is unknown whether the object is there."""
        if (searched := self.made.searched.get(name)) is None:
            return np.ones(len(self.photos), dtype=bool)
        return np.array([photo.digest in searched for photo in self.photos])

    def placed(self, name: str) -> np.ndarray:
        """The photos in which a class's region is known, if it has one at all."""
        return self.has_object(name if name in self.dataset.objects else self.made.subject or name)

    @cached_property
    def cast(self) -> Cast:
        return Cast(self.photos, self.geometry, self.made.subject)

    def originals(self, chosen: np.ndarray | None = None) -> list[Picture]:
        indices = range(len(self.photos)) if chosen is None else np.flatnonzero(chosen)
        return [Picture(self.photos[index].digest) for index in indices]

    def logits(self, features: np.ndarray) -> np.ndarray:
        if head := self.classifier.head:
            return head.logits(features)
        return probabilities_as_logits(features, self.task) if self._gives_probabilities else features

    @cached_property
    def _gives_probabilities(self) -> bool:
        if self.model_config.outputs:
            return self.model_config.outputs == "probabilities"
        return looks_like_probabilities(self.features.of(self.originals()[:OUTPUT_SAMPLE]))


def name_matrix(names: Sequence[str], present: Sequence[frozenset[str]]) -> np.ndarray:
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(present), len(names)), dtype=bool)
    for row, own in enumerate(present):
        matrix[row, [columns[name] for name in own if name in columns]] = True
    return matrix


def task_of(dataset: Dataset) -> Task:
    one_each = len(dataset.classes) > 1 and all(len(sample.labels) == 1 for sample in dataset.samples)
    return "multiclass" if one_each else "multilabel"


@contextmanager
def open_bench(work: Work, model_config: ModelConfig | None = None) -> Iterator[Bench]:
    began_ns = time.time_ns()
    model_config = model_config or work.model_config
    work.progress("Reading the annotations", 0, 0)
    dataset = read_dataset(work.config.data)
    work.progress("Loading the model", 0, 0)
    classifier = load_classifier(model_config, work.folder.path, dataset.classes, work.network)
    with assemble_bench(work, model_config, dataset, classifier, began_ns) as bench:
        yield bench


@contextmanager
def assemble_bench(
    work: Work, model_config: ModelConfig, dataset: Dataset, classifier: Classifier, began_ns: int = 0
) -> Iterator[Bench]:
    folder = work.folder
    digests = {path: file_digest(path) for path in (*dataset.files, *classifier.files)}
    runner = Runner(classifier, choose_device(work.device))
    photos = inspect_photos(dataset, work.progress)
    with (
        closing(Frames(photos, classifier.preprocessing.geometry, folder.cache_path)) as frames,
        _engine(runner, work) as engine,
    ):
        photos = decodable_photos(photos, dataset, frames, folder.thumbnails, work.progress)
        photos, made = with_made_masks(photos, folder.made)
        dataset = replace(dataset, objects=tuple(sorted({*dataset.objects, *made.searched})))
        features = Features(engine, frames, folder.features, [photo.digest for photo in photos])
        yield Bench(work, model_config, dataset, classifier, photos, frames, features, digests, began_ns, made)


def _engine(runner: Runner, work: Work) -> AbstractContextManager[Engine]:
    return cluster_engine(runner, work.ray) if work.ray else nullcontext(Engine(runner))
