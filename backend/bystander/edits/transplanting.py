"""Choosing what of a region to move into another photo, and the patch to hold it against."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import scipy

from bystander.data.generated_masks import CLASS_ITSELF
from bystander.data.masks import Mask, RunLengths
from bystander.edits.edit import Paste
from bystander.edits.layout import Layout

# As a share of the frame.
SMALL = 0.1
MIN_LANDING = 0.5
# In pixels, round what must stay behind.
CLEARANCE = 3


def transplant(
    name: str, donors: Iterable[Layout], others: Iterable[Layout], host: Layout
) -> tuple[Paste, Paste] | None:
    """The region from the donor that shows it best, and the same shape from the other photo that is plainest there."""
    free = host.content & ~host.subjects
    donor = max(donors, key=lambda each: np.count_nonzero(each.region(name) & ~each.subjects & free), default=None)
    if donor is None:
        return None
    shape = whole = donor.region(name) & ~_left_behind(donor, name)
    # A label in a corner would be cut in two by a host of another shape.
    is_small = whole.mean() <= SMALL
    shape = _mostly(shape, ~host.subjects if is_small else free, host.content)
    other = min(others, key=lambda each: np.count_nonzero(shape & (each.subjects | ~each.content)), default=None)
    if other is None:
        return None
    shape = _mostly(shape, ~other.subjects & (other.content | is_small), shape)
    if not shape.any():
        return None
    region = RunLengths.of(shape)
    return Paste(region, donor.digest, blended=True), Paste(region, other.digest, blended=True)


def _left_behind(donor: Layout, name: str) -> Mask:
    """The donor's subject, and small things that lie on the region, since either would be mistaken for it."""
    most = min(SMALL, donor.region(name).mean() / 2)
    others = (donor.region(other) for other in donor.region_names if other not in (name, CLASS_ITSELF))
    behind = reduce(np.logical_or, (mask for mask in others if mask.mean() <= most), donor.subjects)
    return scipy.ndimage.maximum_filter(behind, 2 * CLEARANCE + 1)


def _mostly(shape: Mask, room: Mask, fallback: Mask) -> Mask:
    """Where little of a shape would be left it could not be recognised, and the control covers as much."""
    return shape & (room if np.count_nonzero(shape & room) >= MIN_LANDING * np.count_nonzero(shape) else fallback)
