"""A model's features for any pictures, computed once and cached by content."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch

from bystander.blobs import Blobs, blob_key
from bystander.edits.edit import RENDERER_VERSION, Picture
from bystander.inference.engine import Engine
from bystander.inference.frames import Frames
from bystander.progress import Progress, silent

PRECISION_SAMPLE = 16
# In one job's passes at 224 pixels. Compiling takes about a minute and saves a fifth, so it needs ten minutes of work.
COMPILING_PAYS = {"cpu": 100_000, "cuda": 2_000_000}


class Features:
    def __init__(self, engine: Engine, frames: Frames, cache: Blobs, digests: Sequence[str]) -> None:
        self.engine = engine
        self.runner = engine.runner
        self.passes = 0
        self._frames = frames
        self._cache = cache
        self._sample = sorted(set(digests))[:PRECISION_SAMPLE]

    @cached_property
    def precision(self) -> torch.dtype:
        """Half where the hardware has it and a sample agrees with float32. The finding is cached too."""
        half = self.engine.half_precision
        if half is None:
            return torch.float32
        key = blob_key("half precision agrees", self.runner.classifier.digest, str(half))
        agrees = self._cache.get([key]).get(key)
        if agrees is None:
            frames = [self._frames(digest) for digest in self._sample]
            agrees = b"yes" if self.engine.half_precision_agrees(frames) else b"no"
            self._cache.put({key: agrees})
        return half if agrees == b"yes" else torch.float32

    def of(
        self, pictures: Sequence[Picture], stage: str = "", progress: Progress = silent, exact: bool = False
    ) -> np.ndarray:
        """One row for each picture. `exact` asks for float32 arithmetic, as the user's own code would do."""
        if not pictures:
            head = self.runner.classifier.head
            width = head.weight.shape[1] if head else len(self.runner.classifier.classes)
            return np.zeros((0, width), dtype=np.float32)
        precision = torch.float32 if exact else self.precision
        keys = [self._key(picture, precision) for picture in pictures]
        known = self._cache.get(list(dict.fromkeys(keys)))
        missing = {key: each for key, each in zip(keys, pictures, strict=True) if key not in known}
        work = (self.passes + len(missing)) * self._frames.geometry.height * self._frames.geometry.width / 224**2
        self.runner.compiles |= work >= COMPILING_PAYS.get(self.engine.device_type, np.inf)
        shards = self.engine.features(list(missing.values()), self._frames, precision, stage, progress)
        waiting, written = iter(missing), None
        # The device's thread does not wait for the disk.
        with ThreadPoolExecutor(1) as writer:
            for rows in shards:
                computed = {key: row.tobytes() for row, key in zip(rows, waiting, strict=False)}
                if written:
                    written.result()
                written, self.passes = writer.submit(self._cache.put, computed), self.passes + len(computed)
                known |= computed
        if written:
            written.result()
        return np.frombuffer(bytearray().join(known[key] for key in keys), dtype=np.float32).reshape(len(keys), -1)

    def _key(self, picture: Picture, precision: torch.dtype) -> bytes:
        edit = picture.edit and (RENDERER_VERSION, picture.edit.to_text())
        white = self._frames.geometry.white_level
        photo = f"{picture.photo} {white}" if white else picture.photo
        # CUDA's float32 convolutions round to TF32.
        is_rounded = precision == torch.float32 and self.engine.device_type == "cuda"
        return blob_key(self.runner.classifier.features_digest, "tf32" if is_rounded else str(precision), photo, edit)
