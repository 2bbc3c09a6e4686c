"""Choosing what to paste from one photo into another."""

import numpy as np

from bystander.data.masks import Mask
from bystander.edits.layout import Layout

MIN_PASTED_SHARE = 0.5


def region_pasting(name: str, donor: Layout, target: Layout, protected: Mask, shunned: str) -> Mask | None:
    """The donor's object where it stands, or None if under half of it would land.

    The donor's other objects stay behind where they have masks, and `shunned` does in any case.
    """
    pixels = donor.extent(name).pixels
    region = pixels & ~donor.masks_except(name) & ~donor.extent(shunned).pixels & target.content & ~protected
    landed = np.count_nonzero(region)
    return region if landed and landed >= MIN_PASTED_SHARE * np.count_nonzero(pixels) else None
