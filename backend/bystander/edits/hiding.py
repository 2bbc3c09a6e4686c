"""Choosing what to hide: an object, and the same area elsewhere as its control."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bystander.data.masks import Mask, bounds_xyxy
from bystander.edits.layout import Extent

MIN_HIDDEN_SHARE = 0.5
CONTROL_TRIES = 12


@dataclass(frozen=True)
class EqualAreas:
    """Two regions with the same number of pixels."""

    test: Mask
    control: Mask

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.test))


def region_hiding(target: Extent, protected: Mask) -> Mask | None:
    """The target's boxes less what is protected, or None if that leaves over half of it showing."""
    region = target.boxes & ~protected
    hidden = np.count_nonzero(region & target.pixels)
    return region if hidden and hidden >= MIN_HIDDEN_SHARE * np.count_nonzero(target.pixels) else None


def equal_areas(region: Mask, target: Extent, free: Mask, content: Mask, rng: np.random.Generator) -> EqualAreas | None:
    """Move `region` into `free`. Where only part fits, the test shrinks to a core of that area."""
    if _is_too_little(np.count_nonzero(free), target):
        return None
    return _matched(region, target, moved_into(region, free, content, rng))


def equal_areas_in_another(region: Mask, target: Extent, free: Mask) -> EqualAreas | None:
    """`free` is in another photo. The control is `region` where it stands, made up to its area from what is nearest."""
    area = int(min(np.count_nonzero(region), np.count_nonzero(free)))
    if _is_too_little(area, target):
        return None
    return _matched(region, target, _lowest(ndimage.distance_transform_cdt(~region), free, area))


def _matched(region: Mask, target: Extent, control: Mask) -> EqualAreas | None:
    area = int(np.count_nonzero(control))
    if _is_too_little(area, target):
        return None
    return EqualAreas(region if area == np.count_nonzero(region) else _core(region, target, area), control)


def _is_too_little(area: int | np.integer, target: Extent) -> bool:
    """With most of the object still showing, a model that needs it would look as if it did not."""
    return bool(area < max(MIN_HIDDEN_SHARE * np.count_nonzero(target.pixels), 1))


def moved_into(region: Mask, free: Mask, content: Mask, rng: np.random.Generator) -> Mask:
    left, top, right, bottom = bounds_xyxy(content)
    inside = np.s_[top:bottom, left:right]
    shape, room = region[inside], free[inside]
    x0, y0, x1, y1 = bounds_xyxy(shape)
    height, width = shape.shape
    whole = rng.integers((-y0, -x0), (height - y1 + 1, width - x1 + 1), (CONTROL_TRIES, 2))
    # A region that spans the photo has nowhere to go in one piece, so later tries wrap round the edges.
    wrapped = rng.integers(0, (height, width), (CONTROL_TRIES, 2))
    wanted, best_area = np.count_nonzero(shape), 0
    control = np.zeros_like(region)
    for shift in (*whole, *wrapped):
        placed = np.roll(shape, tuple(shift), axis=(0, 1)) & room
        if (area := int(np.count_nonzero(placed))) > best_area:
            control[inside], best_area = placed, area
        if best_area == wanted:
            break
    return control


def _core(region: Mask, target: Extent, area: int) -> Mask:
    """The `area` pixels of the region that lie deepest in the object, and then nearest to it."""
    x0, y0, x1, y1 = bounds_xyxy(target.boxes)
    inside = np.pad(target.pixels[y0:y1, x0:x1], 1)
    depth = ndimage.distance_transform_cdt(inside) - ndimage.distance_transform_cdt(~inside)
    height = np.zeros(region.shape, dtype=depth.dtype)
    height[y0:y1, x0:x1] = -depth[1:-1, 1:-1]
    return _lowest(height, region, area)


def _lowest(height: np.ndarray, among: Mask, area: int) -> Mask:
    places = np.flatnonzero(among)
    chosen = np.zeros(among.size, dtype=bool)
    # As 16 bits, which NumPy sorts by radix.
    chosen[places[np.argsort(height.ravel()[places].astype(np.int16), kind="stable")[:area]]] = True
    return chosen.reshape(among.shape)
