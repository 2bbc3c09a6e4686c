"""Batched inference. No other module runs a classifier on photos, but to train it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import nn

from bystander.data.geometry import Frame
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier, Preprocessing
from bystander.models.devices import batch_size_for, half_precision_of
from bystander.models.folding import fold_batch_norm
from bystander.models.head import probe_batch, scores_of

MAX_HALF_FEATURE_ERROR = 0.05
MAX_HALF_PROBABILITY_ERROR = 0.1
# Frames, or the same as one uint8 tensor that may be on the device already.
Pixels: TypeAlias = Sequence[Frame] | torch.Tensor


def on_device(pixels: Pixels | np.ndarray, device: torch.device) -> torch.Tensor:
    """As uint8, a quarter of the bytes of the floats that they become."""
    if isinstance(pixels, torch.Tensor):
        return pixels.to(device)
    stacked = torch.from_numpy(np.stack(list(pixels)))
    return stacked.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else stacked.to(device)


def normalised(pixels: Pixels, preprocessing: Preprocessing, device: torch.device) -> torch.Tensor:
    """The model's input, channels-last."""
    batch = on_device(pixels, device).float()
    # Tiled to the length of a row, since arithmetic over an axis of three values is not vectorised.
    mean, std = (
        torch.tensor(values, device=device).repeat(batch.shape[2], 1)
        for values in (preprocessing.mean, preprocessing.std)
    )
    return batch.div_(255).sub_(mean).div_(std).permute(0, 3, 1, 2)


class Runner:
    """Gives *features*: the input of the model's head, or its outputs where it has no linear head."""

    def __init__(self, classifier: Classifier, device: torch.device) -> None:
        self.classifier = classifier
        self.device = device
        self.batch_size = batch_size_for(device)
        self.passes = 0
        has_weights = any(True for _ in classifier.module.parameters())
        self.half_precision = half_precision_of(device) if has_weights else None
        self._layout = torch.channels_last
        self._tuned: dict[torch.dtype, Callable[[torch.Tensor], torch.Tensor]] = {}

    def features(self, pixels: Pixels, precision: torch.dtype = torch.float32) -> np.ndarray:
        features = self._in_batches(pixels, precision)
        if precision != torch.float32 and not np.isfinite(features).all():
            features = self._in_batches(pixels, torch.float32)
        if np.isnan(features).any():
            raise BystanderError(
                "The model gave NaN for a picture, so its answers cannot be compared. "
                "Check the weights, and `mean` and `std` in audit.toml."
            )
        return features

    def half_precision_agrees(self, frames: Sequence[Frame]) -> bool:
        if self.half_precision is None:
            return False
        exact = self.features(frames)
        try:
            half = self._in_batches(frames, self.half_precision)
        except BystanderError:
            return False
        error = np.linalg.norm(half - exact, axis=1) <= MAX_HALF_FEATURE_ERROR * np.linalg.norm(exact, axis=1)
        if head := self.classifier.head:
            exact, half = head.logits(exact), head.logits(half)
        moved = max(np.abs(squash(half) - squash(exact)).max() for squash in (expit, partial(softmax, axis=1)))
        return bool(error.all() and moved <= MAX_HALF_PROBABILITY_ERROR)

    def _in_batches(self, pixels: Pixels, precision: torch.dtype) -> np.ndarray:
        done, parts = 0, []
        while done < len(pixels):
            batch = pixels[done : done + self.batch_size]
            try:
                parts.append(self._forward(batch, precision))
                done += len(batch)
            except torch.OutOfMemoryError as error:
                if self.batch_size == 1:
                    raise BystanderError(
                        f"{self.device} has no memory left for the model. Free some, or use --device cpu."
                    ) from error
                self.batch_size //= 2
            except BystanderError:
                if self._layout == torch.contiguous_format:
                    raise
                # A module that calls .view() on its activations cannot take channels-last.
                self._layout, self._tuned = torch.contiguous_format, {}
        self.passes += len(pixels)
        return torch.cat(parts).cpu().numpy()

    def _forward(self, pixels: Pixels, precision: torch.dtype) -> torch.Tensor:
        if precision not in self._tuned:
            self._tuned[precision] = _FeaturesOf(self._tuned_copy(precision), self.classifier)
        half = precision != torch.float32
        with torch.inference_mode(), torch.autocast(self.device.type, precision if half else None, enabled=half):
            batch = normalised(pixels, self.classifier.preprocessing, self.device)
            return self._tuned[precision](batch.contiguous(memory_format=self._layout))

    def _tuned_copy(self, precision: torch.dtype) -> nn.Module:
        module = fold_batch_norm(self.classifier.module, probe_batch(self.classifier.preprocessing)).to(self.device)
        for layer in module.modules():
            # Autocast would otherwise convert these weights again for every batch.
            if type(layer) in (nn.Conv2d, nn.Linear):
                layer.to(precision)
        for parameter in module.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=self._layout)
        return module


class _FeaturesOf:
    def __init__(self, module: nn.Module, classifier: Classifier) -> None:
        self._module = module
        self._captured: torch.Tensor | None = None
        if classifier.head:
            module.get_submodule(classifier.head.name).register_forward_pre_hook(self._capture)

    def _capture(self, _: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        self._captured = inputs[0]

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        scores = scores_of(self._module, batch)
        return (scores if self._captured is None else self._captured).reshape(len(batch), -1).float()
