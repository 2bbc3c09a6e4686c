"""Folding batch norm into the convolution before it, which saves a pass over every activation."""

import copy
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from bystander.models.head import scores_of


@torch.no_grad()
def fold_batch_norm(module: nn.Module, batch: torch.Tensor) -> nn.Module:
    """A copy that gives the same scores. The module itself is left as it is."""
    twin = copy.deepcopy(module)
    if not any(type(layer) is nn.BatchNorm2d for layer in module.modules()):
        return twin
    pairs, expected = _watch(module, batch)
    for convolution, norm in pairs:
        layers: Any = twin.get_submodule(convolution), twin.get_submodule(norm)
        twin.set_submodule(convolution, fuse_conv_bn_eval(*layers))
        twin.set_submodule(norm, nn.Identity())
    # Watching cannot see a second use of a convolution's output, such as a skip connection.
    same = torch.linalg.vector_norm(scores_of(twin, batch) - expected) <= 1e-3 * torch.linalg.vector_norm(expected)
    return twin.requires_grad_(False) if same else copy.deepcopy(module)


def _watch(module: nn.Module, batch: torch.Tensor) -> tuple[list[tuple[str, str]], torch.Tensor]:
    calls: list[tuple[str, nn.Module, torch.Tensor, torch.Tensor, torch.Tensor]] = []

    def recorder(name: str) -> Callable[..., None]:
        return lambda layer, inputs, output: calls.append((name, layer, inputs[0], output, output.sum()))

    layers = {name: layer for name, layer in module.named_modules() if type(layer) in (nn.Conv2d, nn.BatchNorm2d)}
    hooks = [layer.register_forward_hook(recorder(name)) for name, layer in layers.items()]
    try:
        scores = scores_of(module, batch)
    finally:
        for hook in hooks:
            hook.remove()
    times = Counter(name for name, *_ in calls)
    # A changed sum shows a step in place between the two, such as a ReLU.
    made_by = {
        id(output): name
        for name, layer, _, output, total in calls
        if type(layer) is nn.Conv2d and times[name] == 1 and output.sum() == total
    }
    pairs = [
        (made_by[id(given)], name)
        for name, layer, given, *_ in calls
        if type(layer) is nn.BatchNorm2d and layer.track_running_stats and times[name] == 1 and id(given) in made_by
    ]
    return pairs, scores
