"""Choosing what to hide: an object, and the same area elsewhere as its control."""

from dataclasses import dataclass

import numpy as np

from bystander.data.masks import Mask, bounds_xyxy
from bystander.edits.layout import Extent, distance_outside

MIN_HIDDEN_SHARE = 0.5
CONTROL_TRIES = 12
# The tries are compared on about this many of a region's pixels.
PROBED_PIXELS = 150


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
    return region if hidden and hidden >= MIN_HIDDEN_SHARE * target.area else None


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
    return _matched(region, target, _lowest(distance_outside(region), free, area))


def _matched(region: Mask, target: Extent, control: Mask) -> EqualAreas | None:
    area = int(np.count_nonzero(control))
    if _is_too_little(area, target):
        return None
    return EqualAreas(region if area == np.count_nonzero(region) else _lowest(target.depth, region, area), control)


def _is_too_little(area: int | np.integer, target: Extent) -> bool:
    """With most of the object still showing, a model that needs it would look as if it did not."""
    return bool(area < max(MIN_HIDDEN_SHARE * target.area, 1))


def moved_into(region: Mask, free: Mask, content: Mask, rng: np.random.Generator) -> Mask:
    left, top, right, bottom = bounds_xyxy(content)
    inside = np.s_[top:bottom, left:right]
    shape, room = region[inside], free[inside]
    x0, y0, x1, y1 = bounds_xyxy(shape)
    height, width = shape.shape
    draws = rng.random((2, CONTROL_TRIES, 2))
    whole = draws[0] * (height - y1 + y0 + 1, width - x1 + x0 + 1) - (y0, x0)
    # A region that spans the photo has nowhere to go in one piece, so later tries wrap round the edges.
    shifts = np.floor(np.concatenate([whole, draws[1] * (height, width)])).astype(int)
    step = max(int(np.sqrt(np.count_nonzero(shape) / PROBED_PIXELS)), 1)
    # The far edges too, or a try could overhang something by less than a step and seem to fit.
    rows, columns = (np.minimum(np.arange(low, high + step - 1, step), high - 1) for low, high in ((y0, y1), (x0, x1)))
    down, across = np.nonzero(shape[rows][:, columns])
    landed = room[((rows + shifts[:, :1]) % height)[:, down], ((columns + shifts[:, 1:]) % width)[:, across]]
    control = np.zeros_like(region)
    control[inside] = np.roll(shape, tuple(shifts[landed.sum(axis=1).argmax()]), axis=(0, 1)) & room
    return control


def _lowest(height: np.ndarray, among: Mask, area: int) -> Mask:
    """That many pixels. The level is found by counting, which takes a fraction of the time of a sort."""
    counts = np.bincount(height[among]).cumsum()
    level = int(counts.searchsorted(area))
    chosen = np.ascontiguousarray(among & (height <= level))
    if spare := counts[level] - area:
        chosen.ravel()[np.flatnonzero(among & (height == level))[-spare:]] = False
    return chosen
