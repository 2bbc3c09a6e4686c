"""Where a photo's objects lie in the model's frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from bystander.data.geometry import Geometry
from bystander.data.masks import Mask, bounds_xyxy
from bystander.data.photos import Photo

# Absorbs the rounding of formats that store a whole pixel as a fraction of the width.
BOX_TOLERANCE = 0.01


@dataclass(frozen=True)
class Extent:
    """All instances of one object, in frame pixels."""

    # Masks where there are some, and whole boxes where there are none.
    pixels: Mask
    boxes: Mask
    # Only the pixels known by a mask.
    masked: Mask
    # The share of the object that the model's crop keeps.
    visible: float


class Layout:
    def __init__(self, photo: Photo, geometry: Geometry, subject: str | None = None) -> None:
        """`subject` is the object that stands for every class that is no object itself."""
        self._photo = photo
        self._subject = subject
        self.digest = photo.digest
        self._geometry = geometry
        self._width, self._height = photo.sample.size or photo.size
        self._extents: dict[str, Extent] = {}
        self.nothing = np.zeros((geometry.height, geometry.width), dtype=bool)

    @cached_property
    def content(self) -> Mask:
        """The frame less its padding."""
        return self._geometry.fit_mask(np.ones(self._photo.size[::-1], dtype=bool))

    def extent(self, name: str) -> Extent:
        """Empty for a class that is no annotated object, such as a scene."""
        if name not in self._extents:
            self._extents[name] = self._measure(name)
        return self._extents[name]

    def main(self, name: str) -> Extent:
        return self.extent(self._subject if self._subject and name not in self._photo.sample.objects else name)

    def masks_except(self, name: str) -> Mask:
        others = {each.name for each in self._photo.sample.instances if each.mask is not None} - {name}
        return np.logical_or.reduce([self.nothing, *(self.extent(other).masked for other in others)])

    def _measure(self, name: str) -> Extent:
        boxes, bare_boxes, masked = np.zeros((3, self._height, self._width), dtype=bool)
        for instance in self._photo.sample.instances:
            if instance.name != name:
                continue
            mask = instance.mask.decode(self._width, self._height) if instance.mask else None
            if mask is not None and mask.any():
                masked |= mask
                _fill(boxes, bounds_xyxy(mask))
            else:
                _fill(boxes, instance.box_xyxy)
                _fill(bare_boxes, instance.box_xyxy)
        if not boxes.any():
            return Extent(self.nothing, self.nothing, self.nothing, 1.0)
        fit = self._geometry.fit_mask
        pixels = self._on_photo(masked | bare_boxes)
        x0, y0, x1, y1 = self._geometry.visible_xyxy(self._photo.size)
        visible = int(np.count_nonzero(pixels[y0:y1, x0:x1])) / max(int(np.count_nonzero(pixels)), 1)
        framed = fit(pixels)
        if not masked.any():
            return Extent(framed, framed, self.nothing, visible)
        return Extent(framed, fit(self._on_photo(boxes)), fit(self._on_photo(masked)), visible)

    def _on_photo(self, mask: Mask) -> Mask:
        """From the pixels that were annotated to those of the upright file."""
        turn = self._photo.annotation_turn
        if turn is None and (self._width, self._height) == self._photo.size:
            return mask
        image = Image.fromarray(mask.astype(np.uint8) * np.uint8(255))
        upright = image if turn is None else image.transpose(turn)
        return np.asarray(upright.resize(self._photo.size, Image.Resampling.BOX)) > 0


def _fill(mask: Mask, box_xyxy: tuple[float, float, float, float]) -> None:
    x0, y0 = (math.floor(edge + BOX_TOLERANCE) for edge in box_xyxy[:2])
    x1, y1 = (math.ceil(edge - BOX_TOLERANCE) for edge in box_xyxy[2:])
    mask[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)] = True
