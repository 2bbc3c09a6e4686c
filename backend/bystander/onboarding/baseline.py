"""A baseline for a user who has no model: a new head on a pretrained backbone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bystander.config import ModelConfig, replace_model_table
from bystander.data.formats.readers import read_dataset
from bystander.errors import BystanderError
from bystander.files import file_digest, replacing
from bystander.loading.model import Bench, Work, assemble_bench
from bystander.loading.provenance import measure_accuracy
from bystander.models.all_layers import tune_all_layers
from bystander.models.checkpoint import Checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, Lessons, with_head
from bystander.models.linear import choose_penalty, decision_error, fit_linear
from bystander.models.sources.loaders import TRAINED_BY, load_backbone
from bystander.slices.amplify import balancing_weights

DEFAULT_BACKBONE = "timm:resnet18.tv_in1k"
PREPROCESSING_KEYS = {"size", "resize", "crop_fraction", "interpolation", "mean", "std"}


def train(
    work: Work, backbone: str | None = None, penalty: float | None = None, fine_tune: bool = False
) -> dict[str, Any]:
    work.progress("Reading the annotations", 0, 0)
    dataset = read_dataset(work.config.data)
    table = _model_table(work.config.model, backbone)
    config = ModelConfig(**table)
    work.progress("Loading the backbone", 0, 0)
    classifier = replace(load_backbone(config, work.folder.path, dataset.classes), trained_by_bystander=True)
    with assemble_bench(work, config, dataset, classifier) as bench:
        labels = bench.labels
        fitting = _training_photos(bench, labels)
        features = bench.features.of(bench.originals(), "Running the backbone", work.progress)
        inputs, targets = features[fitting], labels[fitting]
        if penalty is None:
            penalty = choose_penalty(inputs, targets, bench.task, bench.groups[fitting], decision_error, work.progress)
        work.progress("Fitting the head", 0, 0)
        fit = fit_linear(inputs, targets, bench.task, penalty)
        if bench.task == "multiclass" and _neglects_a_class(fit.logits(inputs), targets):
            fit = fit_linear(inputs, targets, bench.task, penalty, balancing_weights(targets))
        trained, logits = with_head(classifier, fit.weight, fit.bias), fit.logits(features)
        if fine_tune:
            pictures = bench.originals()
            lessons = Lessons(lambda at: bench.frames(pictures[at].photo), labels.astype(float))
            trained = tune_all_layers(bench, trained, lessons, bench.groups, fitting)
            logits = FineTuner(trained, bench.task, bench.features.runner.device).logits(
                lessons, "Scoring", work.progress
            )
        weights = _save(trained, work.folder.path)
        accuracy = measure_accuracy(bench, bench.decisions.all_answers(logits))
    table |= {"weights": weights, "task": bench.task, "classes": list(dataset.classes)}
    replace_model_table(work.folder.path, table)
    return {
        "source": config.source,
        "weights": weights,
        "penalty": penalty,
        "accuracy": accuracy,
        "objects": len(dataset.objects),
    }


def _model_table(earlier: ModelConfig | None, backbone: str | None) -> dict[str, Any]:
    """An earlier [model] lends its source and preprocessing, unless another backbone is named."""
    source = backbone or (earlier.source if earlier else DEFAULT_BACKBONE)
    # A crop would cut off objects that the labels still name, and artefacts at the edge.
    table: dict[str, Any] = {"source": source, "trained_on": ["train"], "resize": "pad"}
    if earlier:
        kept = {"task"} | (PREPROCESSING_KEYS if earlier.source == source else set())
        table |= earlier.model_dump(include=kept, exclude_none=True, mode="json")
    return table


def _training_photos(bench: Bench, labels: np.ndarray) -> np.ndarray:
    fitting = bench.exposure.fitting
    if bench.task == "multiclass":
        if (labels[fitting].sum(axis=1) > 1).any():
            raise BystanderError('Some photos have several classes. Set `task = "multilabel"` in audit.toml.')
        fitting = fitting & labels.any(axis=1)
    if fitting.sum() < 2:
        raise BystanderError("There are no photos to train on. Name a `train` split under [data] in audit.toml.")
    return fitting


def _neglects_a_class(logits: np.ndarray, targets: np.ndarray) -> bool:
    """Whether most of some class's own training photos are missed, as those of a rare and hard one are."""
    right = targets[np.arange(len(targets)), logits.argmax(axis=1)]
    return bool((2 * (right @ targets.astype(int)) < targets.sum(axis=0)).any())


def _save(trained: Classifier, folder: Path) -> str:
    """Named by content, so that no earlier weights are ever overwritten."""
    draft = folder / "model" / ".baseline.safetensors"
    with replacing(draft) as temporary:
        Checkpoint.of(trained.module, TRAINED_BY).save(temporary)
    return f"model/{draft.replace(draft.with_name(f'baseline-{file_digest(draft)[:8]}.safetensors')).name}"
