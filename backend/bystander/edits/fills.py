"""What takes the place of a hidden region."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from bystander.data.geometry import Frame
from bystander.data.masks import Mask

# The ImageNet mean, which is about zero after the usual normalisation.
GREY = (124, 116, 104)
# No repair ever trains on the blurred fill, so the gate can tell one that has only learnt to read its own.
GREY_FILL, INPAINTED, BLURRED = "grey", "inpaint", "blur"
INPAINTING_RADIUS = 3
# As a share of the frame's longer side.
BLUR_SPREAD = 0.06


def greyed(frame: Frame, region: Mask) -> Frame:
    import cv2

    # NumPy's masked assignment takes twenty times as long.
    cv2.copyTo(_grey(frame.shape), np.ascontiguousarray(region).view(np.uint8), edited := frame.copy())
    return edited


@lru_cache(4)
def _grey(shape: tuple[int, ...]) -> Frame:
    return np.full(shape, GREY, dtype=np.uint8)


def inpainted(frame: Frame, region: Mask) -> Frame:
    """By Telea's method at half size, where it is several times faster and as smooth."""
    import cv2

    grown = cv2.dilate(region.astype(np.uint8), np.ones((3, 3), np.uint8))
    filled = cv2.inpaint(frame[::2, ::2], grown[::2, ::2], INPAINTING_RADIUS, cv2.INPAINT_TELEA)
    return np.where(region[..., None], cv2.resize(filled, region.shape[::-1]), frame)


def blurred(frame: Frame, region: Mask) -> Frame:
    import cv2

    small = cv2.resize(frame, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(small, (0, 0), BLUR_SPREAD * max(small.shape[:2]))
    return np.where(region[..., None], cv2.resize(smooth, region.shape[::-1]), frame)


FILLS: dict[str, Callable[[Frame, Mask], Frame]] = {GREY_FILL: greyed, INPAINTED: inpainted, BLURRED: blurred}
