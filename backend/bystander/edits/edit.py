"""Edits as values, and the one function that renders them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from bystander.data.geometry import Frame
from bystander.data.masks import Mask, RunLengths

# The ImageNet mean, which is about zero after the usual normalisation.
GREY = (124, 116, 104)


@dataclass(frozen=True, slots=True)
class Hide:
    """Fill a region of the frame with grey."""

    region: RunLengths

    @classmethod
    def of(cls, mask: Mask) -> "Hide":
        return cls(RunLengths.of(mask))


@dataclass(frozen=True, slots=True)
class Paste:
    """Copy a region from the frame of another photo, named by its digest."""

    region: RunLengths
    donor: str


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
    region = edit.region.decode(frame.shape[1], frame.shape[0])
    edited = frame.copy()
    edited[region] = GREY if isinstance(edit, Hide) else frame_of(edit.donor)[region]
    return edited


def edit_to_text(edit: Edit) -> str:
    """The stored form: kind, size, argument and run lengths, parted by spaces."""
    kind, argument = ("hide", "grey") if isinstance(edit, Hide) else ("paste", edit.donor)
    return f"{kind} {edit.region.width} {edit.region.height} {argument} {edit.region.counts}"


def edit_from_text(text: str) -> Edit:
    kind, width, height, argument, counts = text.split(" ")
    region = RunLengths(counts, int(width), int(height))
    return Hide(region) if kind == "hide" else Paste(region, argument)
