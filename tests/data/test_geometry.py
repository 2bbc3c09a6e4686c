"""Masks follow the photo into the model's frame."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bystander.data.geometry import Geometry

SIDES = st.integers(8, 90)
SIZES = st.tuples(SIDES, SIDES)
GEOMETRIES = st.builds(
    Geometry,
    SIDES,
    SIDES,
    st.sampled_from(["pad", "crop", "stretch"]),
    st.floats(0.5, 1),
    rounds_down=st.booleans(),
    like_torch=st.booleans(),
)


@st.composite
def masks(draw):
    width, height = draw(SIZES)
    mask = np.zeros((height, width), dtype=bool)
    x, y = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    mask[y : y + draw(SIDES) // 2, x : x + draw(SIDES) // 2] = True
    return mask


def white_on_black(mask):
    return Image.fromarray(mask).convert("RGB")


def noise(size):
    return np.random.default_rng(size).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)


@given(GEOMETRIES, masks())
def test_a_mask_covers_what_its_object_colours_and_no_more(geometry, mask):
    frame, fitted = geometry.fit_photo(white_on_black(mask)), geometry.fit_mask(mask)
    assert frame.shape == (geometry.height, geometry.width, 3)
    assert frame[~fitted].max(initial=0) <= geometry.like_torch
    assert frame[fitted].min(initial=1) >= 1 - geometry.like_torch


@given(GEOMETRIES, SIZES)
def test_the_visible_part_is_what_fills_the_frame(geometry, size):
    x0, y0, x1, y1 = geometry.visible_xyxy(size)
    assert 0 <= x0 <= x1 <= size[0] and 0 <= y0 <= y1 <= size[1]
    around = np.zeros(size[::-1], dtype=bool)
    around[max(y0 - 1, 0) : y1 + 1, max(x0 - 1, 0) : x1 + 1] = True
    assert (geometry.fit_mask(around) == geometry.fit_mask(np.ones_like(around))).all()


@given(SIZES)
def test_padding_keeps_every_pixel_in_the_middle(size):
    side = max(size)
    frame = Geometry(side, side, "pad").fit_photo(Image.fromarray(noise(size)))
    left, top = ((side - each + 1) // 2 for each in size)
    assert (frame[top : top + size[1], left : left + size[0]] == noise(size)).all()
    assert frame.sum() == noise(size).sum()


@given(SIZES, SIZES, st.sampled_from(["bilinear", "bicubic"]))
def test_resizing_like_torch_gives_its_very_bytes(size, wanted, mode):
    frame = Geometry(*wanted, "stretch", 1, mode, like_torch=True).fit_photo(Image.fromarray(noise(size)))
    tensor = torch.from_numpy(noise(size)).permute(2, 0, 1)[None]
    theirs = torch.nn.functional.interpolate(tensor, wanted[::-1], mode=mode, antialias=True)
    np.testing.assert_array_equal(frame, theirs[0].permute(1, 2, 0).numpy())


def test_fields_that_came_later_leave_stored_digests_alone():
    assert repr(Geometry(8, 9, "pad")) == (
        "Geometry(width=8, height=9, resize='pad', crop_fraction=1.0, interpolation='bilinear', rounds_down=False, "
        "like_torch=False)"
    )
    assert repr(Geometry(8, 9, "pad", antialias=False)).endswith("like_torch=False, antialias=False)")


@given(st.integers(0, 2**32), st.sampled_from(["pad", "crop", "stretch", "border"]))
def test_a_box_lands_where_its_mask_does(seed, resize):
    rng = np.random.default_rng(seed)
    geometry = Geometry(*rng.integers(16, 90, 2).tolist(), resize, 1.0 if resize == "pad" else 0.875)
    size = tuple(rng.integers(8, 300, 2).tolist())
    (x0, x1), (y0, y1) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in size)
    mask, framed = np.zeros(size[::-1], bool), np.zeros((geometry.height, geometry.width), bool)
    mask[y0:y1, x0:x1] = framed[geometry.fit_box(size, (x0, y0, x1, y1))] = True
    exact = geometry.fit_mask(mask)
    assert not (exact & ~framed).any()
    assert framed.any(axis=0).sum() - exact.any(axis=0).sum() <= 2 or not exact.any()
