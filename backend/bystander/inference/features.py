"""A model's features for any pictures, computed once and cached by content."""

import threading
import time
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import torch

from bystander.blobs import Blobs, blob_key
from bystander.edits.edit import RENDERER_VERSION, Picture
from bystander.inference.engine import Engine
from bystander.inference.frames import Frames
from bystander.inference.lanes import in_lanes
from bystander.progress import Progress, silent

PRECISION_SAMPLE = 16
# Compiling takes about a minute and saves about a fifth, so it is tried once the work left is well beyond that.
COMPILING_PAYS_SECONDS = 600
SHARDS_TO_JUDGE_SPEED = 10


class Features:
    def __init__(self, engine: Engine, frames: Frames, cache: Blobs, digests: Sequence[str]) -> None:
        self.engine = engine
        self.runner = engine.runner
        self.passes = 0
        self._counting = threading.Lock()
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
        missing = list({key: each for key, each in zip(keys, pictures, strict=True) if key not in known}.items())
        size, began = self.engine.shard_size, time.monotonic()
        shards = in_lanes(partial(self._computed, precision), missing, size, self.engine.lanes, stage, progress)
        for number, computed in enumerate(shards, start=1):
            known |= computed
            if number == SHARDS_TO_JUDGE_SPEED:
                self.runner.compiles |= (time.monotonic() - began) * len(missing) / (
                    number * size
                ) > COMPILING_PAYS_SECONDS
        return np.frombuffer(bytearray().join(known[key] for key in keys), dtype=np.float32).reshape(len(keys), -1)

    def _computed(self, precision: torch.dtype, shard: Sequence[tuple[bytes, Picture]]) -> dict[bytes, bytes]:
        rows = self.engine.features([picture for _, picture in shard], self._frames, precision)
        computed = {key: row.tobytes() for (key, _), row in zip(shard, rows, strict=True)}
        self._cache.put(computed)
        with self._counting:
            self.passes += len(shard)
        return computed

    def _key(self, picture: Picture, precision: torch.dtype) -> bytes:
        edit = picture.edit and (RENDERER_VERSION, picture.edit.to_text())
        white = self._frames.geometry.white_level
        photo = f"{picture.photo} {white}" if white else picture.photo
        return blob_key(self.runner.classifier.features_digest, str(precision), photo, edit)
