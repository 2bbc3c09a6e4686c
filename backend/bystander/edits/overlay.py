"""A frame with its objects' masks laid over it, to check that the two line up."""

import colorsys
from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from bystander.data.geometry import Frame
from bystander.data.masks import Mask

GOLDEN_TURN = 0.618
OPACITY = 0.35


def overlaid(frame: Frame, masks: Iterable[Mask]) -> Frame:
    picture = frame.copy()
    for number, mask in enumerate(masks):
        colour = 255 * np.array(colorsys.hsv_to_rgb((0.12 + number * GOLDEN_TURN) % 1, 0.9, 1))
        picture[mask] = (1 - OPACITY) * picture[mask] + OPACITY * colour
        picture[mask & ~ndimage.binary_erosion(mask, iterations=2)] = colour
    return picture
