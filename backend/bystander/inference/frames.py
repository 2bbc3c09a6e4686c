"""Photos fitted to a model's input, each decoded once in a run."""

import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bystander.data.geometry import Frame, Geometry
from bystander.data.photos import Photo

# For work on each photo's file: how many between two reports of progress, and how many at once.
CHUNK = 256
THREADS = min(os.cpu_count() or 1, 16)
MAX_SPILL_BYTES = 32 * 1024**3


class Frames:
    """Frames wait in a nameless file: the system keeps what it can in memory, and a crash leaves nothing."""

    def __init__(self, photos: Sequence[Photo], geometry: Geometry, scratch: Path | None = None) -> None:
        """With no `scratch` folder nothing is kept, which suits a single pass over the photos."""
        self.geometry = replace(
            geometry, white_level=max((each.white_level or 0 for each in photos), default=0) or None
        )
        self._photos, self._scratch = photos, scratch
        self._refitted: dict[Geometry, Frames] = {}
        self._paths = {photo.digest: photo.sample.path for photo in photos}
        self._shape = (geometry.height, geometry.width, 3)
        self._size = geometry.height * geometry.width * 3
        self._room = 0
        if scratch:
            scratch.mkdir(parents=True, exist_ok=True)
            self._room = min(MAX_SPILL_BYTES, shutil.disk_usage(scratch).free // 4) // self._size
        self._file = tempfile.TemporaryFile(buffering=0, dir=scratch)  # noqa: SIM115 - closed with this object
        self._slots: dict[str, int] = {}
        self._lock = threading.Lock()

    def __call__(self, digest: str) -> Frame:
        if (slot := self._slots.get(digest)) is not None:
            with self._lock:
                self._file.seek(slot * self._size)
                content = self._file.read(self._size)
            return np.frombuffer(content, dtype=np.uint8).reshape(self._shape)
        frame = self.geometry.read_frame(self._paths[digest], digest)
        with self._lock:
            slot = len(self._slots)
            if slot < self._room and digest not in self._slots:
                self._file.seek(slot * self._size)
                if self._file.write(frame.tobytes()) == self._size:
                    self._slots[digest] = slot
        return frame

    def fitted_to(self, geometry: Geometry) -> "Frames":
        """The same photos for another model. They are closed with these."""
        geometry = replace(geometry, white_level=self.geometry.white_level)
        if geometry != self.geometry and geometry not in self._refitted:
            self._refitted[geometry] = Frames(self._photos, geometry, self._scratch)
        return self._refitted.get(geometry, self)

    def close(self) -> None:
        for frames in self._refitted.values():
            frames.close()
        self._file.close()
