"""A model's features for any pictures, computed once and cached by content."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch

from bystander.data.geometry import Frame
from bystander.edits.edit import Picture, edit_to_text, render
from bystander.models.inference import Runner
from bystander.pipelines.frames import Frames
from bystander.progress import Progress, chunks, silent
from bystander.store.blobs import Blobs, blob_key

PRECISION_SAMPLE = 16
BATCHES_PER_WRITE = 8


class Features:
    def __init__(self, runner: Runner, frames: Frames, cache: Blobs, digests: Sequence[str]) -> None:
        self.runner = runner
        self._frames = frames
        self._cache = cache
        self._sample = sorted(set(digests))[:PRECISION_SAMPLE]

    @cached_property
    def precision(self) -> torch.dtype:
        """Half where the hardware has it and a sample agrees with float32. The finding is cached too."""
        half = self.runner.half_precision
        if half is None:
            return torch.float32
        key = blob_key("half precision agrees", self.runner.classifier.digest, str(half))
        agrees = self._cache.get([key]).get(key)
        if agrees is None:
            frames = [self._frames(digest) for digest in self._sample]
            agrees = b"yes" if self.runner.half_precision_agrees(frames) else b"no"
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
        missing = list({key: each for key, each in zip(keys, pictures, strict=True) if key not in known}.items())
        size = self.runner.batch_size * BATCHES_PER_WRITE
        with ThreadPoolExecutor(1) as renderer:
            ahead = renderer.submit(self._rendered, missing[:size])
            for number, part in enumerate(chunks(missing, size, stage, progress), start=1):
                frames = ahead.result()
                ahead = renderer.submit(self._rendered, missing[number * size : (number + 1) * size])
                rows = self.runner.features(frames, precision)
                computed = {key: row.tobytes() for (key, _), row in zip(part, rows, strict=True)}
                self._cache.put(computed)
                known |= computed
        return np.stack([np.frombuffer(known[key], dtype=np.float32) for key in keys])

    def _rendered(self, part: Sequence[tuple[bytes, Picture]]) -> list[Frame]:
        return [render(picture, self._frames) for _, picture in part]

    def _key(self, picture: Picture, precision: torch.dtype) -> bytes:
        edit = picture.edit and edit_to_text(picture.edit)
        return blob_key(self.runner.classifier.features_digest, str(precision), picture.photo, edit)
