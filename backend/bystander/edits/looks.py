"""Looks: properties of a whole photo, each with a way to give it to a photo that lacks it."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from bystander.data.geometry import Frame
from bystander.data.masks import RunLengths, bounds_xyxy
from bystander.edits.edit import Edit, FrameOf, Patch
from bystander.edits.layout import Box, Layout
from bystander.errors import BystanderError
from bystander.files import digest_of

ImageFunction: TypeAlias = Callable[[Image.Image], Image.Image]
# In percent. A model that has learnt one strength of a look should meet it among these.
STRENGTHS = (60, 80, 100, 120)
# Directions in RGB, from grey.
HUES = {
    "red": (1, -0.5, -0.5),
    "orange": (0.87, 0, -0.87),
    "yellow": (0.5, 0.5, -1),
    "green": (-0.5, 1, -0.5),
    "cyan": (-1, 0.5, 0.5),
    "blue": (-0.65, -0.33, 0.98),
    "purple": (0.5, -1, 0.5),
}
BORDER_COLOURS = {
    "black": (0, 0, 0),
    "grey": (128, 128, 128),
    "white": (250, 248, 240),
    "red": (210, 30, 30),
    "yellow": (240, 210, 40),
    "green": (40, 160, 60),
    "blue": (40, 70, 210),
    "purple": (190, 50, 190),
}
BORDER_WIDTH = 0.06


def _tinted(hue: tuple[float, ...], image: Image.Image, strength: float) -> Image.Image:
    # Part gain, as from a lamp, and part haze, as from a filter.
    pixels = np.asarray(image, dtype=np.float32)
    return _image(pixels + strength * np.array(hue) * (0.16 * pixels + 20))


def _enhanced(kind: Callable, factor: float, image: Image.Image, strength: float) -> Image.Image:
    return kind(image).enhance(factor**strength)


def _blurred(image: Image.Image, strength: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(strength * max(image.size) / 130))


def _shrunk(resample: Image.Resampling, image: Image.Image, strength: float) -> Image.Image:
    return image.resize([max(round(side / (1 + 3 * strength)), 1) for side in image.size]).resize(image.size, resample)


def _compressed(image: Image.Image, strength: float) -> Image.Image:
    image.save(buffer := io.BytesIO(), "JPEG", quality=round(9 / strength))
    return Image.open(buffer).convert("RGB")


def _grainy(image: Image.Image, strength: float) -> Image.Image:
    pixels = np.asarray(image)
    return _image(pixels + np.random.default_rng(int(pixels.sum())).normal(0, 16 * strength, pixels.shape))


def _vignetted(image: Image.Image, strength: float) -> Image.Image:
    rows, columns = (np.linspace(-1, 1, side) ** 2 / 2 for side in image.size[::-1])
    return _image(np.asarray(image) * (1 - strength * (rows[:, None] + columns) ** 1.3).clip(0)[..., None])


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


@dataclass(frozen=True)
class Look:
    name: str
    # Looks of one family are alternatives: a class is tested for one of them, and none is another's control.
    family: str

    def edit(self, layout: Layout, strength: int) -> Edit:
        return Restyle(self.name, strength, bounds_xyxy(layout.content))


@dataclass(frozen=True)
class Filter(Look):
    # It takes a strength near 1.
    apply: Callable[[Image.Image, float], Image.Image]


@dataclass(frozen=True)
class Border(Look):
    colour: tuple[int, int, int]

    def edit(self, layout: Layout, strength: int) -> Edit:
        return Paint(RunLengths.of(layout.content & ~layout.inset(BORDER_WIDTH * strength / 100)), self.colour)


FILTERS = {
    look.name: look
    for look in (
        *(Filter(f"{name} cast", "colour", partial(_tinted, hue)) for name, hue in HUES.items()),
        Filter("greyscale", "saturation", partial(_enhanced, ImageEnhance.Color, 0)),
        Filter("faded colour", "saturation", partial(_enhanced, ImageEnhance.Color, 0.35)),
        Filter("vivid colour", "saturation", partial(_enhanced, ImageEnhance.Color, 2.2)),
        Filter("darkness", "brightness", partial(_enhanced, ImageEnhance.Brightness, 0.5)),
        Filter("brightness", "brightness", partial(_enhanced, ImageEnhance.Brightness, 1.6)),
        Filter("low contrast", "contrast", partial(_enhanced, ImageEnhance.Contrast, 0.5)),
        Filter("high contrast", "contrast", partial(_enhanced, ImageEnhance.Contrast, 1.7)),
        Filter("blur", "sharpness", _blurred),
        Filter("sharpening", "sharpness", partial(_enhanced, ImageEnhance.Sharpness, 5)),
        Filter("low resolution", "sharpness", partial(_shrunk, Image.Resampling.BICUBIC)),
        Filter("pixelation", "pixels", partial(_shrunk, Image.Resampling.NEAREST)),
        Filter("heavy JPEG", "compression", _compressed),
        Filter("grain", "grain", _grainy),
        Filter("vignette", "edges", _vignetted),
    )
}
LOOKS: dict[str, Look] = FILTERS | {
    f"{name} border": Border(f"{name} border", "edges", colour) for name, colour in BORDER_COLOURS.items()
}


@dataclass(frozen=True)
class OwnLook(Look):
    """A user's function."""

    function: ImageFunction = field(compare=False)
    # Of what it does to a test card, so that a changed function is never answered from the cache.
    key: str

    @classmethod
    def of(cls, name: str, function: ImageFunction) -> "OwnLook":
        rows, columns = np.indices((96, 96))
        card = np.dstack([2 * rows, 2 * columns, rows * columns % 251]).astype(np.uint8)
        cards = (_changed(each, (0, 0, 96, 96), function, name).tobytes() for each in (card, 255 - card))
        return cls(name, name, function, digest_of(name, *cards)[:16])

    def edit(self, layout: Layout, strength: int) -> Edit:
        return OwnEdit(self.key, bounds_xyxy(layout.content), self)


