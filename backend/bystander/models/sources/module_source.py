"""An nn.Module that a Python program hands over, with its transform."""

import copy
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import nn

from bystander.config import ModelConfig
from bystander.errors import BystanderError
from bystander.files import digest_of, write_new
from bystander.models.classifier import Network
from bystander.models.head import outputs_of, probe_batch
from bystander.models.sources.python_source import plain_settings
from bystander.models.transforms import preprocessing_of


class Scripted(nn.Module):
    """TorchScript takes no hooks, so no layer of it can be watched. It is audited whole."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, images: torch.Tensor) -> Any:
        return self.module(images)


def network_of(module: Any, transform: Callable | None, config: ModelConfig | None = None) -> Network:
    if not isinstance(module, nn.Module) or transform is None:
        raise BystanderError(
            "Give `model` as an nn.Module, with `transform`: its function from a PIL image to a tensor."
        )
    preprocessing = preprocessing_of(transform, config.shape if config else None)
    with torch.no_grad():
        # A copy, so that the user's own stays on its device and in its mode.
        own = copy.deepcopy(_unwrapped(module))
        own = (Scripted(own) if isinstance(own, torch.jit.ScriptModule) else own).cpu().float().eval()
        # There is no file to hash, so a change to its code is told by what it answers.
        answers = next(iter(outputs_of(own, probe_batch(preprocessing)).values())).round(decimals=3).tolist()
    return Network(own, preprocessing, digest_of(plain_settings(own), answers))


def saved_weights(module: Any, folder: Path) -> Path:
    if not isinstance(module, nn.Module):
        raise BystanderError(f"Give the path of a checkpoint, or an nn.Module, and not a {type(module).__name__}.")
    content = save({key: tensor.cpu().contiguous().clone() for key, tensor in _unwrapped(module).state_dict().items()})
    return write_new(folder / f"module-{hashlib.sha256(content).hexdigest()[:12]}.safetensors", content, overwrite=True)


def _unwrapped(module: Any) -> nn.Module:
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(module.module)
    return getattr(module, "_orig_mod", module)
