"""`onnx:` models. They can be audited, but have no layer to retrain."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from bystander.config import Scaling, resolve_path
from bystander.data.class_list import CLASS_KEYS, parse_class_list
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import digest_of, file_digest
from bystander.models.classifier import Network, Preprocessing, Request, for_each_channel
from bystander.models.scalings import scaled

BYTES = "tensor(uint8)"
INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    BYTES: np.uint8,
}
CUDA_PROVIDER, CPU_PROVIDER = "CUDAExecutionProvider", "CPUExecutionProvider"
# The values of ONNX's own `Image.NominalPixelRange`.
PIXEL_RANGES: dict[str, Scaling] = {"nominalrange_0_255": "0..255", "normalized_0_1": "0..1", "normalized_1_1": "-1..1"}
USUAL_SIDE = 224


class OnnxModule(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path, self._session = path, _session(path, None)
        self._gpu: int | None = None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in INPUT_TYPES:
            raise BystanderError(f"{path} must take one input: a batch of images, as floats or bytes. Export it so.")
        self._input = inputs[0]
        batch, *shape = (side if isinstance(side, int) and side > 0 else None for side in self._input.shape)
        self._batch, self._channels_last = batch, shape[0] not in (1, 3) and shape[2] in (1, 3)
        self.channels, self.height, self.width = (shape[2], *shape[:2]) if self._channels_last else shape
        self.takes_bytes = self._input.type == BYTES
        properties = self._session.get_modelmeta().custom_metadata_map
        self.metadata: dict[str, str] = {key.lower(): value for key, value in properties.items()}

    def __reduce__(self) -> tuple:
        return OnnxModule, (self._path,)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        # The pictures come on the device that was chosen.
        if (gpu := images.device.index if images.is_cuda else None) != self._gpu:
            self._session, self._gpu = _session(self._path, gpu), gpu
        images = images.round().clip(0, 255) if self.takes_bytes else images
        arranged = images.permute(0, 2, 3, 1) if self._channels_last else images
        pixels = arranged.cpu().numpy().astype(INPUT_TYPES[self._input.type])
        size, scores = self._batch or len(pixels), []
        for start in range(0, len(pixels), size):
            # A graph with a fixed batch size gets its last batch filled up with repeats.
            batch = np.resize(pixels[start : start + size], (size, *pixels.shape[1:]))
            scores.append(self._session.run(None, {self._input.name: batch})[0].reshape(size, -1))
        return torch.from_numpy(np.concatenate(scores)[: len(pixels)]).float()


def _session(path: Path, gpu: int | None) -> Any:
    try:
        import onnx  # noqa: F401 - it finds the weights that lie outside the graph
        import onnxruntime
    except ImportError as error:
        raise BystanderError("ONNX models need onnx and onnxruntime. Install Bystander's `onnx` extra.") from error
    onnxruntime.disable_telemetry_events()
    has_gpu = gpu is not None and CUDA_PROVIDER in onnxruntime.get_available_providers()
    providers = [(CUDA_PROVIDER, {"device_id": gpu}), CPU_PROVIDER] if has_gpu else [CPU_PROVIDER]
    try:
        return onnxruntime.InferenceSession(path, providers=providers)
    # onnxruntime's errors have no common base.
    except Exception as error:
        raise BystanderError(f"Cannot load {path}: {error} Check the path, or export it again.") from error


def load_onnx(request: Request) -> Network:
    path = resolve_path(request.folder, request.name)
    module = OnnxModule(path)
    files, metadata = (path, *_external_files(path)), module.metadata
    is_ultralytics = metadata.get("author", "").lower() == "ultralytics"
    if is_ultralytics and metadata.get("task", "classify") != "classify":
        raise BystanderError(f"{path} was exported for the task {metadata['task']!r}. Only classifiers are audited.")
    sides = _numbers(metadata.get("imgsz", "")) or [USUAL_SIDE]
    geometry = Geometry(
        module.width or int(sides[-1]), module.height or int(sides[0]), "crop" if is_ultralytics else "stretch"
    )
    is_bgr = metadata.get("image.bitmappixelformat", "").lower() == "bgr8"
    usual = Preprocessing(geometry, channels="grey" if module.channels == 1 else "bgr" if is_bgr else "rgb")
    stated = _stated_scaling(module, usual, is_ultralytics)
    identity = digest_of([file_digest(file) for file in files])
    return Network(module, stated or usual, identity, _classes(metadata), files=files, scaling_is_guess=stated is None)


def _stated_scaling(module: OnnxModule, usual: Preprocessing, is_ultralytics: bool) -> Preprocessing | None:
    if module.takes_bytes or is_ultralytics:
        return scaled(usual, "0..255" if module.takes_bytes else "0..1")
    mean, std = (_numbers(module.metadata.get(key, "")) for key in ("mean", "std"))
    if len(mean) == len(std) in (1, 3) and min(std) > 0:
        # Some give them in levels, and not in fractions of white.
        white = 255 if max(*mean, *std) > 1 else 1
        means, spreads = (for_each_channel([value / white for value in values]) for values in (mean, std))
        return replace(usual, mean=means, std=spreads)
    scaling = PIXEL_RANGES.get(module.metadata.get("image.nominalpixelrange", "").lower())
    return scaled(usual, scaling) if scaling else None


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        return []


def _classes(metadata: Mapping[str, str]) -> tuple[str, ...] | None:
    for key in filter(metadata.__contains__, CLASS_KEYS):
        with suppress(ValueError):
            names = parse_class_list(metadata[key])
            return tuple(names[0].split(",") if len(names) == 1 else names)
    return None


def _external_files(path: Path) -> list[Path]:
    """Large graphs keep their weights in other files, of any name."""
    import onnx

    def locations(message: Any) -> Iterator[str]:
        if isinstance(message, onnx.TensorProto):
            yield from (entry.value for entry in message.external_data if entry.key == "location")
            return
        for field, value in message.ListFields():
            if field.message_type:
                for inner in [value] if hasattr(value, "ListFields") else value:
                    yield from locations(inner)

    # onnxruntime's own format holds everything in one file.
    graph = onnx.ModelProto() if path.suffix == ".ort" else onnx.load(path, "protobuf", load_external_data=False)
    return sorted({path.parent / name for name in locations(graph)})
