"""Photos on disk: their identity, and decoding them to upright RGB."""

import hashlib
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from bystander.data.codecs import DICOM_SUFFIXES, HEIC_SUFFIXES, CannotDecode, allow_heic, open_dicom
from bystander.data.dataset import Sample
from bystander.data.masks import RunLengths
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
# Fractions, and 8, 12 and 16 bits: scanners and medical cameras store 12 in a 16-bit file.
WHITE_LEVELS = (1, 255, 4095, 65535)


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
    # The photo's EXIF turn, where that leaves its shape as it is. Where it does not, the declared shape tells.
    unsure_turn: Image.Transpose | None = None
    shape_tells: bool = False
    # Whether it has more than 8 bits, and if so, the level that is white in its data set.
    is_deep: bool = False
    white_level: int | None = None
    # The masks of each region, on the upright photo. They tile it, so they are kept apart from the objects.
    regions: Mapping[str, Sequence[RunLengths]] = field(default_factory=dict)

    @property
    def pixels_key(self) -> str:
        """For a cache of what was computed from the decoded photo."""
        return f"{self.digest} {self.white_level}" if self.white_level else self.digest

    def decode(self, side: int | None = None) -> Image.Image:
        return decode_photo(self.sample.path, self.digest, side, self.white_level)


def inspect_photo(sample: Sample, name: str) -> Photo:
    content = _content(sample.path)
    with _opened(content, sample.path) as image:
        size, turn, is_deep = _upright_size(image), TURNS.get(_orientation(image)), _is_deep(image)
    photo = Photo(sample, name, hashlib.sha256(content).hexdigest(), size, is_deep=is_deep)
    if sample.size is None:
        return photo
    stored = size[::-1] if turn in QUARTER_TURNS.values() else size
    fits_upright, fits_stored = _same_shape(sample.size, size), _same_shape(sample.size, stored)
    if fits_upright and fits_stored:
        return replace(photo, unsure_turn=turn)
    if fits_upright or fits_stored:
        return replace(photo, annotation_turn=turn if fits_stored else None, shape_tells=True)
    raise UnusablePhoto(sample.path, "its shape is not the one in its annotations, so they cannot line up")


def photo_size(path: Path, upright: bool = True) -> tuple[int, int]:
    """(1, 1) for an unreadable file, which `inspect_photo` goes on to report."""
    try:
        with _opened(_content(path), path) as image:
            size = _upright_size(image)
            return size if upright or _orientation(image) not in QUARTER_TURNS else size[::-1]
    except UnusablePhoto:
        return 1, 1


def needed_white_level(path: Path) -> int:
    """0 for an unreadable file, which decoding goes on to report."""
    try:
        with _opened(_content(path), path) as image:
            return _least_white_level(np.asarray(image))
    except UnusablePhoto:
        return 0


def looks_like_mask(path: Path) -> bool:
    """Nearly all of it is in a few flat tones, on black or from a palette."""
    try:
        with _opened(_content(path), path) as image:
            has_palette = image.mode in ("1", "P")
            tones = np.asarray(image.resize((64, 64), Image.Resampling.NEAREST).convert("L")) // 8
    except UnusablePhoto:
        return False
    counts = np.bincount(tones.ravel())
    is_flat = np.sort(counts)[-6:].sum() >= 0.97 * tones.size
    return bool(is_flat and (has_palette or counts[0] or tones.min() == 255 // 8))


def decode_photo(path: Path, digest: str, side: int | None = None, white_level: int | None = None) -> Image.Image:
    """Given the `side` that it will be shrunk to, a far larger JPEG is decoded at a reduced size."""
    content = _content(path)
    if hashlib.sha256(content).hexdigest() != digest:
        raise UnusablePhoto(path, "it changed after it was first read")
    with _opened(content, path) as image:
        if side:
            image.draft(None, (DRAFT_MARGIN * side,) * 2)
        # Pillow turns a TIFF as it loads it.
        turn = None if image.format == "TIFF" else TURNS.get(_orientation(image))
        return _to_rgb(image if turn is None else image.transpose(turn), white_level)


def _content(path: Path) -> bytes:
    try:
        return read_bytes(path, MAX_PHOTO_BYTES)
    except BystanderError as error:
        raise UnusablePhoto(path, f"it is missing, unreadable or over {MAX_PHOTO_BYTES // MB} MB") from error


@contextmanager
def _opened(content: bytes, path: Path) -> Iterator[Image.Image]:
    too_large = UnusablePhoto(path, f"it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    is_heic, is_dicom = path.suffix.lower() in HEIC_SUFFIXES, path.suffix.lower() in DICOM_SUFFIXES
    try:
        if is_heic:
            allow_heic()
        with open_dicom(content, MAX_PIXELS) if is_dicom else Image.open(io.BytesIO(content)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if max(image.size) > MAX_ASPECT * min(image.size):
                raise UnusablePhoto(path, f"it is over the limit of {MAX_ASPECT} times as long as it is wide")
            yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except CannotDecode as error:
        raise UnusablePhoto(path, str(error)) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UnusablePhoto(path, f"it is truncated, damaged or not {'HEIC' if is_heic else 'an image'}") from error


def _orientation(image: Image.Image) -> int:
    # For a PNG, getexif() decodes every pixel in search of a trailing chunk that cameras do not write.
    has_exif = image.format != "PNG" or "exif" in image.info
    return image.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    # Pillow reports a TIFF's size already turned.
    turned = _orientation(image) in QUARTER_TURNS and image.format != "TIFF"
    return image.size[::-1] if turned else image.size


def _same_shape(declared: tuple[int, int], actual: tuple[int, int]) -> bool:
    expected_width = declared[0] * actual[1] / declared[1]
    return abs(expected_width - actual[0]) <= max(1.5, ASPECT_TOLERANCE * actual[0])


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _least_white_level(levels: np.ndarray) -> int:
    possible = WHITE_LEVELS if levels.dtype.kind == "f" else WHITE_LEVELS[1:]
    brightest = np.nan_to_num(levels).max()
    return next((level for level in possible if brightest <= level), possible[-1])


def _to_rgb(image: Image.Image, white_level: int | None) -> Image.Image:
    if _is_deep(image):
        # A plain conversion clips 16-bit grey to white.
        levels = np.nan_to_num(np.asarray(image))
        white = white_level or _least_white_level(levels)
        scaled = levels * 255 + 0.5 if white == 1 else levels * np.float32(256 / (white + 1))
        image = Image.fromarray(scaled.clip(0, 255).astype(np.uint8))
    return image.convert("RGB")
