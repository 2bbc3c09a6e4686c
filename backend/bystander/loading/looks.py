"""Which photos have which looks."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from bystander.blobs import Blobs, blob_key
from bystander.data.photos import Photo
from bystander.edits.look_levels import FLOORS, SIDE, VERSION, look_levels
from bystander.inference.frames import CHUNK, THREADS
from bystander.progress import Progress, chunks
from bystander.statistics import share_contrast

# A higher threshold than a look's floor is taken only where it sets a class apart this surely.
MIN_CONTRAST = 4
QUANTILES = np.linspace(0.2, 0.98, 27)


@dataclass(frozen=True)
class LookLevels:
    """Each has a value for every photo."""

    levels: np.ndarray
    present: np.ndarray


def measure_photos(photos: Sequence[Photo], cache: Blobs, progress: Progress) -> np.ndarray:
    """A row of `look_levels` for each."""

    def measured(photo: Photo) -> bytes:
        return look_levels(photo.decode(SIDE), photo.size).tobytes()

    keys = [blob_key("looks", VERSION, list(FLOORS), photo.pixels_key) for photo in photos]
    known = cache.get(keys)
    missing = [(key, photo) for key, photo in zip(keys, photos, strict=True) if key not in known]
    with ThreadPoolExecutor(THREADS) as pool:
        for part in chunks(missing, CHUNK, "Measuring looks", progress) if missing else ():
            cache.put(new := dict(zip(dict(part), pool.map(measured, dict(part).values()), strict=True)))
            known |= new
    return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(len(photos), -1)


def looks_of(measures: np.ndarray, labels: np.ndarray) -> dict[str, LookLevels]:
    """`labels` are (photos, classes)."""
    return {
        name: LookLevels(levels, levels >= _threshold(levels, floor, labels))
        for (name, floor), levels in zip(FLOORS.items(), measures.T, strict=False)
    }


def _threshold(levels: np.ndarray, floor: float, labels: np.ndarray) -> float:
    """Where all photos are reddish, a red cast is what is redder than the rest."""
    candidates = np.unique(np.append(np.quantile(levels, QUANTILES), floor).clip(floor))
    counts = labels.T.astype(np.float32) @ (levels[:, None] >= candidates).astype(np.float32)
    totals = (levels[:, None] >= candidates).sum(axis=0)
    sizes = labels.sum(axis=0)[:, None]
    contrast = share_contrast(counts, sizes, totals - counts, len(levels) - sizes).max(axis=0, initial=0)
    if contrast.max() >= MIN_CONTRAST:
        return float(candidates[contrast.argmax()])
    # Some photos must be left to try it on.
    return max(floor, float(np.nextafter(np.median(levels), np.float32(np.inf))))
