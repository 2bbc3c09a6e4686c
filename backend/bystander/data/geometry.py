"""How a photo is fitted to a model's input. Masks go through the same function, so they line up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bystander.config import Resize
from bystander.data.masks import Mask
from bystander.data.photos import MAX_PIXELS, decode_photo
from bystander.data.resizing import resize_by_sampling, resize_like_torch
from bystander.files import stable_repr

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
    # False resizes as OpenCV does: a few pixels are sampled, where Pillow blends all that a frame pixel covers.
    antialias: bool = field(default=True, repr=False)
    # For crop: albumentations rounds the longer side, where torchvision cuts its fraction off.
    rounds_sides: bool = field(default=False, repr=False)
    # For border: the colour around the photo.
    fill: tuple[int, int, int] = field(default=(0, 0, 0), repr=False)
    # The data set's white, for photos of more than 8 bits.
    white_level: int | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # JSON gives a list.
        object.__setattr__(self, "fill", tuple(self.fill))

    def __repr__(self) -> str:
        return stable_repr(self)

    @property
    def longest_side(self) -> int:
        """A photo whose shorter side is this long loses nothing by being fitted."""
        return round(max(self.width, self.height) / self.crop_fraction)

    def read_frame(self, path: Path, digest: str) -> Frame:
        # Decoding at a reduced size blends pixels too.
        side = self.longest_side if self.antialias else None
        return self.fit_photo(decode_photo(path, digest, side, self.white_level))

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
        for low, high, side, scale, start in zip(box_xyxy[:2], box_xyxy[2:], size, scales, starts, strict=True):
            # A frame pixel blends the photo's pixels whose centres lie within this reach of its own.
            reach = max(scale, 1) - 1e-6
            first, last = (low + 0.5 - reach) / scale - start - 0.5, (high - 0.5 + reach) / scale - start - 0.5
            if self.resize == "border":
                first, last = max(first, -start), min(last, round(side / scale) - start - 1)
            spans.append(slice(max(math.ceil(first), 0), max(math.floor(last) + 1, 0)))
        return spans[1], spans[0]

    def visible_xyxy(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The part of a photo of this size that reaches the frame, in the photo's pixels."""
        if self.resize == "pad":
            return 0, 0, *size
        resized = self._resized(size)
        left, top = self._crop_corner(resized)
        x, y = size[0] / resized[0], size[1] / resized[1]
        right, bottom = round((left + self.width) * x), round((top + self.height) * y)
        return max(round(left * x), 0), max(round(top * y), 0), min(right, size[0]), min(bottom, size[1])

    def _fit(self, image: Image.Image, resample: Image.Resampling) -> Image.Image:
        is_photo = image.mode == "RGB"
        resize = resize_by_sampling if is_photo and not self.antialias else Image.Image.resize
        if self.resize == "pad":
            return resize(self._padded(image), (self.width, self.height), resample)
        resize = resize_like_torch if is_photo and self.like_torch and self.antialias else resize
        resized = resize(image, self._resized(image.size), resample)
        left, top = self._crop_corner(resized.size)
        frame = Image.new(image.mode, (self.width, self.height), self.fill if is_photo else 0)
        frame.paste(resized, (-left, -top))
        return frame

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
        if self.resize == "border":
            ratio = max(size[0] / width, size[1] / height)
            return max(round(size[0] / ratio), 1), max(round(size[1] / ratio), 1)
        whole = round if self.rounds_sides else math.floor
        if size[0] * height <= size[1] * width:
            return width, whole(width * size[1] / size[0])
        return whole(height * size[0] / size[1]), height

    def _crop_corner(self, resized: tuple[int, int]) -> tuple[int, int]:
        left, top = (resized[0] - self.width) / 2, (resized[1] - self.height) / 2
        # An odd pixel of border goes to the right or the bottom.
        left, top = (int(edge) if self.rounds_down or edge < 0 else round(edge) for edge in (left, top))
        return left, top
