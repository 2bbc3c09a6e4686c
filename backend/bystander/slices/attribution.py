"""Grad-CAM: where in a photo a model finds its evidence for a class."""

import copy

import numpy as np
import torch
from torch import nn

from bystander.data.geometry import Frame
from bystander.models.classifier import Classifier
from bystander.models.head import probe_batch, scores_of
from bystander.models.inputs import normalised

CPU = torch.device("cpu")


def grad_cams(classifier: Classifier, frames: list[Frame], columns: list[list[int]]) -> list[np.ndarray]:
    """A small uint8 map for each frame and its outputs. None at all for a model that has no feature map."""
    from captum.attr import LayerGradCam

    module = copy.deepcopy(classifier.module)
    layer = _last_feature_map(module, probe_batch(classifier.preprocessing))
    if layer is None:
        return []
    logits: list[torch.Tensor] = []
    if classifier.head:
        module.get_submodule(classifier.head.name).register_forward_hook(lambda *call: logits.append(call[2]))

    def evidence(batch: torch.Tensor, own: list[int]) -> torch.Tensor:
        scores = scores_of(module, batch)
        return (logits.pop().reshape_as(scores) if logits else scores)[:, own].amax(dim=1)

    maps = []
    for frame, own in zip(frames, columns, strict=True):
        batch = normalised([frame], classifier.preprocessing, CPU).contiguous().requires_grad_()
        found = LayerGradCam(evidence, layer).attribute(batch, additional_forward_args=(own,), relu_attributions=True)
        heat = found[0][0].detach().numpy()
        maps.append((255 * heat / max(heat.max(), 1e-12)).astype(np.uint8))
    return maps


def _last_feature_map(module: nn.Module, batch: torch.Tensor) -> nn.Module | None:
    """The last layer with weights that runs once and gives (images, channels, height, width)."""
    calls: list[nn.Module] = []

    def note(layer: nn.Module, _: object, output: object) -> None:
        if not isinstance(output, torch.Tensor) or output.dim() != 4:
            return
        height, width = output.shape[2:]
        # The shape of the photo tells a map from attention heads, and from channels that come last.
        if height > 1 and abs(height * batch.shape[3] / batch.shape[2] - width) <= 1:
            calls.append(layer)

    hooks = [layer.register_forward_hook(note) for layer in module.modules() if any(True for _ in layer.parameters())]
    with torch.no_grad():
        scores_of(module, batch)
    for hook in hooks:
        hook.remove()
    return next((layer for layer in reversed(calls) if calls.count(layer) == 1), None)
