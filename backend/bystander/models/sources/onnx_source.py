"""`onnx:` models. They can be audited, but have no layer to retrain."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from bystander.config import resolve_path
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import digest_of, file_digest
from bystander.models.classifier import Network, Preprocessing, Request

INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


class OnnxModule(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._session = path, _session(path)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in INPUT_TYPES:
            raise BystanderError(f"{path} must take one input: a batch of RGB images as floats. Export it so.")
        self._input = inputs[0]
        batch, *shape = (side if isinstance(side, int) and side > 0 else None for side in self._input.shape)
        self._batch, self._channels_last = batch, shape[0] != 3 and shape[2] == 3
        self.height, self.width = shape[:2] if self._channels_last else shape[1:]

    def __reduce__(self) -> tuple:
        return OnnxModule, (self._path,)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        arranged = images.permute(0, 2, 3, 1) if self._channels_last else images
        pixels = arranged.cpu().numpy().astype(INPUT_TYPES[self._input.type])
        size, scores = self._batch or len(pixels), []
        for start in range(0, len(pixels), size):
            # A graph with a fixed batch size gets its last batch filled up with repeats.
            batch = np.resize(pixels[start : start + size], (size, *pixels.shape[1:]))
            scores.append(self._session.run(None, {self._input.name: batch})[0].reshape(size, -1))
        return torch.from_numpy(np.concatenate(scores)[: len(pixels)]).float()


def _session(path: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise BystanderError("ONNX models need onnxruntime. Install Bystander with its `onnx` extra.") from error
    onnxruntime.disable_telemetry_events()
    providers = [name for name in PROVIDERS if name in onnxruntime.get_available_providers()]
    try:
        return onnxruntime.InferenceSession(path, providers=providers)
    # onnxruntime's errors have no common base.
    except Exception as error:
        raise BystanderError(f"Cannot load {path}: {error} Check the path, or export it again.") from error


def load_onnx(request: Request) -> Network:
    path = resolve_path(request.folder, request.name)
    module = OnnxModule(path)
    # Large graphs keep their weights in a second file.
    files = (path, *(each for ending in (".data", "_data") if (each := Path(f"{path}{ending}")).is_file()))
    geometry = Geometry(module.width or 224, module.height or 224, "stretch")
    return Network(module, Preprocessing(geometry), digest_of([file_digest(file) for file in files]), files=files)
