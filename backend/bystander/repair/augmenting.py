"""Making the edited photos that a plan asks for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bystander.edits.cast import BACKGROUND, Cast
from bystander.edits.edit import GREY_FILL, Edit, Hide, Picture
from bystander.edits.hiding import region_hiding
from bystander.edits.pasting import background_of, pasted_object, swapped_background
from bystander.files import seed_of
from bystander.repair.plans import Move

# A move is made on a sample of this range of sizes, whose photos then weigh what the plan wants in all.
MIN_EDITS, MAX_EDITS = 400, 5000
EDITS_PER_WANTED = 2


def edits_for(wanted: float) -> int:
    return int(np.clip(EDITS_PER_WANTED * wanted, MIN_EDITS, MAX_EDITS))


@dataclass(frozen=True)
class Augmenter:
    main: str
    spurious: str
    cast: Cast
    # Flags the photos that may lend pixels.
    lending: np.ndarray
    is_background: bool = False
    fill: str = GREY_FILL
    blended: bool = False

    def pictures(self, move: Move, sources: np.ndarray, most: int) -> dict[int, Picture]:
        """From the place of each source that could be edited to its edited picture."""
        pictures: dict[int, Picture] = {}
        for index in sorted(
            np.flatnonzero(sources).tolist(), key=lambda at: seed_of("augment", self.cast.photos[at].digest)
        ):
            if len(pictures) < most and (edit := self._edit(move, index)):
                pictures[index] = Picture(self.cast.photos[index].digest, edit)
        return pictures

    @cached_property
    def _donors(self) -> dict[str, np.ndarray]:
        photos = self.cast.photos
        lenders = sorted(np.flatnonzero(self.lending).tolist(), key=lambda at: photos[at].digest)
        names = {self.main, self.spurious, self.cast.subject or self.main}
        donors = {name: np.array([at for at in lenders if name in photos[at].sample.objects], int) for name in names}
        return (
            donors | {BACKGROUND: donors[self.cast.subject] if self.cast.subject else np.array(lenders, int)}
            if self.is_background
            else donors
        )

    def _edit(self, move: Move, index: int) -> Edit | None:
        layout = self.cast.layout(index)
        changed, other = (self.main, self.spurious) if move.changes_main else (self.spurious, self.main)
        if self.is_background:
            region, donor = (
                background_of(layout, self.main),
                next(self.cast.donors(self._donors[changed], layout, changed), None),
            )
            if region is None or donor is None:
                return None
            return replace(swapped_background(region & donor.content, donor, self.main), blended=self.blended)
        if move.adds:
            paste = pasted_object(changed, self.cast.donors(self._donors[changed], layout, changed), layout, other)
            return paste and replace(paste, blended=self.blended)
        region = region_hiding(
            layout.extent(changed), layout.nothing if move.changes_main else layout.main(other).pixels
        )
        return None if region is None else Hide.of(region, self.fill)
