"""The deliberately biased model, trained on the audit's training photos."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, TrainingSet, with_head
from bystander.slices.amplify import (
    MOMENTUM,
    amplify_head,
    balancing_weights,
    cross_validated_logits,
    probabilities,
    sweep,
)
from bystander.slices.embedding import Embedder

ALL_LAYERS_RATE = 1e-5


@dataclass(frozen=True)
class Amplification:
    # For the photos that were asked for, as (photos, classes). A head's are cross-validated on its training photos.
    probabilities: np.ndarray
    # What differs from the audited model, by key. Empty where it stands on CLIP.
    tensors: dict[str, torch.Tensor]
    decay: float
    sigma: float


def amplify(model: LoadedModel, embedder: Embedder, wanted: np.ndarray, epochs: int | None) -> Amplification:
    """With `epochs`, all layers are trained for that long; without, a head on frozen features."""
    exposure = model.sliced
    training = exposure.fitting if exposure.fitting.any() else exposure.slicing
    if model.task == "multiclass":
        training = training & model.labels.any(axis=1)
    if not model.labels[training].any():
        raise BystanderError("No training photo has one of the model's classes. Check the splits in audit.toml.")
    if epochs:
        return _all_layers(model, training, wanted, epochs)
    head, progress, labels, known = model.classifier.head, model.progress, model.labels, model.known_labels
    chosen = training | wanted
    features = (
        model.features.of(model.data.originals(chosen), "Running the model", progress)
        if head
        else embedder.photos(chosen)
    )
    fitted = features[training[chosen]]
    found = amplify_head(fitted, labels[training], model.task, progress, known=known[training])
    logits = found.model.logits(features)
    progress("Cross-validating the amplified model", 0, 0)
    logits[training[chosen]] = cross_validated_logits(
        fitted, labels[training], known[training], model.data.groups[training], model.task, found.decay
    )
    tensors = {f"{head.name}.{key}": torch.tensor(value) for key, value in vars(found.model).items()} if head else {}
    return Amplification(probabilities(logits[wanted[chosen]], model.task), tensors, found.decay, found.sigma)


def _all_layers(model: LoadedModel, training: np.ndarray, wanted: np.ndarray, epochs: int) -> Amplification:
    head, progress, device = model.classifier.head, model.progress, model.device
    if head is None:
        raise BystanderError("Training all layers needs a model that ends in a linear layer. Leave out --all-layers.")
    blank = np.zeros((model.labels.shape[1], head.weight.shape[1]), dtype=np.float32)
    start = with_head(model.classifier, blank, blank[:, 0])

    def examples_of(chosen: np.ndarray) -> TrainingSet:
        pictures, labels = model.data.originals(chosen), model.labels[chosen]
        targets = np.where(model.known_labels[chosen], labels, np.nan)
        return TrainingSet(lambda at: model.data.frames(pictures[at].photo), targets, balancing_weights(labels))

    def checkpoints(decay: float) -> Iterator[tuple[Classifier, np.ndarray]]:
        tuner, examples = FineTuner(start, model.task, device), examples_of(training)
        optimiser = torch.optim.SGD(tuner.module.parameters(), ALL_LAYERS_RATE, MOMENTUM, weight_decay=decay)
        for epoch in range(1, epochs + 1):
            stage = f"Amplifying with decay {decay}, epoch {epoch}"
            tuner.train_epoch(examples, optimiser, stage, progress)
            yield tuner.snapshot(), tuner.logits(examples, f"{stage}: checking", progress)

    found = sweep(checkpoints, model.labels[training], model.task, known=model.known_labels[training])
    logits = FineTuner(found.model, model.task, device).logits(
        examples_of(wanted), "Running the amplified model", progress
    )
    return Amplification(probabilities(logits, model.task), found.model.module.state_dict(), found.decay, found.sigma)
