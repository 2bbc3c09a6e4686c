"""The photos that edits are made of, and who may lend what to whom."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bystander.data.geometry import Geometry
from bystander.data.photos import Photo
from bystander.edits.layout import Layout
from bystander.files import seed_of

BACKGROUND = "background"
DONOR_TRIES = 8


@dataclass(frozen=True)
class PhotoSet:
    photos: Sequence[Photo]
    geometry: Geometry
    # The object that stands for every class that is no object itself: `bird`, for kinds of bird.
    subject: str | None = None

    def layout(self, index: int) -> Layout:
        return Layout(self.photos[index], self.geometry, self.subject)

    def draw_donors(self, candidates: np.ndarray, target: int, purpose: str) -> tuple[Photo, ...]:
        """A few of the candidates, drawn for this target alone."""
        if not len(candidates):
            return ()
        digest = self.photos[target].digest
        rng = np.random.default_rng(seed_of("donor", digest, purpose))
        drawn = rng.choice(candidates, min(DONOR_TRIES, len(candidates)), replace=False).tolist()
        return tuple(self.photos[index] for index in drawn if self.photos[index].digest != digest)
