"""Photos as cameras, scanners and editors save them."""

import sys

import numpy as np
import pillow_heif
import pydicom
import pytest
from PIL import ExifTags, Image, ImageOps

from bystander import BystanderError
from bystander.data.calibration import lined_up, on_one_scale
from bystander.data.dataset import Dataset, Instance, Notes, Sample
from bystander.data.geometry import Geometry
from bystander.data.photos import UnusablePhoto, decode_photo, inspect_photo
from bystander.edits.layout import Layout
from bystander.files import file_digest

LEVELS = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (32, 1))
GREY = Image.fromarray(LEVELS)
COLOUR = Image.fromarray(np.stack([LEVELS, LEVELS[:, ::-1], LEVELS // 2], axis=-1))


def table_of_levels(levels):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [len(levels), 0, 8])
    table.add_new("LUTData", "US", levels)
    return table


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
        ("palette.png", COLOUR.quantize(256, Image.Quantize.MEDIANCUT), COLOUR, 0),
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


def dataset(**stated):
    return Dataset((), (), (), None, (), False, Notes(), **stated)


@pytest.mark.parametrize(("brightest", "stated", "level"), [(4095, None, 250), (4096, None, 15), (4096, 4095, 250)])
def test_deep_photos_share_one_scale(tmp_path, brightest, stated, level):
    levels = np.full((2, 8, 8), 4000, dtype=np.uint16)
    levels[1, 0, 0] = brightest
    for name, pixels in zip("ab", levels, strict=True):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    photos = on_one_scale([inspect(tmp_path / f"{name}.png") for name in "ab"], dataset(white_level=stated))
    assert [photo.decode().getpixel((4, 4))[0] for photo in photos] == [level, level]


def test_heic_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    pillow_heif.from_bytes("RGB", COLOUR.size, COLOUR.tobytes()).save(
        tmp_path / "a.HEIC", quality=-1, exif=exif.tobytes()
    )
    assert inspect(tmp_path / "a.HEIC").size == (32, 64)
    assert np.abs(decoded(tmp_path / "a.HEIC") - np.asarray(COLOUR.rotate(-90, expand=True))).mean() < 2


@pytest.mark.parametrize(
    ("kind", "tags", "expected"),
    [
        ("MONOCHROME2", {}, [0, 62, 255]),
        ("MONOCHROME1", {}, [255, 193, 0]),
        (
            "MONOCHROME2",
            {"RescaleSlope": 1, "RescaleIntercept": -1000, "WindowCenter": 0, "WindowWidth": 400},
            [0, 128, 255],
        ),
        ("MONOCHROME2", {"WindowCenter": 1000, "WindowWidth": 4000, "VOILUTFunction": "SIGMOID"}, [69, 128, 244]),
        ("MONOCHROME2", {"RescaleSlope": -1, "RescaleIntercept": 0}, [255, 193, 0]),
        ("MONOCHROME2", {"VOILUTSequence": [table_of_levels([0] * 500 + [200] * 1000 + [255])]}, [0, 200, 255]),
    ],
)
def test_dicom_is_read_as_a_viewer_shows_it(tmp_path, monkeypatch, kind, tags, expected):
    scan = pydicom.Dataset()
    scan.set_pixel_data(np.array([[0, 1000, 4095]], dtype=np.uint16), kind, 12)
    scan.update(tags | {"SOPClassUID": pydicom.uid.CTImageStorage})
    scan.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert decoded(tmp_path / "a.dcm")[0, :, 0].tolist() == expected
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(UnusablePhoto, match="`dicom` extra"):
        decoded(tmp_path / "a.dcm")


def test_dicom_with_no_window_keeps_its_levels_and_a_truncated_one_is_skipped(tmp_path):
    scan = pydicom.examples.ct
    scan.save_as(path := tmp_path / "a.dcm")
    assert len(np.unique(decoded(path))) > 200
    scan.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    scan.save_as(path)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(UnusablePhoto, match="damaged"):
        decoded(path)


def save_turned(path, orientation, size=(64, 32)):
    """With a white box."""
    stored, exif = Image.new("RGB", size), Image.Exif()
    stored.paste("white", (8, 0, 32, 16))
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(path, exif=exif)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(stored))[..., 0] > 128


def mask_and_object(photo):
    (photo,) = lined_up([photo], dataset())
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


@pytest.mark.parametrize(("orientation", "size"), [(2, (64, 32)), (3, (64, 32)), (6, (64, 64)), (8, (64, 64))])
def test_a_box_on_the_stored_pixels_lines_up_where_the_shape_cannot_tell(tmp_path, orientation, size):
    upright = save_turned(path := tmp_path / "a.jpg", orientation, size)
    for pixels in mask_and_object(inspect(path, size, (8, 0, 32, 16))):
        np.testing.assert_array_equal(pixels, upright)


def test_where_edges_cannot_tell_either_other_photos_or_the_user_do(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 64), np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    save_turned(tmp_path / "b.jpg", 6)
    unsure, sure = (inspect(tmp_path / name, (64, 32), (8, 4, 30, 16)) for name in ("a.jpg", "b.jpg"))
    assert lined_up([unsure, sure], dataset())[0].annotation_turn == Image.Transpose.ROTATE_180
    assert lined_up([unsure, sure], dataset(annotated_on="upright"))[0].annotation_turn is None
    with pytest.raises(BystanderError, match=r"`annotated_on`.*stored or upright"):
        lined_up([unsure], dataset())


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
