"""Choosing the edit that makes one change to one photo. The scan and the repair both ask here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bystander.data.masks import Mask
from bystander.data.photos import Photo
from bystander.edits.edit import Edit, Hide
from bystander.edits.fills import GREY_FILL
from bystander.edits.hiding import region_hiding
from bystander.edits.layout import Layout
from bystander.edits.pasting import background_of, pasted_object, swapped_background

MIN_SPARED_VISIBLE = 0.5
BACKGROUND_TRIES = 4


@dataclass(frozen=True)
class LeftOut:
    """Why a photo cannot be edited."""

    cause: str


MAIN_CROPPED = LeftOut("the model's crop cuts Main away")
MAIN_UNPLACED = LeftOut("where Main lies is unknown")
CANNOT_HIDE = LeftOut("under half of Spurious can be hidden")
CANNOT_PASTE = LeftOut("there is no room to paste Spurious")
NO_BACKGROUND = LeftOut("its background cannot be told from Main")


@dataclass(frozen=True)
class Change:
    action: Literal["hide", "paste", "swap", "hide background"]
    # The object that goes or comes.
    name: str
    # The class whose region is never covered.
    spared: str | None = None
    # Whether that class is in the photo and has a region, so that the photo is no use unless the region shows.
    spared_must_show: bool = False
    donors: Sequence[Photo] = ()
    fill: str = GREY_FILL


def choose_edit(layout: Layout, change: Change) -> Edit | LeftOut:
    spared, donors = change.spared or "", map(layout.of_another, change.donors)
    if change.spared_must_show and layout.main(spared).visible < MIN_SPARED_VISIBLE:
        return MAIN_CROPPED
    if change.spared_must_show and not layout.main(spared).pixels.any():
        return MAIN_UNPLACED
    if change.action == "paste":
        return pasted_object(change.name, donors, layout, spared) or CANNOT_PASTE
    if change.action == "hide":
        region = region_hiding(layout.extent(change.name), protected_pixels(layout, change))
        return CANNOT_HIDE if region is None else Hide.of(region, change.fill)
    if (background := background_of(layout, spared)) is None:
        return NO_BACKGROUND
    if change.action == "hide background":
        return Hide.of(background, change.fill)
    # Of a few donors, the one with the least to paint out.
    donor = min(list(donors)[:BACKGROUND_TRIES], key=lambda each: int(each.main(spared).pixels.sum()), default=None)
    return swapped_background(background & donor.content, donor, spared) if donor else NO_BACKGROUND


def protected_pixels(layout: Layout, change: Change) -> Mask:
    """What a hide leaves alone: the spared class, and other objects that have masks."""
    others = layout.masks_except(change.name)
    return others | layout.main(change.spared).pixels if change.spared else others
