"""Loading a model that is not the audited one."""

import copy
from dataclasses import replace
from pathlib import Path

from bystander.config import ModelConfig
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Classifier, Network
from bystander.models.sources.loaders import assemble


def with_weights(audited: Classifier, config: ModelConfig, weights: Path) -> tuple[ModelConfig, Classifier]:
    """The audited architecture and settings under another checkpoint, taken to be trained on the same splits."""
    module = copy.deepcopy(audited.module)
    read_checkpoint(weights).load_into(module, weights)
    network = Network(module, audited.preprocessing, audited.identity, task=audited.task, files=(weights,))
    other = replace(assemble(network, config, audited.classes), preprocessing=audited.preprocessing)
    return config.model_copy(update={"weights": weights}), replace(
        other, trained_by_bystander=audited.trained_by_bystander
    )
