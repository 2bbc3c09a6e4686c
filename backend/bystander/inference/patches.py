"""Patch features of photos, computed once and cached by content."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from bystander.blobs import Blobs, blob_key
from bystander.data.photos import Photo
from bystander.inference.devices import batch_size_for, half_precision_of
from bystander.inference.lanes import feeding
from bystander.models.helpers.patches import GRID, PATCH_INPUT, PATCH_MODEL, PatchModel
from bystander.progress import Progress, silent

# In patches.
SMOOTHING = 1.0
LIKENESS, OWN_WEIGHT = 3, 0.4
_PLACES = np.indices((GRID, GRID)).reshape(2, -1).T
_NEARNESS = np.exp(-((_PLACES[:, None] - _PLACES) ** 2).sum(axis=-1) / (2 * SMOOTHING**2)).astype(np.float32)
# The keys of some photos, what the cache has of them, and the frames or the features of the rest.
_Shard = tuple[list[bytes], dict[bytes, bytes], dict[bytes, np.ndarray]]


def unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def smoothed(features: np.ndarray) -> np.ndarray:
    """One photo's patches, each blended with the neighbours that are like it, as bytes whose direction alone counts.

    DINOv2 uses some patches of a plain area as scratch space, and masks would have holes there.
    """
    points = unit(features)
    weights = _NEARNESS * np.exp(LIKENESS * (points @ points.T - 1))
    np.fill_diagonal(weights, OWN_WEIGHT)
    blended = weights @ points
    return (127 * blended / np.maximum(np.abs(blended).max(axis=1, keepdims=True), 1e-9)).round().astype(np.int8)


class Patches:
    """The model is loaded only if something is not in the cache."""

    def __init__(self, cache: Blobs, device: torch.device, progress: Progress, keeps_patches: bool = True) -> None:
        self._cache, self.device, self.progress, self._keeps_patches = cache, device, progress, keeps_patches
        self._model: PatchModel | None = None
        self._loading = threading.Lock()

    def for_passing_photos(self) -> "Patches":
        """It reports nothing, and caches the means alone."""
        return Patches(self._cache, self.device, silent, keeps_patches=False)

    def of(self, photos: Sequence[Photo], stage: str) -> Iterator[np.ndarray]:
        """As (patches, features), photo by photo, so that memory need not grow with them."""
        size = 2 * batch_size_for(self.device)
        shards = feeding(self.device, self._decoded, self._computed, photos, size, stage, self.progress)
        for keys, known, computed in shards:
            new = {key: smoothed(own).tobytes() for key, own in computed.items()}
            self._cache.put(new if self._keeps_patches else {})
            yield from (np.frombuffer(new.get(key) or known[key], np.int8).reshape(GRID**2, -1) for key in keys)

    def means(self, photos: Sequence[Photo]) -> np.ndarray:
        """One row for each photo as a whole. They are cached apart, being a fiftieth of the bytes."""
        keys = [blob_key("mean", PATCH_MODEL, photo.pixels_key) for photo in photos]
        known = self._cache.get(keys)
        if missing := {key: photo for key, photo in zip(keys, photos, strict=True) if key not in known}:
            rows = (unit(each).mean(axis=0).tobytes() for each in self.of(list(missing.values()), "Comparing photos"))
            self._cache.put(new := dict(zip(missing, rows, strict=True)))
            known |= new
        return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(len(keys), -1)

    def _decoded(self, photos: Sequence[Photo]) -> _Shard:
        keys = [blob_key(PATCH_MODEL, SMOOTHING, LIKENESS, OWN_WEIGHT, photo.pixels_key) for photo in photos]
        known, geometry = self._cache.get(keys), PATCH_INPUT.geometry
        missing = {key: photo for key, photo in zip(keys, photos, strict=True) if key not in known}
        return (
            keys,
            known,
            {key: geometry.fit_photo(each.decode(geometry.longest_side)) for key, each in missing.items()},
        )

    def _computed(self, shard: _Shard) -> _Shard:
        keys, known, frames = shard
        if not frames:
            return shard
        with self._loading:
            model = self._model = self._model or PatchModel(self.device, half_precision_of(self.device))
        return keys, known, dict(zip(frames, model.features(list(frames.values())), strict=True))
