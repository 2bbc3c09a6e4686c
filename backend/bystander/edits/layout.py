"""Where a photo's objects lie in the model's frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np
from PIL import Image

from bystander.data.generated_masks import CLASS_ITSELF
from bystander.data.geometry import Geometry
from bystander.data.masks import Mask, RunLengths, bounds_xyxy
from bystander.data.photos import Photo

# Absorbs the rounding of formats that store a whole pixel as a fraction of the width.
BOX_TOLERANCE = 0.01
Box = tuple[int, int, int, int]
# A box's rows and columns in the frame.
Span = tuple[slice, slice]
# Fitting a mask is most of what planning costs, and a photo that lends is laid out for many others.
PLACES_KEPT = 6000


class _Placed(NamedTuple):
    """An extent in an eighth of the bytes."""

    packed_mask: np.ndarray | None
    # Of the instances with no mask, and of the rest.
    bare: list[Span]
    outlined: list[Span]
    visible: float


@lru_cache(PLACES_KEPT)
def _placed(photo: Photo, geometry: Geometry, name: str) -> _Placed:
    return Layout(photo, geometry).place(name)


def _with_boxes(mask: Mask, spans: list[Span]) -> Mask:
    mask = mask.copy() if spans else mask
    for span in spans:
        mask[span] = True
    return mask


@dataclass(frozen=True)
class Extent:
    """All instances of one object, in frame pixels. Its arrays are shared, and never written to."""

    # Masks where there are some, and whole boxes where there are none.
    pixels: Mask
    boxes: Mask
    # Only the pixels known by a mask.
    masked: Mask
    # The share of the object that the model's crop keeps.
    visible: float

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @cached_property
    def depth(self) -> np.ndarray:
        """How far each pixel of its boxes lies from its deepest: inside it first, and then near it."""
        x0, y0, x1, y1 = bounds_xyxy(self.boxes)
        inside = np.zeros((y1 - y0 + 2, x1 - x0 + 2), dtype=bool)
        inside[1:-1, 1:-1] = self.pixels[y0:y1, x0:x1]
        signed = (distance_outside(inside) - distance_outside(~inside))[1:-1, 1:-1]
        depth = np.zeros(self.pixels.shape, dtype=np.int16)
        depth[y0:y1, x0:x1] = signed - signed.min()
        return depth


def distance_outside(mask: Mask) -> np.ndarray:
    """Of each pixel from the mask, in a king's moves."""
    import cv2

    return cv2.distanceTransform(np.ascontiguousarray(~mask).view(np.uint8), cv2.DIST_C, 3).astype(np.int16)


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
        self._others: dict[str, Mask] = {}
        self.nothing = np.zeros((geometry.height, geometry.width), dtype=bool)

    def of_another(self, photo: Photo) -> "Layout":
        return Layout(photo, self._geometry, self._subject)

    @cached_property
    def content(self) -> Mask:
        """The frame less its padding."""
        return _with_boxes(self.nothing, self._spans([(0, 0, *self._photo.size)]))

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
        return _with_boxes(self.nothing, self._spans([(margin, margin, width - margin, height - margin)]))

    def masks_except(self, name: str) -> Mask:
        if name not in self._others:
            others = {each.name for each in self._photo.sample.instances if each.mask is not None} - {name}
            self._others[name] = reduce(np.logical_or, (self._masked(other) for other in others), self.nothing)
        return self._others[name]

    def _measure(self, name: str) -> Extent:
        placed, masked = _placed(self._photo, self._geometry, name), self._masked(name)
        pixels = _with_boxes(masked, placed.bare)
        return Extent(pixels, _with_boxes(pixels, placed.outlined), masked, placed.visible)

    def _masked(self, name: str) -> Mask:
        if (packed := _placed(self._photo, self._geometry, name).packed_mask) is None:
            return self.nothing
        return np.unpackbits(packed, count=self.nothing.size).view(bool).reshape(self.nothing.shape)

    def place(self, name: str) -> _Placed:
        bare, outlined, masks = [], [], []
        for instance in (each for each in self._photo.sample.instances if each.name == name):
            runs = instance.mask.runs(self._width, self._height) if instance.mask else None
            if runs and (bounds := runs.bounds_xyxy):
                masks.append(runs)
                outlined.append(self.box_on_photo(bounds))
            else:
                bare.append(self.box_on_photo(instance.box_xyxy))
        on_photo = self._on_photo(RunLengths.union(masks).decode(self._width, self._height)) if masks else None
        packed = None if on_photo is None else np.packbits(self._geometry.fit_mask(on_photo))
        return _Placed(packed, self._spans(bare), self._spans(outlined), self._visible(on_photo, bare))

    def _spans(self, boxes: list[Box]) -> list[Span]:
        return [self._geometry.fit_box(self._photo.size, box) for box in boxes]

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
