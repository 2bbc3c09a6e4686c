"""A frame with masks laid over it. Each edge is a dark line beside a light one, so it shows on any colour."""

import colorsys
from collections.abc import Iterable

import numpy as np
import scipy

from bystander.data.geometry import Frame
from bystander.data.masks import Mask

GOLDEN_TURN = 0.618
OPACITY = 0.3


def overlaid(frame: Frame, masks: Iterable[Mask]) -> Frame:
    """With a tint for each mask."""
    picture, masks = frame.copy(), list(masks)
    for number, mask in enumerate(masks):
        colour = 255 * np.array(colorsys.hsv_to_rgb((0.12 + number * GOLDEN_TURN) % 1, 0.9, 1))
        picture[mask] = (1 - OPACITY) * picture[mask] + OPACITY * colour
    return outlined(picture, masks)


def outlined(frame: Frame, masks: Iterable[Mask]) -> Frame:
    """The lines lie outside each mask, which they would hide if it is small."""
    picture = frame.copy()
    for mask in masks:
        grown = scipy.ndimage.maximum_filter(mask, 3)
        picture[scipy.ndimage.maximum_filter(grown, 3) & ~grown] = 0
        picture[grown & ~mask] = 255
    return picture


def spotlit(frame: Frame, mask: Mask) -> Frame:
    """Dimmed but for the mask, whose colours stay true."""
    return outlined(np.where(mask[..., None], frame, frame.mean(axis=2, keepdims=True) / 3).astype(np.uint8), [mask])
