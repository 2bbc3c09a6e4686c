"""Edits as small values. Each renders itself, and has a stored form of one line."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
import scipy

from bystander.data.geometry import Frame
from bystander.data.masks import Mask, RunLengths
from bystander.edits.fills import FILLS, GREY, GREY_FILL, inpainted

# Part of the key of every edited picture's features. Raise it with any change to the pixels that an edit gives.
RENDERER_VERSION = 1
BLENDING_SPREAD = 1.5
FrameOf: TypeAlias = Callable[[str], Frame]
Colour: TypeAlias = tuple[int, int, int]


class Patch(NamedTuple):
    """A region that takes a colour, or the pixels of another photo, by its digest. A device can render these."""

    region: RunLengths
    source: Colour | str


class Edit(ABC):
    """A subclass is a frozen dataclass. Its stored form is one of its `kinds` and its arguments, parted by spaces."""

    __slots__ = ()
    kinds: ClassVar[tuple[str, ...]]
    # False where what is read back from its stored form cannot render.
    is_stored_whole: ClassVar[bool] = True
    _by_kind: ClassVar[dict[str, type["Edit"]]] = {}

    def __init_subclass__(cls) -> None:
        Edit._by_kind |= dict.fromkeys(cls.kinds, cls)

    @property
    def donors(self) -> tuple[str, ...]:
        """The digests of the other photos whose pixels it takes."""
        return ()

    @property
    def patch(self) -> Patch | None:
        """Where that is all that it does."""
        return None

    @abstractmethod
    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        """`frame` is left as it is."""

    @abstractmethod
    def to_text(self) -> str: ...

    @classmethod
    @abstractmethod
    def from_words(cls, kind: str, *arguments: str) -> "Edit": ...

    @staticmethod
    def from_text(text: str) -> "Edit":
        kind, *arguments = text.split(" ")
        return Edit._by_kind[kind].from_words(kind, *arguments)


@dataclass(frozen=True, slots=True)
class Hide(Edit):
    """Cover a region of the frame with one of FILLS."""

    kinds = ("hide",)
    region: RunLengths
    fill: str = GREY_FILL

    @classmethod
    def of(cls, mask: Mask, fill: str = GREY_FILL) -> "Hide":
        return cls(RunLengths.of(mask), fill)

    @property
    def patch(self) -> Patch | None:
        return Patch(self.region, GREY) if self.fill == GREY_FILL else None

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        return FILLS[self.fill](frame, _in_frame(self.region, frame))

    def to_text(self) -> str:
        return f"hide {self.region.width} {self.region.height} {self.fill} {self.region.counts}"

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "Hide":
        width, height, fill, counts = arguments
        return cls(RunLengths(counts, int(width), int(height)), fill)


@dataclass(frozen=True, slots=True)
class Paste(Edit):
    """Copy a region from the frame of another photo, named by its digest."""

    kinds = ("paste", "blend")
    region: RunLengths
    donor: str
    # Painted out of the donor first, so that a background comes without its subject.
    cleared: RunLengths | None = None
    # Whether its edge fades into the photo.
    blended: bool = False

    @property
    def donors(self) -> tuple[str, ...]:
        return (self.donor,)

    @property
    def patch(self) -> Patch | None:
        return None if self.cleared or self.blended else Patch(self.region, self.donor)

    @property
    def pixels(self) -> Mask:
        return self.region.decode(self.region.width, self.region.height)

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        region, source, edited = _in_frame(self.region, frame), frame_of(self.donor), frame.copy()
        if self.cleared:
            source = inpainted(source, _in_frame(self.cleared, frame))
        np.copyto(edited, source, where=region[..., None])
        if not self.blended:
            return edited
        share = scipy.ndimage.gaussian_filter(region.astype(np.float32), BLENDING_SPREAD)[..., None]
        return (frame + share * (edited - frame.astype(np.float32))).round().astype(np.uint8)

    def to_text(self) -> str:
        kind = "blend" if self.blended else "paste"
        text = f"{kind} {self.region.width} {self.region.height} {self.donor} {self.region.counts}"
        return f"{text} {self.cleared.counts}" if self.cleared else text

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "Paste":
        width, height, donor, *counts = arguments
        region, *cleared = (RunLengths(runs, int(width), int(height)) for runs in counts)
        return cls(region, donor, cleared[0] if cleared else None, kind == "blend")


@dataclass(frozen=True, slots=True)
class InAnother(Edit):
    """Another photo altogether, with an edit of its own: the control for a photo that has no room for one."""

    kinds = ("another",)
    donor: str
    edit: Edit

    @property
    def donors(self) -> tuple[str, ...]:
        return (self.donor, *self.edit.donors)

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        return self.edit.render(frame_of(self.donor), frame_of)

    def to_text(self) -> str:
        return f"another {self.donor} {self.edit.to_text()}"

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "InAnother":
        return cls(arguments[0], Edit.from_text(" ".join(arguments[1:])))


def _in_frame(region: RunLengths, frame: Frame) -> Mask:
    return region.decode(frame.shape[1], frame.shape[0])


@dataclass(frozen=True, slots=True)
class Picture:
    """One input to the model: a photo, by its digest, and perhaps an edit. Equal values are equal pixels."""

    photo: str
    edit: Edit | None = None

    def render(self, frame_of: FrameOf) -> Frame:
        """The model's input and the dashboard's preview both come from here."""
        frame = frame_of(self.photo)
        return self.edit.render(frame, frame_of) if self.edit else frame
