"""Batched inference. No other module runs a classifier on photos, but to train it."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import nn

from bystander.data.geometry import Frame
from bystander.errors import BystanderError
from bystander.inference.devices import batch_size_for, half_precision_of, lanes_for
from bystander.inference.folding import fold_batch_norm
from bystander.models.classifier import Classifier
from bystander.models.head import probe_batch, scores_of
from bystander.models.inputs import Pixels, normalised
from bystander.models.memory import halved, one_kind_of_error

MAX_HALF_FEATURE_ERROR = 0.05
MAX_HALF_PROBABILITY_ERROR = 0.1


class Runner:
    """Gives *features*: the input of the model's head, or its outputs where it has no linear head."""

    def __init__(self, classifier: Classifier, device: torch.device) -> None:
        self.classifier = classifier
        self.device = device
        self.batch_size = batch_size_for(device)
        has_weights = any(True for _ in classifier.module.parameters())
        self.half_precision = half_precision_of(device) if has_weights else None
        self.compiles = False
        self._layout = torch.channels_last
        # A copy of the module serves one thread at a time, since it may keep state as it runs.
        self._turns = threading.Semaphore(lanes_for(device) if device.type == "cpu" and has_weights else 1)
        self._idle: dict[tuple, list[_FeaturesOf]] = {}
        self._tuning = threading.Lock()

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
            batch, layout = pixels[done : done + self.batch_size], self._layout
            try:
                with one_kind_of_error():
                    parts.append(self._forward(batch, precision, layout))
                done += len(batch)
            except torch.OutOfMemoryError as error:
                # By this batch's own size, since another lane may have halved it already.
                self.batch_size = min(self.batch_size, halved(len(batch), self.device, error))
            except BystanderError:
                if layout == torch.contiguous_format:
                    raise
                # A module that calls .view() on its activations cannot take channels-last.
                self._layout = torch.contiguous_format
        return torch.cat(parts).cpu().numpy()

    def _forward(self, pixels: Pixels, precision: torch.dtype, layout: torch.memory_format) -> torch.Tensor:
        half = precision != torch.float32
        with self._turns:
            with self._tuning:
                idle = self._idle.setdefault((precision, layout), [])
                run = idle.pop() if idle else _FeaturesOf(self._tuned_copy(precision, layout), self.classifier)
            with torch.inference_mode(), torch.autocast(self.device.type, precision if half else None, enabled=half):
                batch = normalised(pixels, self.classifier.preprocessing, self.device).contiguous(memory_format=layout)
                if self.compiles and len(batch) == self.batch_size and not run.tried_compiling:
                    with self._tuning:
                        run.compile_if_equal(batch)
                try:
                    return run(batch)
                finally:
                    idle.append(run)

    def _tuned_copy(self, precision: torch.dtype, layout: torch.memory_format) -> nn.Module:
        module = fold_batch_norm(self.classifier.module, probe_batch(self.classifier.preprocessing)).to(self.device)
        for layer in module.modules():
            # Autocast would otherwise convert these weights again for every batch.
            if type(layer) in (nn.Conv2d, nn.Linear):
                layer.to(precision)
        for parameter in module.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=layout)
        return module


class _FeaturesOf:
    def __init__(self, module: nn.Module, classifier: Classifier) -> None:
        self._module = module
        self._captured: torch.Tensor | None = None
        self._compiled: dict[torch.Size, Callable[[torch.Tensor], torch.Tensor]] = {}
        self.tried_compiling = False
        if classifier.head:
            module.get_submodule(classifier.head.name).register_forward_pre_hook(self._capture)

    def _capture(self, _: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        self._captured = inputs[0]

    def _eager(self, batch: torch.Tensor) -> torch.Tensor:
        scores = scores_of(self._module, batch)
        return (scores if self._captured is None else self._captured).reshape(len(batch), -1).float()

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        return self._compiled.get(batch.shape, self._eager)(batch)

    def compile_if_equal(self, batch: torch.Tensor) -> None:
        """For batches of this shape alone, and only where the answers stay the same."""
        self.tried_compiling = True
        compiled, exact = torch.compile(self._eager, dynamic=False), self._eager(batch)
        try:
            agrees = ((compiled(batch) - exact).norm(dim=1) <= MAX_HALF_FEATURE_ERROR * exact.norm(dim=1)).all()
        # Compiling needs a C++ compiler or Triton, and fails in many ways. The eager module serves as well.
        except Exception:  # noqa: BLE001
            return
        if agrees:
            self._compiled[batch.shape] = compiled
