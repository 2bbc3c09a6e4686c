"""Where a photo's objects lie in the model's frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from PIL import Image

from bystander.data.geometry import Geometry
from bystander.data.made import CLASS_ITSELF
from bystander.data.masks import Mask, bounds_xyxy
from bystander.data.photos import Photo

# Absorbs the rounding of formats that store a whole pixel as a fraction of the width.
BOX_TOLERANCE = 0.01
Box = tuple[int, int, int, int]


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
        self.region_names = photo.regions.keys()
        self._geometry = geometry
        self._width, self._height = photo.sample.size or photo.size
        self._extents: dict[str, Extent] = {}
        self._regions: dict[str, Mask] = {}
        self.nothing = np.zeros((geometry.height, geometry.width), dtype=bool)

    def of_another(self, photo: Photo) -> "Layout":
        return Layout(photo, self._geometry, self._subject)

    @cached_property
    def content(self) -> Mask:
        """The frame less its padding."""
        return self._framed([(0, 0, *self._photo.size)])

    def extent(self, name: str) -> Extent:
        """Empty for a class that is no annotated object, such as a scene."""
        if name not in self._extents:
            self._extents[name] = self._measure(name)
        return self._extents[name]

    def main(self, name: str) -> Extent:
        return self.extent(self._subject if self._subject and name not in self._photo.sample.objects else name)

    def region(self, name: str) -> Mask:
        if name not in self._regions:
            masks = (each.decode(each.width, each.height) for each in self._photo.regions.get(name, ()))
            self._regions[name] = reduce(np.logical_or, map(self._geometry.fit_mask, masks), self.nothing)
        return self._regions[name]

    @cached_property
    def subjects(self) -> Mask:
        """Whatever is known to be one of the photo's own classes."""
        labelled = (self.main(label).pixels for label in self._photo.sample.labels)
        return reduce(np.logical_or, labelled, self.region(CLASS_ITSELF))

    @property
    def sole_class(self) -> Mask:
        """Empty for a photo of several classes, since those are no rivals."""
        return self.subjects if len(self._photo.sample.labels) == 1 else self.nothing

    def inset(self, share: float) -> Mask:
        """The photo less a margin, as a share of its longer side."""
        (width, height), margin = self._photo.size, max(round(share * max(self._photo.size)), 1)
        return self._framed([(margin, margin, width - margin, height - margin)])

    def masks_except(self, name: str) -> Mask:
        others = {each.name for each in self._photo.sample.instances if each.mask is not None} - {name}
        return reduce(np.logical_or, (self.extent(other).masked for other in others), self.nothing)

    def _measure(self, name: str) -> Extent:
        bare, outlined, masks = [], [], []
        for instance in (each for each in self._photo.sample.instances if each.name == name):
            mask = instance.mask.decode(self._width, self._height) if instance.mask else None
            if mask is not None and mask.any():
                masks.append(mask)
                outlined.append(self.box_on_photo(bounds_xyxy(mask)))
            else:
                bare.append(self.box_on_photo(instance.box_xyxy))
        on_photo = self._on_photo(reduce(np.logical_or, masks)) if masks else None
        masked = self.nothing if on_photo is None else self._geometry.fit_mask(on_photo)
        pixels = masked | self._framed(bare)
        return Extent(pixels, pixels | self._framed(outlined), masked, self._visible(on_photo, bare))

    def _framed(self, boxes: list[Box]) -> Mask:
        mask = self.nothing.copy()
        for box in boxes:
            mask[self._geometry.fit_box(self._photo.size, box)] = True
        return mask

    def _visible(self, masked: Mask | None, bare: list[Box]) -> float:
        left, top, right, bottom = kept = self._geometry.visible_xyxy(self._photo.size)
        if kept == (0, 0, *self._photo.size) or (masked is None and not bare):
            return 1.0
        pixels = np.zeros(self._photo.size[::-1], dtype=bool) if masked is None else masked.copy()
        for x0, y0, x1, y1 in bare:
            pixels[y0:y1, x0:x1] = True
        return int(np.count_nonzero(pixels[top:bottom, left:right])) / max(int(np.count_nonzero(pixels)), 1)

    def box_on_photo(self, box_xyxy: Sequence[float]) -> Box:
        """The whole pixels of the upright file that an annotated box touches."""
        x0, y0 = (math.floor(edge + BOX_TOLERANCE) for edge in box_xyxy[:2])
        x1, y1 = (
            max(math.ceil(edge - BOX_TOLERANCE), low + 1) for edge, low in zip(box_xyxy[2:], (x0, y0), strict=True)
        )
        if self._photo.annotation_turn is not None:
            mask = np.zeros((self._height, self._width), dtype=bool)
            mask[min(y0, self._height - 1) : y1, min(x0, self._width - 1) : x1] = True
            return bounds_xyxy(self._on_photo(mask))
        (width, height), across, down = self._photo.size, self._width, self._height
        return x0 * width // across, y0 * height // down, -(-x1 * width // across), -(-y1 * height // down)

    def _on_photo(self, mask: Mask) -> Mask:
        """From the pixels that were annotated to those of the upright file."""
        turn = self._photo.annotation_turn
        if turn is None and (self._width, self._height) == self._photo.size:
            return mask
        image = Image.fromarray(mask.astype(np.uint8) * np.uint8(255))
        upright = image if turn is None else image.transpose(turn)
        return np.asarray(upright.resize(self._photo.size, Image.Resampling.BOX)) > 0
