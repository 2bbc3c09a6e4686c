"""How a photo is fitted to a model's input. Masks go through the same function, so they line up."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bystander.config import Resize
from bystander.data.masks import Mask
from bystander.data.photos import decode_photo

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
        resized = image.resize(self._resized(image.size), resample)
        left, top = self._crop_corner(resized.size)
        return resized.crop((left, top, left + self.width, top + self.height))

    def _padded(self, image: Image.Image) -> Image.Image:
        width = max(image.width, round(image.height * self.width / self.height))
        height = max(image.height, round(image.width * self.height / self.width))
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
