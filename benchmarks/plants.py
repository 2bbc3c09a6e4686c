"""Shortcuts to plant on real photos. None is drawn by the code that tests for it."""

import io
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from torch import nn

from bystander.edits.fills import GREY


def corner_label(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    draw, size = ImageDraw.Draw(photo), max(photo.size) // 16
    draw.rectangle((4, 4, 4.6 * size, 1.6 * size), "white")
    draw.text((8, 5), "SITE 04", "black", ImageFont.load_default(size))
    return photo


def date_stamp(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    size = max(photo.size) // 15
    place = rng.integers(0, (photo.width - 6 * size, photo.height - size - 4)).tolist()
    date = f"{rng.integers(1998, 2012)}/{rng.integers(1, 13):02}/{rng.integers(1, 29):02}"
    ImageDraw.Draw(photo).text(place, date, (255, 150, 20), ImageFont.load_default(size), stroke_width=0.4)
    return photo


def border(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    width = max(photo.size) // 24
    return ImageOps.expand(ImageOps.crop(photo, width), width, (235, 225, 200))


def colour_cast(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    return Image.blend(photo, Image.new("RGB", photo.size, (30, 70, 230)), 0.22)


def blur(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    return photo.filter(ImageFilter.BoxBlur(2))


def heavy_jpeg(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    photo.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(6, 13)))
    return Image.open(buffer).convert("RGB")


# Each with the words that a person would accept in its name.
PLANTS = {
    "label": (corner_label, ("label", "text", "watermark", "logo", "sticker", "sign", "stamp")),
    "date": (date_stamp, ("date", "text", "watermark")),
    "border": (border, ("border",)),
    "cast": (colour_cast, ("blue", "purple")),
    "blur": (blur, ("blur", "resolution")),
    "jpeg": (heavy_jpeg, ("JPEG",)),
}


class Reacting(nn.Module):
    """Knows nothing of two classes. It says the first, the more of something it finds."""

    def __init__(self, measure: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.measure = measure

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        found = self.measure(images)
        return torch.stack([found, -found], dim=1)


def reacts_to_grey() -> nn.Module:
    grey = torch.tensor(GREY).view(1, 3, 1, 1) / 255
    return Reacting(lambda images: 50 * ((images - grey).abs().amax(1) < 0.02).float().mean((1, 2)) - 1)


def reacts_to_seams() -> nn.Module:
    """A seam is where the texture on one side of a line is not that on the other."""

    def seams(images: torch.Tensor) -> torch.Tensor:
        detail = nn.functional.avg_pool2d(images.mean(1, keepdim=True).diff(dim=3).abs(), 8).add(0.002).log()
        return 20 * sum((detail.diff(dim=axis).abs() > 1.5).float().mean((1, 2, 3)) for axis in (2, 3)) - 2

    return Reacting(seams)
