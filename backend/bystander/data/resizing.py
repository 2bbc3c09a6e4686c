"""Resizing a photo as libraries other than Pillow do."""

from functools import lru_cache

import numpy as np
import scipy
from PIL import Image

OPENCV_NAMES = {"NEAREST": "NEAREST", "BILINEAR": "LINEAR", "BICUBIC": "CUBIC", "LANCZOS": "LANCZOS4", "BOX": "AREA"}


def resize_by_sampling(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
    """As OpenCV does, and torch without `antialias`."""
    import cv2

    method = getattr(cv2, f"INTER_{OPENCV_NAMES[resample.name]}")
    return Image.fromarray(cv2.resize(np.asarray(image), size, interpolation=method))


def resize_like_torch(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
    """Pillow's two passes, but with weights of 16 bits. The difference moves a probability by up to a point."""
    if resample not in (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC):
        return image.resize(size, resample)
    pixels = np.asarray(image)
    for side in size:
        pixels = pixels.swapaxes(0, 1)
        weights, bits = _short_weights(len(pixels), side, resample == Image.Resampling.BICUBIC)
        sums = weights @ pixels.reshape(len(pixels), -1)
        pixels = ((sums + (1 << bits - 1)) >> bits).clip(0, 255).astype(np.uint8).reshape(side, -1, 3)
    return Image.fromarray(pixels)


@lru_cache(maxsize=256)
def _short_weights(before: int, after: int, is_cubic: bool) -> tuple["scipy.sparse.csr_array", int]:
    """A matrix from one length to the other, in fixed point, and its number of fractional bits."""
    scale = before / after
    spread = max(scale, 1)
    reach = spread * (1 + is_cubic)
    centres = scale * (np.arange(after)[:, None] + 0.5)
    taps = np.floor(centres - reach + 0.5).astype(int) + np.arange(int(2 * reach) + 1)
    x = np.abs(taps + 0.5 - centres) / spread
    if is_cubic:
        weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (((x - 5) * x + 8) * x - 4) * -0.5 * (x < 2))
    else:
        weights = (1 - x).clip(0)
    weights *= (taps >= 0) & (taps < before)
    weights /= weights.sum(axis=1, keepdims=True)
    bits = next((each for each in range(22) if weights.max() * 2 ** (each + 1) + 0.5 >= 2**15), 22)
    whole = np.trunc(weights * 2**bits + np.copysign(0.5, weights)).astype(np.int32)
    rows, columns = np.nonzero(whole)
    return scipy.sparse.csr_array((whole[rows, columns], (rows, taps[rows, columns])), shape=(after, before)), bits
