"""Near-duplicates across splits: the same photo resized, recompressed, flipped or cropped a little."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from bystander.config import SPLITS
from bystander.data.photos import Photo
from bystander.progress import Progress, tracked

MIN_LIKENESS = 0.85
# In a narrow field all photos are alike, so a copy must be far nearer than this many others are.
NEIGHBOURS, MAX_DISTANCE_SHARE = 10, 0.6
ROWS_AT_ONCE = 512
SIDE, MARGIN = 64, 0.17
SCALES = np.geomspace(0.75, 1.33, 15)
MIN_CORRELATION = 0.8


def find_copies(photos: Sequence[Photo], embeddings: np.ndarray, progress: Progress) -> list[tuple[Photo, Photo]]:
    """Each is a photo, and one of an earlier split. The embeddings propose them, and the pixels decide."""
    turns = np.array([SPLITS.index(photo.sample.split) for photo in photos])
    proposed = []
    for turn in np.unique(turns)[1:]:
        later, earlier = np.flatnonzero(turns == turn), np.flatnonzero(turns < turn)
        others, far = embeddings[earlier].T, min(NEIGHBOURS, len(earlier)) - 1
        for rows in np.array_split(later, -(-len(later) // ROWS_AT_ONCE)):
            distances = 1 - embeddings[rows] @ others
            least, usual = distances.min(axis=1), np.partition(distances, far, axis=1)[:, far]
            is_near = (least <= 1 - MIN_LIKENESS) & (least <= MAX_DISTANCE_SHARE * usual)
            nearest = earlier[distances.argmin(axis=1)]
            proposed += [(photos[row], photos[twin]) for row, twin in zip(rows[is_near], nearest[is_near], strict=True)]
    return [
        (photo, twin)
        for photo, twin in tracked(proposed, "Checking near-duplicates", progress)
        if photo.digest != twin.digest and pixel_likeness(photo.decode(SIDE), twin.decode(SIDE)) >= MIN_CORRELATION
    ]


def pixel_likeness(first: Image.Image, second: Image.Image) -> float:
    """The best correlation of the middle of one with any part of the other, in their detail alone."""
    import cv2

    margin, whole = round(MARGIN * SIDE), second.convert("L").resize((2 * SIDE, 2 * SIDE))
    middle = _detail(first.convert("L"), SIDE)[margin:-margin, margin:-margin]
    views = middle.copy(), middle[:, ::-1].copy()
    wholes = (_detail(whole, round(SIDE * scale)) for scale in SCALES)
    return max(float(cv2.matchTemplate(each, view, cv2.TM_CCOEFF_NORMED).max()) for each in wholes for view in views)


def _detail(grey: Image.Image, side: int) -> np.ndarray:
    pixels = np.asarray(grey.resize((side, side)), dtype=np.float32)
    return ndimage.gaussian_filter(pixels, 0.7) - ndimage.gaussian_filter(pixels, 3)
