"""Generated captions and Grad-CAM maps. They are made a few at a time, and shared by all slicings."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bystander.blobs import Blobs, blob_key


class Descriptions:
    def __init__(self, path: Path) -> None:
        self._blobs = Blobs(path)

    def captions(self, photos: Sequence[str]) -> dict[str, str]:
        found = self._blobs.get([blob_key("caption", photo) for photo in photos])
        return {photo: found[key].decode() for photo in photos if (key := blob_key("caption", photo)) in found}

    def add_captions(self, captions: Mapping[str, str]) -> None:
        self._blobs.put({blob_key("caption", photo): text.encode() for photo, text in captions.items()})

    def heat_map(self, model: str, label: str, photo: str) -> np.ndarray | None:
        """`model` is its digest."""
        key = blob_key("grad-cam", model, label, photo)
        content = self._blobs.get([key]).get(key)
        return np.asarray(Image.open(io.BytesIO(content))) if content else None

    def add_heat_map(self, model: str, label: str, photo: str, heat: np.ndarray) -> None:
        buffer = io.BytesIO()
        Image.fromarray(heat).save(buffer, "PNG")
        self._blobs.put({blob_key("grad-cam", model, label, photo): buffer.getvalue()})
