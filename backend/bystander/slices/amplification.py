"""The deliberately biased model, trained on the audit's training photos."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from bystander.errors import BystanderError
from bystander.loading.model import Bench
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import FineTuner, Lessons, with_head
from bystander.slices.amplify import MOMENTUM, amplify_head, balancing_weights, probabilities, sweep
from bystander.slices.embedding import Embedder

ALL_LAYERS_RATE = 1e-5


@dataclass(frozen=True)
class Amplification:
    # For the photos that were asked for, as (photos, classes).
    probabilities: np.ndarray
    # What differs from the audited model, by key. Empty where it stands on CLIP.
    tensors: dict[str, torch.Tensor]
    decay: float
    sigma: float


def amplify(bench: Bench, embedder: Embedder, wanted: np.ndarray, epochs: int | None) -> Amplification:
    """With `epochs`, all layers are trained for that long; without, a head on frozen features."""
    training = bench.exposure.fitting if bench.exposure.fitting.any() else bench.exposure.slicing
    if bench.task == "multiclass":
        training = training & bench.labels.any(axis=1)
    if not bench.labels[training].any():
        raise BystanderError("No training photo has one of the model's classes. Check the splits in audit.toml.")
    if epochs:
        return _all_layers(bench, training, wanted, epochs)
    head, progress = bench.classifier.head, bench.work.progress
    fitted, asked = (
        bench.features.of(bench.originals(chosen), "Running the model", progress) if head else embedder.photos(chosen)
        for chosen in (training, wanted)
    )
    found = amplify_head(fitted, bench.labels[training], bench.task, progress)
    tensors = {f"{head.name}.{key}": torch.tensor(value) for key, value in vars(found.model).items()} if head else {}
    return Amplification(probabilities(found.model.logits(asked), bench.task), tensors, found.decay, found.sigma)


def _all_layers(bench: Bench, training: np.ndarray, wanted: np.ndarray, epochs: int) -> Amplification:
    head, progress, device = bench.classifier.head, bench.work.progress, bench.features.runner.device
    if head is None:
        raise BystanderError("Training all layers needs a model that ends in a linear layer. Leave out --all-layers.")
    blank = np.zeros((bench.labels.shape[1], head.weight.shape[1]), dtype=np.float32)
    start = with_head(bench.classifier, blank, blank[:, 0])

    def lessons_of(chosen: np.ndarray) -> Lessons:
        pictures, labels = bench.originals(chosen), bench.labels[chosen]
        return Lessons(lambda at: bench.frames(pictures[at].photo), labels.astype(float), balancing_weights(labels))

    def checkpoints(decay: float) -> Iterator[tuple[Classifier, np.ndarray]]:
        tuner, lessons = FineTuner(start, bench.task, device), lessons_of(training)
        optimiser = torch.optim.SGD(tuner.module.parameters(), ALL_LAYERS_RATE, MOMENTUM, weight_decay=decay)
        for epoch in range(1, epochs + 1):
            stage = f"Amplifying with decay {decay}, epoch {epoch}"
            tuner.train_epoch(lessons, optimiser, stage, progress)
            yield tuner.snapshot(), tuner.logits(lessons, f"{stage}: checking", progress)

    found = sweep(checkpoints, bench.labels[training], bench.task)
    logits = FineTuner(found.model, bench.task, device).logits(
        lessons_of(wanted), "Running the amplified model", progress
    )
    return Amplification(probabilities(logits, bench.task), found.model.module.state_dict(), found.decay, found.sigma)
