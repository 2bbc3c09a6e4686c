"""Batched inference. No other module runs a model on photos."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit

from bystander.data.geometry import Frame
from bystander.errors import BystanderError
from bystander.models.classifier import Classifier
from bystander.models.devices import batch_size_for, half_precision_of
from bystander.models.head import scores_of

MAX_HALF_FEATURE_ERROR = 0.05
MAX_HALF_PROBABILITY_ERROR = 0.1


class Runner:
    """Gives *features*: the input of the model's head, or its outputs where it has no linear head."""

    def __init__(self, classifier: Classifier, device: torch.device) -> None:
        self.classifier = classifier
        self.device = device
        self.batch_size = batch_size_for(device)
        self.passes = 0
        self._module = classifier.module.to(device)
        has_weights = any(True for _ in self._module.parameters())
        self.half_precision = half_precision_of(device) if has_weights else None
        self._mean, self._std = (
            torch.tensor(values, device=device).view(1, 3, 1, 1)
            for values in (classifier.preprocessing.mean, classifier.preprocessing.std)
        )
        self._set_layout(torch.channels_last)

    def features(self, frames: Sequence[Frame], precision: torch.dtype = torch.float32) -> np.ndarray:
        features = self._in_batches(frames, precision)
        if precision != torch.float32 and not np.isfinite(features).all():
            features = self._in_batches(frames, torch.float32)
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
        return bool(error.all() and np.abs(expit(half) - expit(exact)).max() <= MAX_HALF_PROBABILITY_ERROR)

    def _in_batches(self, frames: Sequence[Frame], precision: torch.dtype) -> np.ndarray:
        done, parts = 0, []
        while done < len(frames):
            batch = frames[done : done + self.batch_size]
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
                self._set_layout(torch.contiguous_format)
        self.passes += len(frames)
        return np.concatenate(parts)

    def _set_layout(self, layout: torch.memory_format) -> None:
        self._layout = layout
        for parameter in self._module.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=layout)

    @torch.inference_mode()
    def _forward(self, frames: Sequence[Frame], precision: torch.dtype) -> np.ndarray:
        pixels = torch.from_numpy(np.stack(frames)).to(self.device).permute(0, 3, 1, 2)
        batch = pixels.float().div_(255).sub_(self._mean).div_(self._std).contiguous(memory_format=self._layout)
        captured: list[torch.Tensor] = []
        head = self.classifier.head
        layer = self._module.get_submodule(head.name) if head else None
        hook = layer and layer.register_forward_pre_hook(lambda _, inputs: captured.append(inputs[0]))
        half = precision != torch.float32
        try:
            with torch.autocast(self.device.type, precision if half else None, enabled=half):
                scores = scores_of(self._module, batch)
        finally:
            if hook:
                hook.remove()
        return (captured[0] if head else scores).reshape(len(frames), -1).float().cpu().numpy()
