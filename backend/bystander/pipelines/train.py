"""A baseline for a user who has no model: a new head on a pretrained backbone."""

from typing import Any

import numpy as np
import torch

from bystander.config import ModelConfig, replace_model_table
from bystander.data.readers import read_dataset
from bystander.errors import BystanderError
from bystander.files import file_digest, replacing
from bystander.models.checkpoint import Checkpoint
from bystander.models.linear import LinearFit, choose_penalty, decision_error, fit_linear
from bystander.models.loaders import TRAINED_BY, load_backbone
from bystander.pipelines.bench import Bench, Work, assemble_bench
from bystander.pipelines.provenance import label_matrix, measure_accuracy

DEFAULT_BACKBONE = "timm:resnet18.tv_in1k"
PREPROCESSING_KEYS = {"size", "resize", "crop_fraction", "interpolation", "mean", "std"}


def train(work: Work, backbone: str | None = None, penalty: float | None = None) -> dict[str, Any]:
    work.progress("Reading the annotations", 0, 0)
    dataset = read_dataset(work.config.data)
    table = _model_table(work.config.model, backbone, has_objects=bool(dataset.objects))
    config = ModelConfig(**table)
    work.progress("Loading the backbone", 0, 0)
    classifier = load_backbone(config, work.folder.path, dataset.classes)
    with assemble_bench(work, config, dataset, classifier) as bench:
        labels = label_matrix(dataset.classes, [photo.sample.labels for photo in bench.photos])
        fitting = _training_photos(bench, labels)
        features = bench.features.of(bench.originals(), "Running the backbone", work.progress)
        inputs, targets = features[fitting], labels[fitting]
        if penalty is None:
            penalty = choose_penalty(inputs, targets, bench.task, bench.groups[fitting], decision_error, work.progress)
        work.progress("Fitting the head", 0, 0)
        fit = fit_linear(inputs, targets, bench.task, penalty)
        weights = _save(bench, fit)
        accuracy = measure_accuracy(bench, labels, bench.decisions.all_answers(fit.logits(features)))
    table |= {"weights": weights, "task": bench.task, "classes": list(dataset.classes)}
    replace_model_table(work.folder.path, table)
    return {"source": config.source, "weights": weights, "penalty": penalty, "accuracy": accuracy}


def _model_table(earlier: ModelConfig | None, backbone: str | None, has_objects: bool) -> dict[str, Any]:
    """An earlier [model] lends its source and preprocessing, unless another backbone is named."""
    source = backbone or (earlier.source if earlier else DEFAULT_BACKBONE)
    table: dict[str, Any] = {"source": source, "trained_on": ["train"]}
    if has_objects:
        # A crop would cut off objects that the labels still name.
        table["resize"] = "pad"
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


def _save(bench: Bench, fit: LinearFit) -> str:
    """Named by content, so that no earlier weights are ever overwritten."""
    assert bench.classifier.head
    layer = bench.classifier.module.get_submodule(bench.classifier.head.name)
    layer.load_state_dict({"weight": torch.from_numpy(fit.weight), "bias": torch.from_numpy(fit.bias)})
    draft = bench.work.folder.path / "model" / ".baseline.safetensors"
    with replacing(draft) as temporary:
        Checkpoint.of(bench.classifier.module, TRAINED_BY).save(temporary)
    return f"model/{draft.replace(draft.with_name(f'baseline-{file_digest(draft)[:8]}.safetensors')).name}"
