"""Choosing what to paste from one photo into another."""

from collections.abc import Iterable

import numpy as np

from bystander.data.masks import Mask, RunLengths
from bystander.edits.edit import Paste
from bystander.edits.layout import Layout

MIN_PASTED_SHARE = 0.5
# An unrelated patch may show this much of something that is not unrelated.
MAX_STRAY_SHARE = 0.05
MIN_BACKGROUND_SHARE = 0.1


def pasted_object(name: str, donors: Iterable[Layout], target: Layout, other: str) -> Paste | None:
    """The object where it stands in the first donor from which half of it would land.

    The target's `other` is never covered, and the donor's stays behind, as do its further objects that have masks.
    """
    room = target.content & ~target.main(other).pixels
    for donor in donors:
        pixels = donor.extent(name).pixels
        region = pixels & room & ~donor.masks_except(name) & ~donor.main(other).pixels
        if np.count_nonzero(region) >= max(MIN_PASTED_SHARE * np.count_nonzero(pixels), 1):
            return Paste(RunLengths.of(region), donor.digest)
    return None


def unrelated_patch(region: Mask, donors: Iterable[Layout], main: str) -> Paste | None:
    """The same region from the first donor that has neither Main nor padding there."""
    for donor in donors:
        stray = region & (donor.main(main).pixels | ~donor.content)
        if np.count_nonzero(stray) <= MAX_STRAY_SHARE * np.count_nonzero(region):
            return Paste(RunLengths.of(region), donor.digest)
    return None


def background_of(layout: Layout, main: str) -> Mask | None:
    """None where Main's place is unknown, or it leaves hardly any background."""
    region = layout.content & ~layout.main(main).pixels
    enough = np.count_nonzero(region) >= MIN_BACKGROUND_SHARE * np.count_nonzero(layout.content)
    return region if enough and layout.main(main).pixels.any() else None


def swapped_background(region: Mask, donor: Layout, main: str) -> Paste:
    subject = donor.main(main).pixels | donor.sole_class
    return Paste(RunLengths.of(region), donor.digest, RunLengths.of(subject) if subject.any() else None)
