"""The pictures that test one pair on one photo, for each probe."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from bystander.data.masks import Mask
from bystander.edits.cast import BACKGROUND, Cast
from bystander.edits.edit import GREY_FILL, Edit, Hide
from bystander.edits.hiding import equal_areas, region_hiding
from bystander.edits.layout import Layout
from bystander.edits.pasting import background_of, pasted_object, swapped_background, unrelated_patch
from bystander.files import seed_of

# Hide Spurious beside Main; paste it beside Main; hide it where Main is wrongly seen; swap the background.
HIDE, PASTE, ALARM, SWAP = "hide", "paste", "alarm", "swap"
# The probes whose flips are compared in one direction.
ONE_WAY = (PASTE, SWAP)
MIN_MAIN_VISIBLE = 0.5
BACKGROUND_TRIES = 4
MAIN_CROPPED = "the model's crop cuts Main away"
MAIN_UNPLACED = "where Main lies is unknown"
CANNOT_HIDE = "under half of Spurious can be hidden"
CANNOT_PASTE = "there is no room to paste Spurious"
NO_BACKGROUND = "its background cannot be told from Main"


class Test(NamedTuple):
    main: str
    spurious: str
    probe: str


@dataclass(frozen=True)
class LeftOut:
    cause: str


@dataclass(frozen=True)
class Comparison:
    """Two edits of equal area: one with Spurious at stake, and one without."""

    test: Edit
    control: Edit


@dataclass(frozen=True)
class Trials:
    test: Test
    cast: Cast
    # The photos to try, and those that lend pixels to the edit and to its control, by their places in the cast.
    photos: np.ndarray
    donors: np.ndarray
    control_donors: np.ndarray
    # Whether Main has a region, so that a photo where it is missing cannot be edited safely.
    main_is_placed: bool
    is_background: bool = False
    fill: str = GREY_FILL

    def edit(self, layout: Layout) -> Edit | LeftOut:
        main, spurious, probe = self.test
        if probe != ALARM and layout.main(main).visible < MIN_MAIN_VISIBLE:
            return LeftOut(MAIN_CROPPED)
        if probe != ALARM and self.main_is_placed and not layout.main(main).pixels.any():
            return LeftOut(MAIN_UNPLACED)
        if probe == PASTE:
            donors = self.cast.donors(self.donors, layout, spurious)
            return pasted_object(spurious, donors, layout, main) or LeftOut(CANNOT_PASTE)
        if probe == SWAP:
            return comparison.test if (comparison := self._swaps(layout)) else LeftOut(NO_BACKGROUND)
        if self.is_background:
            region = background_of(layout, main)
            return LeftOut(NO_BACKGROUND) if region is None else Hide.of(region, self.fill)
        region = region_hiding(layout.extent(spurious), self._protected(layout))
        return LeftOut(CANNOT_HIDE) if region is None else Hide.of(region, self.fill)

    def comparison(self, layout: Layout, edit: Edit) -> Comparison | None:
        main, spurious, probe = self.test
        if probe == PASTE:
            region = edit.region.decode(edit.region.width, edit.region.height)
            patch = unrelated_patch(region, self.cast.donors(self.control_donors, layout, "patch"), main)
            return Comparison(edit, patch) if patch else None
        if self.is_background:
            return self._swaps(layout) if probe == SWAP else None
        target, protected = layout.extent(spurious), self._protected(layout)
        # Main is no part of the seed, so Mains that protect the same pixels share one control.
        rng = np.random.default_rng(seed_of("control", layout.digest, spurious))
        free = layout.content & ~protected & ~target.boxes
        areas = equal_areas(target.boxes & ~protected, target, free, layout.content, rng)
        return Comparison(Hide.of(areas.test, self.fill), Hide.of(areas.control, self.fill)) if areas else None

    def _protected(self, layout: Layout) -> Mask:
        return layout.main(self.test.main).pixels | layout.masks_except(self.test.spurious)

    def _swaps(self, layout: Layout) -> Comparison | None:
        """Another class's background, against another background of Main's own class."""
        other, own = (self._clearest(layout, each) for each in (self.donors, self.control_donors))
        region = background_of(layout, self.test.main)
        if region is None or other is None or own is None:
            return None
        region = region & other.content & own.content
        return Comparison(*(swapped_background(region, donor, self.test.main) for donor in (other, own)))

    def _clearest(self, layout: Layout, candidates: np.ndarray) -> Layout | None:
        """Of a few donors, the one with the least to paint out."""
        donors = islice(self.cast.donors(candidates, layout, BACKGROUND), BACKGROUND_TRIES)
        return min(donors, key=lambda donor: int(donor.main(self.test.main).pixels.sum()), default=None)
