"""The pictures that test one pair on one photo."""

from dataclasses import dataclass

import numpy as np

from bystander.data.masks import Mask
from bystander.edits.edit import Edit, Hide
from bystander.edits.hiding import equal_areas, region_hiding
from bystander.edits.layout import Layout

HIDE = "hide"
MIN_MAIN_VISIBLE = 0.5
MAIN_CROPPED = "the model's crop cuts Main away"
CANNOT_HIDE = "under half of Spurious can be hidden"


@dataclass(frozen=True)
class LeftOut:
    cause: str


@dataclass(frozen=True)
class Comparison:
    """Two edits of equal area: one on Spurious, and one clear of it."""

    test: Edit
    control: Edit


def hiding_edit(layout: Layout, main: str, spurious: str) -> Edit | LeftOut:
    if layout.extent(main).visible < MIN_MAIN_VISIBLE:
        return LeftOut(MAIN_CROPPED)
    region = region_hiding(layout.extent(spurious), _protected(layout, main, spurious))
    return LeftOut(CANNOT_HIDE) if region is None else Hide.of(region)


def hiding_comparison(layout: Layout, main: str, spurious: str, rng: np.random.Generator) -> Comparison | None:
    target, protected = layout.extent(spurious), _protected(layout, main, spurious)
    free = layout.content & ~protected & ~target.boxes
    areas = equal_areas(target.boxes & ~protected, target, free, layout.content, rng)
    return Comparison(Hide.of(areas.test), Hide.of(areas.control)) if areas else None


def _protected(layout: Layout, main: str, spurious: str) -> Mask:
    return layout.extent(main).pixels | layout.masks_except(spurious)
