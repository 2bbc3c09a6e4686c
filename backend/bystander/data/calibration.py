"""What only the data set as a whole can tell of a photo: the scale of its greys, and which way up it was annotated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage

from bystander.config import setting
from bystander.data.dataset import Dataset
from bystander.data.photos import WHITE_LEVELS, Photo, UnusablePhoto, needed_white_level
from bystander.errors import BystanderError

PHOTOS_COMPARED = 50
COMPARING_SIDE = 256
# How much better outlines must follow the photos' edges one way than the other. A few may do so by chance.
MARGIN, MARGIN_OF_ONE_PHOTO = 1.3, 5
SHARED_REACH = 8
SAME_OVERLAP = 0.9
UNSURE = (
    "Photos left out: EXIF turns them, and their objects may have been drawn before or after that. "
    f"Set {setting('annotated_on')} to stored or upright"
)


def on_one_scale(photos: list[Photo], dataset: Dataset) -> list[Photo]:
    """Photos of more than 8 bits all get the least white level that holds every one of them."""
    level = dataset.white_level or 0
    for photo in photos:
        if photo.is_deep and not dataset.white_level and level < max(WHITE_LEVELS):
            level = max(level, needed_white_level(photo.sample.path))
    return [replace(photo, white_level=level or None) if photo.is_deep else photo for photo in photos]


def lined_up(photos: list[Photo], dataset: Dataset) -> list[Photo]:
    """A half turn, a flip, and any turn of a square leave a photo's shape as it was, so the shape cannot tell."""
    unsure = [photo for photo in photos if photo.unsure_turn is not None and photo.sample.instances]
    if not unsure:
        return photos
    drawn_on = dataset.annotated_on or _by_shapes(photos) or _by_edges(unsure)
    if drawn_on is None:
        for photo in unsure:
            dataset.notes.add(UNSURE, photo.name)
        if 2 * len(unsure) > len(photos):
            raise BystanderError(f"{UNSURE}. That is {len(unsure):,} of {len(photos):,}, such as {unsure[0].name}.")
        left_out = set(unsure)
        return [photo for photo in photos if photo not in left_out]
    for photo in unsure:
        dataset.notes.add(
            f"Photos that EXIF turns, whose objects are taken as drawn on the {drawn_on} pixels", photo.name
        )
    turned = set(unsure) if drawn_on == "stored" else set()
    return [replace(photo, annotation_turn=photo.unsure_turn) if photo in turned else photo for photo in photos]


def _by_shapes(photos: Sequence[Photo]) -> str | None:
    """One tool annotated them all, and the photos whose shape a turn changes show what it did."""
    told = {"upright" if photo.annotation_turn is None else "stored" for photo in photos if photo.shape_tells}
    return told.pop() if len(told) == 1 else None


def _by_edges(photos: Sequence[Photo]) -> str | None:
    strengths = list(filter(None, map(_edge_strengths, photos[:PHOTOS_COMPARED])))
    if not strengths:
        return "upright"
    upright, stored = np.sum(strengths, axis=0)
    margin = MARGIN + MARGIN_OF_ONE_PHOTO / len(strengths)
    if stored > margin * upright:
        return "stored"
    return "upright" if upright > margin * stored else None


def _edge_strengths(photo: Photo) -> tuple[float, float] | None:
    """How much the photo changes along its objects' outlines: as they are, and turned. None where those are alike."""
    assert photo.unsure_turn is not None
    try:
        picture = photo.decode(COMPARING_SIDE)
    except UnusablePhoto:
        return None
    square, size = (COMPARING_SIDE, COMPARING_SIDE), photo.sample.size or photo.size
    pixels = np.asarray(picture.resize(square), dtype=float)
    edges = ndimage.gaussian_gradient_magnitude(pixels, 1, axes=(0, 1)).sum(axis=2)
    drawn = Image.new("1", size)
    for each in photo.sample.instances:
        if each.mask:
            drawn.paste(1, mask=Image.fromarray(each.mask.decode(*size)))
        else:
            x0, y0, x1, y1 = map(round, each.box_xyxy)
            drawn.paste(1, (x0, y0, x1, y1))
    masks = [np.asarray(way.resize(square)) for way in (drawn, drawn.transpose(photo.unsure_turn))]
    if np.logical_and(*masks).sum() >= SAME_OVERLAP * np.logical_or(*masks).sum():
        return None
    upright, stored = (mask ^ ndimage.binary_erosion(mask, border_value=1) for mask in masks)
    # An edge speaks for neither where the two outlines run together, or along the photo's own border.
    telling = ~np.logical_and(*(ndimage.binary_dilation(each, iterations=SHARED_REACH) for each in (upright, stored)))
    telling &= ndimage.binary_erosion(np.ones(square, dtype=bool), iterations=SHARED_REACH)
    if not ((upright & telling).any() and (stored & telling).any()):
        return 0, 0
    return float(edges[upright & telling].mean()), float(edges[stored & telling].mean())
