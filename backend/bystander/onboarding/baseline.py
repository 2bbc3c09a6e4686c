"""A baseline for a user who has no model: a new head on a pretrained backbone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bystander.config import ModelConfig
from bystander.errors import BystanderError
from bystander.eta import long_step, share_before
from bystander.files import file_digest, replacing
from bystander.loading.model import LoadedModel
from bystander.models.answers import answers_of
from bystander.models.checkpoint import Checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, TrainingSet, with_head
from bystander.models.linear import choose_penalty, decision_error, fit_linear
from bystander.models.sources.loaders import TRAINED_BY
from bystander.models.tuning_schedule import tune_until_plateau
from bystander.slices.amplify import balancing_weights

DEFAULT_BACKBONE = "timm:resnet18.tv_in1k"
PREPROCESSING_KEYS = {
    "size",
    "resize",
    "crop_fraction",
    "interpolation",
    "antialias",
    "channels",
    "scaling",
    "mean",
    "std",
}


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    penalty: float
    # For all the photos.
    logits: np.ndarray


def train_baseline(model: LoadedModel, penalty: float | None, fine_tune: bool) -> Trained:
    """`model` is the backbone, under a head that is yet to be fitted."""
    data, labels, task = model.data, model.labels, model.task
    fitting, pictures = _training_photos(model, labels), data.originals()
    with long_step(0.02 if fine_tune else share_before(labels.shape[1] if penalty is None else 0, even_at=70)):
        features = model.features.of(pictures, "Running the backbone", model.progress)
    stated = np.where(model.known_labels, labels, np.nan) if task == "multilabel" else labels
    inputs, targets = features[fitting], stated[fitting]
    if penalty is None:
        with long_step(0.02 if fine_tune else 0.9):
            penalty = choose_penalty(inputs, targets, task, data.groups[fitting], decision_error, model.progress)
    model.progress("Fitting the head", 0, 0)
    fit = fit_linear(inputs, targets, task, penalty)
    if task == "multiclass" and _neglects_a_class(fit.logits(inputs), targets):
        fit = fit_linear(inputs, targets, task, penalty, balancing_weights(targets))
    trained = with_head(model.classifier, fit.weight, fit.bias)
    if not fine_tune:
        return Trained(trained, penalty, fit.logits(features))
    examples = TrainingSet(lambda at: data.frames(pictures[at].photo), stated.astype(float))
    trained = tune_until_plateau(
        FineTuner(trained, task, model.device), task, examples.part(fitting), data.groups[fitting], model.progress
    )
    return Trained(trained, penalty, FineTuner(trained, task, model.device).logits(examples, "Scoring", model.progress))


def baseline_table(earlier: ModelConfig | None, backbone: str | None) -> dict[str, Any]:
    """An earlier [model] lends its source and preprocessing, unless another backbone is named."""
    source = backbone or (earlier.source if earlier else DEFAULT_BACKBONE)
    # A crop would cut off objects that the labels still name, and artefacts at the edge.
    table: dict[str, Any] = {"source": source, "trained_on": ["train"], "resize": "pad"}
    if earlier:
        kept = {"task"} | (PREPROCESSING_KEYS if earlier.source == source else set())
        table |= earlier.model_dump(include=kept, exclude_none=True, mode="json")
    return table


def _training_photos(model: LoadedModel, labels: np.ndarray) -> np.ndarray:
    fitting = model.exposure.fitting
    if model.task == "multiclass":
        if (labels[fitting].sum(axis=1) > 1).any():
            raise BystanderError('Some photos have several classes. Set `task = "multilabel"` in audit.toml.')
        fitting = fitting & labels.any(axis=1)
    if fitting.sum() < 2:
        raise BystanderError("There are no photos to train on. Name a `train` split under [data] in audit.toml.")
    return fitting


def _neglects_a_class(logits: np.ndarray, targets: np.ndarray) -> bool:
    """Whether most of some class's own training photos are missed, as those of a rare and hard one are."""
    right = targets[answers_of(logits, "multiclass").detected]
    return bool((2 * (right @ targets.astype(int)) < targets.sum(axis=0)).any())


def save_baseline(trained: Classifier, folder: Path) -> str:
    """Named by content, so that no earlier weights are ever overwritten."""
    draft = folder / "model" / ".baseline.safetensors"
    with replacing(draft) as temporary:
        Checkpoint.of(trained.module, TRAINED_BY).save(temporary)
    return f"model/{draft.replace(draft.with_name(f'baseline-{file_digest(draft)[:8]}.safetensors')).name}"
