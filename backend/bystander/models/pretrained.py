"""The pretrained weights that a model was fine-tuned from."""

import copy
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from bystander.config import ModelConfig, resolve_path
from bystander.errors import BystanderError
from bystander.models.checkpoint import read_checkpoint
from bystander.models.classifier import Classifier, ready
from bystander.models.sources.loaders import LOADERS, load_network
from bystander.models.weight_keys import SAVED_KEYS, Tensors, tensors_in

NAMING_WEIGHTS = ("timm", "torchvision", "hf")
# Fine-tuning leaves the typical layer's cosine near 1, and two separate trainings have about 0.
MIN_COSINE = 0.3
ADVICE = "Name them with --base, as in `--base timm:resnet18.tv_in1k`, or as a weights file."


@dataclass(frozen=True)
class Pretrained:
    # Under the model's own keys, and without its last layer.
    tensors: Tensors
    # False where the model has further layers of its own.
    is_complete: bool
    was_fine_tuned: bool

    def rewound(self, classifier: Classifier, share: float) -> Classifier:
        """Batch norm's statistics move too."""
        module = copy.deepcopy(classifier.module)
        own = module.state_dict()
        module.load_state_dict(own | {key: own[key].lerp(tensor, share) for key, tensor in self.tensors.items()})
        return replace(classifier, module=ready(module))


def find_pretrained(classifier: Classifier, config: ModelConfig, folder: Path, base: str | None) -> Pretrained | str:
    """Or a sentence on why there are none. A `base` that was named must fit."""
    if base := base or config.base:
        return _fitted(classifier, _read(base, config, folder, classifier), base)
    if config.source.partition(":")[0].strip().lower() not in NAMING_WEIGHTS or not config.weights:
        return f"The model's source does not name the pretrained weights that it was fine-tuned from. {ADVICE}"
    try:
        return _fitted(classifier, _read(config.source, config, folder, classifier), config.source)
    except BystanderError as error:
        return str(error).splitlines()[0]


def _read(base: str, config: ModelConfig, folder: Path, classifier: Classifier) -> Tensors:
    if base.partition(":")[0].strip().lower() in LOADERS:
        source = config.model_copy(update={"source": base})
        return load_network(source, folder, True, len(classifier.classes), classifier.classes).module.state_dict()
    if not (path := resolve_path(folder, base)).is_file():
        raise BystanderError(f"The pretrained weights {path} do not exist. {ADVICE}")
    renamed = getattr(classifier.module, SAVED_KEYS, {})
    return {renamed.get(key, key): tensor for key, tensor in tensors_in(read_checkpoint(path).tensors).items()}


def _fitted(classifier: Classifier, base: Tensors, name: str) -> Pretrained:
    assert classifier.head
    own = {
        key: tensor
        for key, tensor in classifier.module.state_dict().items()
        if tensor.is_floating_point() and key.rpartition(".")[0] != classifier.head.name
    }
    tensors = {key: base[theirs].float() for key, theirs in _same_keys(own, base).items()}
    layers = [key for key, tensor in own.items() if tensor.dim() > 1]
    shared = [key for key in layers if key in tensors]
    if 2 * len(shared) <= len(layers):
        raise BystanderError(f"{name} has other layers than the model, so it is not its pretrained weights. {ADVICE}")
    cosines = [torch.cosine_similarity(own[key].flatten(), tensors[key].flatten(), 0) for key in shared]
    if torch.stack(cosines).median() < MIN_COSINE:
        raise BystanderError(f"The model's weights were not fine-tuned from those of {name}. {ADVICE}")
    # A checkpoint may have been rounded to half precision.
    is_same = all(torch.allclose(own[key], tensor, rtol=2**-7, atol=1e-6) for key, tensor in tensors.items())
    return Pretrained(tensors, len(shared) == len(layers), not is_same)


def _same_keys(own: Tensors, base: Tensors) -> dict[str, str]:
    """From the model's keys to the base's. Either may have a prefix, as a wrapped backbone has."""
    endings: dict[tuple[str, torch.Size], list[str]] = {}
    for key, tensor in base.items():
        for prefix, rest in _partings(key):
            endings.setdefault((rest, tensor.shape), []).append(prefix)
    pairs = [
        ((prefix, theirs), key, theirs + rest)
        for key, tensor in own.items()
        for prefix, rest in _partings(key)
        for theirs in endings.get((rest, tensor.shape), ())
    ]
    best = [prefixes for prefixes, _ in Counter(pair[0] for pair in pairs).most_common(1)]
    return {key: theirs for prefixes, key, theirs in pairs if prefixes in best}


def _partings(key: str) -> list[tuple[str, str]]:
    """With no prefix, and with one of a name or two."""
    names = key.split(".")
    return [("".join(f"{name}." for name in names[:at]), ".".join(names[at:])) for at in range(min(len(names), 3))]
