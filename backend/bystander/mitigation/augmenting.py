"""Making the edited photos that a plan asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bystander.data.geometry import Geometry
from bystander.data.masks import RunLengths
from bystander.data.photos import Photo
from bystander.edits.edit import Edit, Hide, Paste, Picture
from bystander.edits.hiding import region_hiding
from bystander.edits.layout import Layout
from bystander.edits.pasting import region_pasting
from bystander.files import seed_of
from bystander.mitigation.plans import Move

DONOR_TRIES = 8
# A move with a tiny probability is made on a sample, whose photos then weigh more.
MIN_EDITS_MADE = 400
EDITS_PER_WANTED = 2


@dataclass(frozen=True)
class Augmenter:
    main: str
    spurious: str
    # The photos that a repair may be fitted on.
    photos: Sequence[Photo]
    geometry: Geometry

    def pictures(self, move: Move, sources: Sequence[Photo], wanted: float) -> list[Picture]:
        changed = self.main if move.changes_main else self.spurious
        donors = [photo for photo in self.photos if changed in photo.sample.objects] if move.adds else []
        most = max(MIN_EDITS_MADE, round(EDITS_PER_WANTED * wanted))
        pictures: list[Picture] = []
        for photo in sorted(sources, key=lambda photo: seed_of("augment", photo.digest)):
            layout = Layout(photo, self.geometry)
            edit = self._pasting(changed, photo, layout, donors) if move.adds else self._hiding(changed, layout)
            if edit:
                pictures.append(Picture(photo.digest, edit))
            if len(pictures) == most:
                break
        return pictures

    def _hiding(self, name: str, layout: Layout) -> Edit | None:
        protected = layout.nothing if name == self.main else layout.extent(self.main).pixels
        region = region_hiding(layout.extent(name), protected)
        return None if region is None else Hide.of(region)

    def _pasting(self, name: str, photo: Photo, layout: Layout, donors: Sequence[Photo]) -> Edit | None:
        rng = np.random.default_rng(seed_of("donor", photo.digest, name))
        other = self.spurious if name == self.main else self.main
        protected = layout.extent(other).pixels
        for index in rng.permutation(len(donors))[:DONOR_TRIES]:
            region = region_pasting(name, Layout(donors[index], self.geometry), layout, protected, other)
            if region is not None:
                return Paste(RunLengths.of(region), donors[index].digest)
        return None
