"""Edits as values, and the one function that renders them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from bystander.data.geometry import Frame
from bystander.data.masks import Mask, RunLengths

# The ImageNet mean, which is about zero after the usual normalisation.
GREY = (124, 116, 104)
FILLS = GREY_FILL, INPAINTED = "grey", "inpaint"
INPAINTING_RADIUS = 3
BLENDING_SPREAD = 1.5


@dataclass(frozen=True, slots=True)
class Hide:
    """Fill a region of the frame with grey, or from its surroundings."""

    region: RunLengths
    fill: str = GREY_FILL

    @classmethod
    def of(cls, mask: Mask, fill: str = GREY_FILL) -> "Hide":
        return cls(RunLengths.of(mask), fill)


@dataclass(frozen=True, slots=True)
class Paste:
    """Copy a region from the frame of another photo, named by its digest."""

    region: RunLengths
    donor: str
    # Painted out of the donor first, so that a background comes without its subject.
    cleared: RunLengths | None = None
    # Whether its edge fades into the photo.
    blended: bool = False


Edit: TypeAlias = Hide | Paste


@dataclass(frozen=True, slots=True)
class Picture:
    """One input to the model: a photo, by its digest, and perhaps an edit. Equal values are equal pixels."""

    photo: str
    edit: Edit | None = None


def render(picture: Picture, frame_of: Callable[[str], Frame]) -> Frame:
    """The model's input and the dashboard's preview both come from here."""
    frame, edit = frame_of(picture.photo), picture.edit
    if edit is None:
        return frame
    size = frame.shape[1], frame.shape[0]
    region, edited = edit.region.decode(*size), frame.copy()
    if isinstance(edit, Paste):
        source = frame_of(edit.donor)
        edited[region] = (_inpainted(source, edit.cleared.decode(*size)) if edit.cleared else source)[region]
        if edit.blended:
            share = ndimage.gaussian_filter(region.astype(np.float32), BLENDING_SPREAD)[..., None]
            edited = (frame + share * (edited - frame.astype(np.float32))).round().astype(np.uint8)
    elif edit.fill == INPAINTED:
        edited[region] = _inpainted(frame, region)[region]
    else:
        edited[region] = GREY
    return edited


def _inpainted(frame: Frame, region: Mask) -> Frame:
    """By Telea's method at half size, where it is several times faster and as smooth."""
    import cv2

    grown = cv2.dilate(region.astype(np.uint8), np.ones((3, 3), np.uint8))
    filled = cv2.inpaint(frame[::2, ::2], grown[::2, ::2], INPAINTING_RADIUS, cv2.INPAINT_TELEA)
    return np.where(region[..., None], cv2.resize(filled, region.shape[::-1]), frame)


def edit_to_text(edit: Edit) -> str:
    """The stored form: kind, size, argument and run lengths, parted by spaces."""
    kind, argument = (
        ("hide", edit.fill) if isinstance(edit, Hide) else ("blend" if edit.blended else "paste", edit.donor)
    )
    cleared = f" {edit.cleared.counts}" if isinstance(edit, Paste) and edit.cleared else ""
    return f"{kind} {edit.region.width} {edit.region.height} {argument} {edit.region.counts}{cleared}"


def edit_from_text(text: str) -> Edit:
    kind, width, height, argument, *counts = text.split(" ")
    region, *cleared = (RunLengths(each, int(width), int(height)) for each in counts)
    if kind == "hide":
        return Hide(region, argument)
    return Paste(region, argument, next(iter(cleared), None), kind == "blend")
