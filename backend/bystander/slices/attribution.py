"""Grad-CAM: where in a photo a model finds its evidence for the answer that it gives."""

import copy
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import nn

from bystander.data.geometry import Frame
from bystander.models.classifier import Classifier
from bystander.models.head import scores_of
from bystander.models.inputs import normalised

CPU = torch.device("cpu")
# A transformer's class, distillation and register tokens, which stand before its patches.
MAX_PREFIX_TOKENS = 8
# From one photo's logits to the score of the answer given.
Evidence = Callable[[torch.Tensor], torch.Tensor]


def grad_cams(classifier: Classifier, frames: Sequence[Frame], evidences: Sequence[Evidence]) -> list[np.ndarray]:
    """A small uint8 map for each frame. None at all for a model that has no feature map."""
    module, outputs, logits = copy.deepcopy(classifier.module), [], []
    for layer in module.modules():
        if any(True for _ in layer.parameters()):
            layer.register_forward_hook(lambda layer, _, output: outputs.append((layer, output)))
    if classifier.head:
        module.get_submodule(classifier.head.name).register_forward_hook(lambda *call: logits.append(call[2]))
    maps = []
    for frame, evidence in zip(frames, evidences, strict=True):
        outputs.clear()
        scores = scores_of(module, normalised([frame], classifier.preprocessing, CPU).contiguous().requires_grad_())
        if not scores.requires_grad:
            return []
        score = evidence((logits.pop() if logits else scores).flatten())
        if (heat := _last_map(score, outputs, frame.shape[1] / frame.shape[0])) is None:
            return []
        maps.append((255 * heat / max(heat.max(), 1e-12)).astype(np.uint8))
    return maps


def _last_map(score: torch.Tensor, outputs: list[tuple[nn.Module, object]], aspect: float) -> np.ndarray | None:
    """Of the last layer whose places reach the answer. A transformer's class token has read them before its end."""
    for layer, output in reversed(outputs):
        as_map = partial(_as_map, is_norm=isinstance(layer, nn.LayerNorm | nn.RMSNorm), aspect=aspect)
        if isinstance(output, torch.Tensor) and output.requires_grad and (values := as_map(output)) is not None:
            (slope,) = torch.autograd.grad(score, output, retain_graph=True, materialize_grads=True)
            if (slopes := as_map(slope)) is not None and slopes.any():
                return _heat(values.detach(), slopes, of_tokens=output.dim() == 3).numpy()
    return None


def _heat(values: torch.Tensor, slopes: torch.Tensor, of_tokens: bool) -> torch.Tensor:
    if not of_tokens:
        return (values * slopes.mean(dim=(0, 1))).sum(dim=2).relu()
    # Attention reads a few tokens. A mean slope, or what all tokens share, would light up the background.
    return ((values - values.mean(dim=(0, 1))) * slopes).sum(dim=2).relu()


def _as_map(output: torch.Tensor, is_norm: bool, aspect: float) -> torch.Tensor | None:
    """As (height, width, channels). The shape of the photo tells a map from attention heads."""
    if output.dim() == 4 and len(output) == 1:
        views = [output[0].permute(1, 2, 0), *([output[0]] if is_norm else [])]
        return next((each for each in views if len(each) > 1 and abs(len(each) * aspect - each.shape[1]) <= 1), None)
    if output.dim() != 3 or not is_norm or 1 not in output.shape[:2]:
        return None
    tokens = output.flatten(0, 1)
    height = int(np.sqrt(len(tokens) / aspect) + 1e-6)
    width = round(height * aspect)
    is_grid = height > 1 and 0 <= len(tokens) - height * width <= MAX_PREFIX_TOKENS
    return tokens[-height * width :].reshape(height, width, -1) if is_grid else None
