"""How a photo is fitted to a model's input. Masks go through the same function, so they line up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

from bystander.config import Resize
from bystander.data.masks import Mask
from bystander.data.photos import MAX_PIXELS, decode_photo

# A photo as the model sees it before normalisation: height by width by RGB.
Frame: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True)
class Geometry:
    width: int
    height: int
    resize: Resize
    # For crop and stretch: the share of the resized photo that the centre crop keeps.
    crop_fraction: float = 1.0
    interpolation: str = "bilinear"
    # Where a crop cannot be centred, torchvision rounds its corner to even, and transformers rounds it down.
    rounds_down: bool = False
    # Resize as torch does a tensor of bytes, which is up to two grey levels from Pillow. transformers does so.
    like_torch: bool = False

    @property
    def longest_side(self) -> int:
        """A photo whose shorter side is this long loses nothing by being fitted."""
        return round(max(self.width, self.height) / self.crop_fraction)

    def read_frame(self, path: Path, digest: str) -> Frame:
        return self.fit_photo(decode_photo(path, digest, self.longest_side))

    def fit_photo(self, photo: Image.Image) -> Frame:
        return np.asarray(self._fit(photo, Image.Resampling[self.interpolation.upper()]))

    def fit_mask(self, mask: Mask) -> Mask:
        """Every frame pixel that the mask's pixels blend into, so that hiding leaves no fringe."""
        grey = Image.fromarray(mask.astype(np.uint8) * np.uint8(255))
        return np.asarray(self._fit(grey, Image.Resampling.BILINEAR)) > 0

    def fit_box(self, size: tuple[int, int], box_xyxy: Sequence[int]) -> tuple[slice, slice]:
        """The rows and columns that `fit_mask` would give for a box of whole pixels, at a small part of its cost."""
        if self.resize == "pad":
            canvas = self._canvas(size)
            scales = canvas[0] / self.width, canvas[1] / self.height
            starts = [-((canvas[axis] - size[axis] + 1) // 2) / scales[axis] for axis in (0, 1)]
        else:
            resized = self._resized(size)
            scales, starts = (size[0] / resized[0], size[1] / resized[1]), list(self._crop_corner(resized))
        spans = []
        for low, high, scale, start in zip(box_xyxy[:2], box_xyxy[2:], scales, starts, strict=True):
            # A frame pixel blends the photo's pixels whose centres lie within this reach of its own.
            reach = max(scale, 1) - 1e-6
            first, last = (low + 0.5 - reach) / scale - start - 0.5, (high - 0.5 + reach) / scale - start - 0.5
            spans.append(slice(max(math.ceil(first), 0), max(math.floor(last) + 1, 0)))
        return spans[1], spans[0]

    def visible_xyxy(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The part of a photo of this size that reaches the frame, in the photo's pixels."""
        if self.resize == "pad":
            return 0, 0, *size
        resized = self._resized(size)
        left, top = self._crop_corner(resized)
        x, y = size[0] / resized[0], size[1] / resized[1]
        return round(left * x), round(top * y), round((left + self.width) * x), round((top + self.height) * y)

    def _fit(self, image: Image.Image, resample: Image.Resampling) -> Image.Image:
        if self.resize == "pad":
            return self._padded(image).resize((self.width, self.height), resample)
        resize = _resize_like_torch if self.like_torch and image.mode == "RGB" else Image.Image.resize
        resized = resize(image, self._resized(image.size), resample)
        left, top = self._crop_corner(resized.size)
        return resized.crop((left, top, left + self.width, top + self.height))

    def _canvas(self, size: tuple[int, int]) -> tuple[int, int]:
        return max(size[0], round(size[1] * self.width / self.height)), max(
            size[1], round(size[0] * self.height / self.width)
        )

    def _padded(self, image: Image.Image) -> Image.Image:
        width, height = self._canvas(image.size)
        if width * height > MAX_PIXELS:
            # A panorama's canvas would be many times its own size.
            return self._padded(image.reduce(2))
        canvas = Image.new(image.mode, (width, height))
        # An odd pixel of padding goes to the left or the top.
        canvas.paste(image, ((width - image.width + 1) // 2, (height - image.height + 1) // 2))
        return canvas

    def _resized(self, size: tuple[int, int]) -> tuple[int, int]:
        """Rounds as torchvision's Resize does."""
        width, height = (int(side / self.crop_fraction + 1e-6) for side in (self.width, self.height))
        if self.resize == "stretch":
            return width, height
        if size[0] * height <= size[1] * width:
            return width, int(width * size[1] / size[0])
        return int(height * size[0] / size[1]), height

    def _crop_corner(self, resized: tuple[int, int]) -> tuple[int, int]:
        left, top = (resized[0] - self.width) / 2, (resized[1] - self.height) / 2
        return (int(left), int(top)) if self.rounds_down else (round(left), round(top))


def _resize_like_torch(image: Image.Image, size: tuple[int, int], resample: Image.Resampling) -> Image.Image:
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
def _short_weights(before: int, after: int, is_cubic: bool) -> tuple[sparse.csr_array, int]:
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
    return sparse.csr_array((whole[rows, columns], (rows, taps[rows, columns])), shape=(after, before)), bits
