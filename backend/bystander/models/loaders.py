"""The table of model sources, and what is done alike for all of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bystander.config import ModelConfig
from bystander.errors import BystanderError
from bystander.files import read_lines
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Classifier, Network, Preprocessing, Request
from bystander.models.head import find_head
from bystander.models.python_source import load_python
from bystander.models.timm_source import load_timm

LOADERS: dict[str, Callable[[Request], Network]] = {
    "timm": load_timm,
    "python": load_python,
}
# In the metadata of weights that `train` wrote.
TRAINED_BY = {"trained_by": "bystander"}


def load_classifier(config: ModelConfig, folder: Path) -> Classifier:
    listed = read_lines(config.classes) if isinstance(config.classes, Path) else config.classes
    checkpoint = read_checkpoint(config.weights) if config.weights else None
    # With no weights of the user's, a head of another size would be a random one.
    outputs = len(listed) if listed and checkpoint else None
    network = _load_network(config, folder, pretrained=checkpoint is None, outputs=outputs)
    if checkpoint and config.weights:
        checkpoint.load_into(network.module, config.weights)
    classifier = _assemble(network, config, listed or network.classes)
    named_files = tuple(path for path in (config.weights, config.classes) if isinstance(path, Path))
    return replace(
        classifier,
        files=classifier.files + named_files,
        trained_by_bystander=checkpoint is not None and TRAINED_BY.items() <= checkpoint.metadata.items(),
    )


def load_backbone(config: ModelConfig, folder: Path, classes: Sequence[str]) -> Classifier:
    """The source's pretrained layers under a head for `classes` that is yet to be fitted."""
    backbone = _assemble(_load_network(config, folder, pretrained=True, outputs=len(classes)), config, classes)
    if backbone.head is None or backbone.head.bias is None:
        raise BystanderError(f"{config.source} does not end in a linear layer with a bias. Try another backbone.")
    # The fresh head is random, and must not sway anything that depends on the model's digest.
    return replace(backbone, head=replace(backbone.head, weight=backbone.head.weight * 0, bias=backbone.head.bias * 0))


def _load_network(config: ModelConfig, folder: Path, pretrained: bool, outputs: int | None) -> Network:
    prefix, _, name = config.source.strip().partition(":")
    if prefix.lower() not in LOADERS or not name:
        raise BystanderError(
            f"Unknown model source {config.source!r}. Start it with one of "
            f"{', '.join(f'{known}:' for known in LOADERS)}, as in timm:resnet18.tv_in1k."
        )
    return LOADERS[prefix.lower()](Request(name.strip(), folder, pretrained, outputs, _size(config)))


def _assemble(network: Network, config: ModelConfig, classes: Sequence[str] | None) -> Classifier:
    module = network.module.cpu().float().eval().requires_grad_(False)
    preprocessing = _preprocessing(network.preprocessing, config)
    head, outputs = find_head(module, preprocessing)
    if classes is None:
        raise BystanderError(
            f"{config.source} does not name its classes. List all {outputs} as `classes` in audit.toml, "
            "in the order of its outputs."
        )
    if len(classes) != outputs:
        raise BystanderError(
            f"{config.source} has {outputs} outputs, but there are {len(classes)} classes. Check `classes` "
            "and `weights` in audit.toml, or run `bystander train` to fit a head for your classes."
        )
    names = tuple(name.strip() for name in classes)
    task = config.task or network.task
    return Classifier(module, preprocessing, network.identity, names, task, head, network.files)


def _size(config: ModelConfig) -> tuple[int, int] | None:
    return (config.size, config.size) if isinstance(config.size, int) else config.size


def _preprocessing(own: Preprocessing, config: ModelConfig) -> Preprocessing:
    geometry = own.geometry
    if size := _size(config):
        geometry = replace(geometry, height=size[0], width=size[1])
    if config.resize and (config.resize != "crop" or geometry.resize != "crop"):
        geometry = replace(geometry, resize=config.resize, crop_fraction=1.0)
    geometry = replace(
        geometry,
        crop_fraction=config.crop_fraction or geometry.crop_fraction,
        interpolation=config.interpolation or geometry.interpolation,
    )
    return Preprocessing(geometry, config.mean or own.mean, config.std or own.std)