@dataclass(frozen=True, slots=True)
class Restyle(Edit):
    """Give one of FILTERS to the box of the frame that is not padding."""

    kinds = ("look",)
    look: str
    strength: int
    box: Box

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        return _changed(frame, self.box, lambda image: FILTERS[self.look].apply(image, self.strength / 100), self.look)

    def to_text(self) -> str:
        return " ".join(map(str, ("look", self.strength, *self.box, self.look)))

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "Restyle":
        strength, x0, y0, x1, y1 = map(int, arguments[:5])
        return cls(" ".join(arguments[5:]), strength, (x0, y0, x1, y1))


@dataclass(frozen=True, slots=True)
class Paint(Edit):
    kinds = ("paint",)
    region: RunLengths
    colour: tuple[int, int, int]

    @property
    def patch(self) -> Patch:
        return Patch(self.region, self.colour)

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        return np.where(self.region.decode(*frame.shape[1::-1])[..., None], np.array(self.colour, np.uint8), frame)

    def to_text(self) -> str:
        return " ".join(map(str, ("paint", self.region.width, self.region.height, *self.colour, self.region.counts)))

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "Paint":
        width, height, red, green, blue = map(int, arguments[:5])
        return cls(RunLengths(arguments[5], width, height), (red, green, blue))


@dataclass(frozen=True, slots=True)
class OwnEdit(Edit):
    """Its stored form has no function, so a scan keeps its pictures for the pages."""

    kinds = ("own",)
    is_stored_whole = False
    key: str
    box: Box
    look: OwnLook | None = field(default=None, compare=False)

    def render(self, frame: Frame, frame_of: FrameOf) -> Frame:
        if self.look is None:
            raise BystanderError("This picture was made by a function that is not here. Scan again with `looks=`.")
        return _changed(frame, self.box, self.look.function, self.look.name)

    def to_text(self) -> str:
        return " ".join(map(str, ("own", self.key, *self.box)))

    @classmethod
    def from_words(cls, kind: str, *arguments: str) -> "OwnEdit":
        x0, y0, x1, y1 = map(int, arguments[1:])
        return cls(arguments[0], (x0, y0, x1, y1))


def _changed(frame: Frame, box: Box, function: ImageFunction, name: str) -> Frame:
    whole = Image.fromarray(frame).copy()
    try:
        changed = function(part := whole.crop(box))
    except Exception as error:
        raise BystanderError(f"The look {name!r} failed on a picture: {type(error).__name__}: {error}") from error
    if not isinstance(changed, Image.Image):
        raise BystanderError(f"The look {name!r} must return a PIL image, and gave a {type(changed).__name__}.")
    whole.paste(changed.convert("RGB").resize(part.size), box)
    return np.asarray(whole)
