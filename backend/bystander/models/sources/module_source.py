"""An nn.Module that a Python program hands over, with its transform."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from bystander.errors import BystanderError
from bystander.files import digest_of
from bystander.models.classifier import Network
from bystander.models.head import probe_batch, scores_of
from bystander.models.sources.python_source import plain_settings
from bystander.models.transforms import preprocessing_of


def network_of(module: Any, transform: Callable | None) -> Network:
    if not isinstance(module, nn.Module) or transform is None:
        raise BystanderError(
            "Give `model` as an nn.Module, with `transform`: its function from a PIL image to a tensor."
        )
    unwrapped = module.module if isinstance(module, nn.DataParallel) else getattr(module, "_orig_mod", module)
    # A copy, so that the user's own stays on its device and in its mode.
    own, preprocessing = copy.deepcopy(unwrapped).cpu().float().eval(), preprocessing_of(transform)
    with torch.no_grad():
        # There is no file to hash, so a change to its code is told by what it answers.
        answers = scores_of(own, probe_batch(preprocessing)).round(decimals=3).tolist()
    return Network(own, preprocessing, digest_of(plain_settings(own), answers))
