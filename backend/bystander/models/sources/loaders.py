"""The table of model sources, and what is done alike for all of them."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from torch import nn

from bystander.config import IN_MEMORY, ModelConfig
from bystander.data.class_list import read_class_list
from bystander.errors import BystanderError
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Classifier, Network, Preprocessing, Request, ready
from bystander.models.head import Ending, choose_scores, find_ending, probe_batch
from bystander.models.scalings import scaled

# The module that holds load_<prefix>. Each is imported when it is asked for, since its library takes seconds.
LOADERS = {
    "timm": "sources.timm_source",
    "torchvision": "sources.torchvision_source",
    "hf": "sources.hf_source",
    "clip": "helpers.clip",
    "onnx": "sources.onnx_source",
    "python": "sources.python_source",
}
OTHER_FRAMEWORKS = (".keras", ".h5", ".hdf5", ".tflite", ".pb", ".mlmodel", ".mlpackage")
# In the metadata of weights that `train` wrote.
TRAINED_BY = {"trained_by": "bystander"}


def load_classifier(
    config: ModelConfig, folder: Path, data_classes: Sequence[str] = (), given: Network | None = None
) -> Classifier:
    """`given` stands in for the source."""
    listed = read_class_list(config.classes, data_classes) if isinstance(config.classes, Path) else config.classes
    if config.classes is not None and not listed:
        raise BystanderError("`classes` in audit.toml names no class. List them, one on each line of its file.")
    if given and config.weights:
        raise BystanderError("A model handed over in Python brings its own weights. Remove `weights` from audit.toml.")
    checkpoint = read_checkpoint(config.weights) if config.weights else None
    # With no weights of the user's, a head of another size would be a random one.
    outputs = len(listed) if listed and checkpoint else None
    network = given or load_network(config, folder, checkpoint is None, outputs, listed or data_classes)
    choices = []
    if checkpoint and config.weights:
        choices = checkpoint.load_into(network.module, config.weights, config.weights_key)
    classifier = assemble(network, config, listed or network.classes)
    named_files = tuple(path for path in (config.weights, config.classes) if isinstance(path, Path))
    metadata = checkpoint.metadata.items() if checkpoint else set()
    return replace(
        classifier,
        files=classifier.files + named_files,
        trained_by_bystander=TRAINED_BY.items() <= metadata,
        weights=config.weights or network.own_weights,
        companions=network.companions,
        choices=tuple(choices),
    )


def load_backbone(config: ModelConfig, folder: Path, classes: Sequence[str]) -> Classifier:
    """The source's pretrained layers under a head for `classes` that is yet to be fitted."""
    backbone = assemble(load_network(config, folder, True, len(classes), classes), config, classes)
    if backbone.head is None or backbone.head.bias is None:
        raise BystanderError(f"{config.source} does not end in a linear layer with a bias. Try another backbone.")
    # The fresh head is random, and must not sway anything that depends on the model's digest.
    return replace(backbone, head=replace(backbone.head, weight=backbone.head.weight * 0, bias=backbone.head.bias * 0))


def load_network(
    config: ModelConfig, folder: Path, pretrained: bool, outputs: int | None, classes: Sequence[str]
) -> Network:
    prefix, _, name = config.source.strip().partition(":")
    prefix = prefix.lower()
    if prefix == IN_MEMORY:
        raise BystanderError(
            "This audit's model lives in a Python program. Run it there, with "
            "`bystander.open(path, model=..., transform=...)`, or name a `python:` source in audit.toml."
        )
    if Path(config.source).suffix.lower() in OTHER_FRAMEWORKS:
        raise BystanderError(
            f"{config.source} is no PyTorch model. Export it to ONNX, and name that as onnx:model.onnx."
        )
    if prefix not in LOADERS or not (name or prefix == "clip"):
        raise BystanderError(
            f"Unknown model source {config.source!r}. Start it with one of "
            f"{', '.join(f'{known}:' for known in LOADERS)}, as in timm:resnet18.tv_in1k."
        )
    load = getattr(importlib.import_module(f"bystander.models.{LOADERS[prefix]}"), f"load_{prefix}")
    return load(Request(name.strip(), folder, pretrained, outputs, config.shape, tuple(classes)))


def assemble(network: Network, config: ModelConfig, classes: Sequence[str] | None) -> Classifier:
    module = ready(network.module.cpu().float())
    preprocessing, ending = _first_run(
        module, _preprocessing(network.preprocessing, config), config, len(classes or ())
    )
    outputs = ending.outputs
    if classes is None:
        raise BystanderError(
            f"{config.source} does not name its classes. List all {outputs} as `classes` in audit.toml, "
            "in the order of its outputs."
        )
    if (outputs, len(classes)) == (1, 2):
        raise BystanderError(f"{config.source} has one output. As `classes`, name only the class that it says yes to.")
    if len(classes) != outputs:
        raise BystanderError(
            f"{config.source} has {outputs} outputs, but there are {len(classes)} classes. Check `classes` "
            "and `weights` in audit.toml, or run `bystander train` to fit a head for your classes."
        )
    names = tuple(name.strip() for name in classes)
    if outputs > 1 and config.task and ending.task not in (None, config.task):
        step = "softmax" if ending.task == "multiclass" else "sigmoid"
        raise BystanderError(
            f"{config.source} ends in a {step}, so it is {ending.task}, and as {config.task} it would be shown with "
            "probabilities that it never gives. Remove `task` from audit.toml."
        )
    task = config.task or ending.task or network.task
    is_guess = network.scaling_is_guess and not (config.scaling or config.mean or config.std)
    return Classifier(
        module, preprocessing, network.identity, names, task, ending.head, network.files, scaling_is_guess=is_guess
    )


def _first_run(
    module: nn.Module, preprocessing: Preprocessing, config: ModelConfig, count: int
) -> tuple[Preprocessing, Ending]:
    """A model that cannot take three channels is given one."""

    def run(tried: Preprocessing) -> tuple[Preprocessing, Ending]:
        choose_scores(module, probe_batch(tried), count)
        return tried, find_ending(module, tried, config.head)

    try:
        return run(preprocessing)
    except BystanderError as error:
        if config.channels or preprocessing.channels == "grey":
            raise
        try:
            return run(replace(preprocessing, channels="grey"))
        except BystanderError:
            raise error from error.__cause__


def _preprocessing(own: Preprocessing, config: ModelConfig) -> Preprocessing:
    geometry, is_learnt = own.geometry, not config.source.lower().startswith(("timm:", "python:"))
    if size := config.shape:
        geometry = replace(geometry, height=size[0], width=size[1])
    if config.resize and (config.resize not in ("crop", "border") or geometry.resize != config.resize):
        geometry = replace(geometry, resize=config.resize, crop_fraction=1.0, fill=(0, 0, 0))
    geometry = replace(
        geometry,
        crop_fraction=config.crop_fraction or geometry.crop_fraction,
        interpolation=config.interpolation or geometry.interpolation,
        antialias=geometry.antialias if config.antialias is None else config.antialias,
    )
    own = scaled(own, config.scaling) if config.scaling else own
    mean = config.mean or own.mean
    if geometry.resize == "border" and geometry.fill == (0, 0, 0) and (config.resize or not is_learnt):
        # As timm does.
        geometry = replace(geometry, fill=(round(255 * mean[0]), round(255 * mean[1]), round(255 * mean[2])))
    return Preprocessing(geometry, mean, config.std or own.std, config.channels or own.channels)
