"""Photos on disk: their identity, and decoding them to upright RGB."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from bystander.data.dataset import Sample
from bystander.errors import BystanderError
from bystander.files import MB, read_bytes

MAX_PIXELS = 120_000_000
MAX_PHOTO_BYTES = 512 * MB
# A thin strip is small on disk, and vast once its short side is resized to the model's.
MAX_ASPECT = 100
ASPECT_TOLERANCE = 0.02
# The resize that follows still does most of the shrinking, so the frame hardly differs.
DRAFT_MARGIN = 3
QUARTER_TURNS = {
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
} | QUARTER_TURNS
# Scanners and medical cameras store 12 bits in a 16-bit file.
GREY_DEPTHS = (8, 12, 16)


class UnusablePhoto(BystanderError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot use {path}: {cause}. Mend or remove it, and run again.")
        self.cause = cause


@dataclass(frozen=True, slots=True, eq=False)
class Photo:
    """A sample whose file has been found, hashed and lined up with its annotations."""

    sample: Sample
    name: str
    digest: str
    # Upright (width, height).
    size: tuple[int, int]
    # Set where the annotations were drawn on the stored pixels of an EXIF-rotated photo.
    annotation_turn: Image.Transpose | None = None


def inspect_photo(sample: Sample, name: str) -> Photo:
    content = _content(sample.path)
    with _opened(content, sample.path) as image:
        size, turn = _upright(image)
    digest = hashlib.sha256(content).hexdigest()
    if sample.size is None or _same_shape(sample.size, size):
        return Photo(sample, name, digest, size)
    if turn is not None and _same_shape(sample.size, size[::-1]):
        return Photo(sample, name, digest, size, turn)
    raise UnusablePhoto(sample.path, "its shape is not the one in its annotations, so they cannot line up")


def upright_size(path: Path) -> tuple[int, int]:
    """(1, 1) for an unreadable file, which `inspect_photo` goes on to report."""
    try:
        with _opened(_content(path), path) as image:
            return _upright(image)[0]
    except UnusablePhoto:
        return 1, 1


def decode_photo(path: Path, digest: str, side: int | None = None) -> Image.Image:
    """Given the `side` that it will be shrunk to, a far larger JPEG is decoded at a reduced size."""
    content = _content(path)
    if hashlib.sha256(content).hexdigest() != digest:
        raise UnusablePhoto(path, "it changed after it was first read")
    with _opened(content, path) as image:
        if side:
            image.draft(None, (DRAFT_MARGIN * side,) * 2)
        # Pillow turns a TIFF as it loads it.
        turn = None if image.format == "TIFF" else TURNS.get(_orientation(image))
        return _to_rgb(image if turn is None else image.transpose(turn))


def _content(path: Path) -> bytes:
    try:
        return read_bytes(path, MAX_PHOTO_BYTES)
    except BystanderError as error:
        raise UnusablePhoto(path, f"it is missing, unreadable or over {MAX_PHOTO_BYTES // MB} MB") from error


@contextmanager
def _opened(content: bytes, path: Path) -> Iterator[Image.Image]:
    too_large = UnusablePhoto(path, f"it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with Image.open(io.BytesIO(content)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if max(image.size) > MAX_ASPECT * min(image.size):
                raise UnusablePhoto(path, f"it is over the limit of {MAX_ASPECT} times as long as it is wide")
            yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:
        raise UnusablePhoto(path, "it is truncated, damaged or not an image") from error


def _orientation(image: Image.Image) -> int:
    # For a PNG, getexif() decodes every pixel in search of a trailing chunk that cameras do not write.
    has_exif = image.format != "PNG" or "exif" in image.info
    return image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1


def _upright(image: Image.Image) -> tuple[tuple[int, int], Image.Transpose | None]:
    turn = QUARTER_TURNS.get(_orientation(image))
    # Pillow reports a TIFF's size already turned.
    turned = turn is not None and image.format != "TIFF"
    return (image.size[::-1] if turned else image.size), turn


def _same_shape(declared: tuple[int, int], actual: tuple[int, int]) -> bool:
    expected_width = declared[0] * actual[1] / declared[1]
    return abs(expected_width - actual[0]) <= max(1.5, ASPECT_TOLERANCE * actual[0])


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # A plain conversion clips 16-bit grey to white.
        levels = np.asarray(image).clip(0, 65535)
        depth = next(bits for bits in GREY_DEPTHS if int(levels.max()) < 2**bits)
        image = Image.fromarray((levels >> (depth - 8)).astype(np.uint8))
    elif image.mode == "F" and np.nanmax(np.asarray(image)) <= 1:
        image = image.point(lambda level: level * 255 + 0.5)
    return image.convert("RGB")
