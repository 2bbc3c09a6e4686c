"""Photos as cameras, scanners and editors save them."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from bystander.data.dataset import Instance, Sample
from bystander.data.geometry import Geometry
from bystander.data.photos import UnusablePhoto, decode_photo, inspect_photo
from bystander.edits.layout import Layout
from bystander.files import file_digest

LEVELS = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (32, 1))
GREY = Image.fromarray(LEVELS)
COLOUR = Image.fromarray(np.stack([LEVELS, LEVELS[:, ::-1], LEVELS // 2], axis=-1))


def decoded(path):
    return np.asarray(decode_photo(path, file_digest(path))).astype(int)


def inspect(path, size=None, box=(0, 0, 1, 1)):
    return inspect_photo(Sample(path, "train", frozenset({"cat"}), (Instance("cat", box),), size), path.name)


@pytest.mark.parametrize(
    ("name", "picture", "expected", "tolerance"),
    [
        ("cmyk.JPG", COLOUR.convert("CMYK"), COLOUR, 6),
        ("grey.png", GREY, GREY, 0),
        ("grey and alpha.png", GREY.convert("LA"), GREY, 0),
        ("palette.png", COLOUR.quantize(256), COLOUR, 0),
        ("rgba.png", COLOUR.convert("RGBA"), COLOUR, 0),
        ("16 bits.png", Image.fromarray(LEVELS.astype(np.uint16) * 257), GREY, 0),
        ("12 bits in 16.png", Image.fromarray(LEVELS.astype(np.uint16) * 16), GREY, 0),
        ("8 bits in 32.tif", GREY.convert("I"), GREY, 0),
        ("fractions.tif", Image.fromarray(LEVELS / np.float32(255)), GREY, 0),
    ],
)
def test_each_mode_gives_the_plain_rgb_picture(tmp_path, name, picture, expected, tolerance):
    picture.save(tmp_path / name)
    assert np.abs(decoded(tmp_path / name) - np.asarray(expected.convert("RGB"))).max() <= tolerance


def save_turned(path, orientation):
    """Stored as 64 by 32, with a white box."""
    stored, exif = Image.new("RGB", (64, 32)), Image.Exif()
    stored.paste("white", (8, 0, 32, 16))
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(path, exif=exif)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(stored))[..., 0] > 128


def mask_and_object(photo):
    geometry = Geometry(*photo.size, "stretch")
    frame = geometry.read_frame(photo.sample.path, photo.digest)
    return Layout(photo, geometry).extent("cat").pixels, frame[..., 0] > 128


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_box_drawn_on_the_upright_photo_lines_up(tmp_path, suffix, orientation):
    upright = save_turned(path := tmp_path / f"a.{suffix}", orientation)
    for pixels in mask_and_object(inspect(path, upright.shape[::-1], Image.fromarray(upright).getbbox())):
        np.testing.assert_array_equal(pixels, upright)


@pytest.mark.parametrize(("orientation", "scale"), [(1, 2), (1, 0.5), (5, 1), (6, 1), (7, 1), (8, 3)])
def test_a_box_drawn_on_the_stored_pixels_or_at_another_size_lines_up(tmp_path, orientation, scale):
    upright = save_turned(path := tmp_path / "a.jpg", orientation)
    photo = inspect(path, (int(64 * scale), int(32 * scale)), tuple(edge * scale for edge in (8, 0, 32, 16)))
    for pixels in mask_and_object(photo):
        np.testing.assert_array_equal(pixels, upright)


@pytest.mark.parametrize("declared", [(32, 64), (64, 64)])
def test_another_shape_cannot_line_up(tmp_path, declared):
    COLOUR.save(tmp_path / "a.jpg")
    with pytest.raises(UnusablePhoto, match="cannot line up"):
        inspect(tmp_path / "a.jpg", declared)


@pytest.mark.parametrize(("name", "kept"), [("a.jpg", -40), ("a.jpg", 100), ("a.jpg", 0), ("a.png", -40)])
def test_a_truncated_photo_is_never_padded(tmp_path, name, kept):
    COLOUR.save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UnusablePhoto, match=f"{name}: it is truncated"):
        decoded(path)
