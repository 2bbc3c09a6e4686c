"""Loading a model that is not the audited one, on the audited one's data."""

import copy
from dataclasses import replace
from pathlib import Path

from bystander.config import load_config
from bystander.errors import BystanderError
from bystander.loading.framing import is_guessed, with_best_framing
from bystander.loading.model import LoadedModel
from bystander.loading.scaling import with_best_scaling
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Network
from bystander.models.sources.loaders import assemble, load_classifier


def with_weights(model: LoadedModel, weights: Path) -> LoadedModel:
    """The audited architecture and settings under another checkpoint, taken to be trained on the same splits."""
    audited, module = model.classifier, copy.deepcopy(model.classifier.module)
    checkpoint, key = read_checkpoint(weights), model.config.weights_key
    checkpoint.load_into(module, weights, key if checkpoint.offers(module, key) else None)
    network = Network(module, audited.preprocessing, audited.identity, task=audited.task, files=(weights,))
    classifier = replace(
        assemble(network, model.config, audited.classes),
        preprocessing=audited.preprocessing,
        trained_by_bystander=audited.trained_by_bystander,
    )
    return model.with_classifier(classifier, model.config.model_copy(update={"weights": weights}))


def model_of_audit(model: LoadedModel, folder: Path) -> LoadedModel:
    if (config := load_config(folder).model) is None:
        raise BystanderError(f"The audit {folder} has no [model] to compare with.")
    other = model.with_classifier(load_classifier(config, folder, model.data.dataset.classes), config)
    if is_guessed(config, other.classifier):
        return other.with_classifier(with_best_framing(other))
    return other.with_classifier(with_best_scaling(other)) if other.classifier.scaling_is_guess else other
