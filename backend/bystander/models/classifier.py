"""The one shape that every model source is loaded into."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bystander.config import Channels, Task
from bystander.data.geometry import Geometry
from bystander.files import digest_of, stable_repr

Rgb = tuple[float, float, float]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def for_each_channel(values: Sequence[float]) -> Rgb:
    """From one value or three."""
    red, green, blue = (*values, *values, *values)[:3]
    return red, green, blue


def ready(module: nn.Module) -> nn.Module:
    """For inference. A visit to training mode empties what a layer has cached of its weights, as LeViT's do."""
    module.train()
    module.eval()
    return module.requires_grad_(False)


@dataclass(frozen=True)
class Preprocessing:
    geometry: Geometry
    # In the model's order of channels.
    mean: Rgb = IMAGENET_MEAN
    std: Rgb = IMAGENET_STD
    channels: Channels = field(default="rgb", repr=False)

    def __repr__(self) -> str:
        return stable_repr(self)

    @property
    def mean_and_std(self) -> tuple[Sequence[float], Sequence[float]]:
        """A value for each channel that the model takes. For one, timm too averages the three."""
        return ([sum(self.mean) / 3], [sum(self.std) / 3]) if self.channels == "grey" else (self.mean, self.std)


@dataclass(frozen=True)
class Request:
    """What a loader is asked for."""

    # The source after its prefix.
    name: str
    # Relative paths start here.
    folder: Path
    # False where the user's weights will replace the source's own.
    pretrained: bool
    # The number of outputs, or None for the source's own head.
    outputs: int | None
    # (height, width), where the user set one.
    size: tuple[int, int] | None
    # The user's classes, or else the data's, for a model that is built from their names.
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Network:
    """What a loader gives: a module from normalised images to class scores, and what travels with it."""

    module: nn.Module
    preprocessing: Preprocessing
    # Stands for all that shapes the outputs and is not in the state dict.
    identity: str
    classes: tuple[str, ...] | None = None
    task: Task | None = None
    files: tuple[Path, ...] = ()
    # For a model that lives in a folder: its weights, and the files that an export needs beside them.
    own_weights: Path | None = None
    companions: tuple[Path, ...] = ()
    # True where nothing says how the photos' levels are to be scaled.
    scaling_is_guess: bool = False


@dataclass(frozen=True)
class Head:
    """The final linear layer."""

    name: str
    weight: np.ndarray
    bias: np.ndarray | None

    @classmethod
    def of(cls, module: nn.Module, name: str) -> "Head":
        layer = {key: tensor.numpy().copy() for key, tensor in module.get_submodule(name).state_dict().items()}
        return cls(name, layer["weight"], layer.get("bias"))

    def logits(self, features: np.ndarray) -> np.ndarray:
        products = features @ self.weight.T
        return products if self.bias is None else products + self.bias


@dataclass(frozen=True)
class Classifier:
    module: nn.Module
    preprocessing: Preprocessing
    identity: str
    classes: tuple[str, ...]
    # None where neither the user nor the source says.
    task: Task | None
    head: Head | None
    files: tuple[Path, ...]
    trained_by_bystander: bool = False
    weights: Path | None = None
    companions: tuple[Path, ...] = ()
    scaling_is_guess: bool = False
    # Sentences for the preflight: how the model was read, where there was a choice.
    choices: tuple[str, ...] = ()

    @cached_property
    def features_digest(self) -> str:
        """Covers all but the head, so that a retrained head reuses the cached features."""
        digest = hashlib.sha256(repr((self.identity, self.preprocessing)).encode())
        digest.update(repr(self.head and self.head.name).encode())
        for key, tensor in (*self.module.named_parameters(), *self.module.named_buffers()):
            if self.head is None or key.rpartition(".")[0] != self.head.name:
                digest.update(f"{key}{tuple(tensor.shape)}".encode())
                digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()

    @cached_property
    def digest(self) -> str:
        head = [] if self.head is None else [self.head.weight, self.head.bias]
        return digest_of(self.features_digest, [part.tobytes() for part in head if part is not None])
