"""What the mask jobs give."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from bystander.data.made import MASK_TYPES, MadeRun
from bystander.data.masks import Mask, RunLengths, bounds_xyxy
from bystander.data.photos import Photo
from bystander.files import digest_of
from bystander.loading.results import Provenance


@dataclass(frozen=True)
class MadeMask:
    """A row of the stored table. Its box is in fractions of the upright photo; with no `counts`, it is only a box."""

    id: str
    photo: str
    name: str
    x0: float
    y0: float
    x1: float
    y1: float
    score: float = 1.0
    # The annotated box that it was made for.
    refines: str = ""
    counts: str = ""
    width: int = 0
    height: int = 0

    @classmethod
    def of_box(cls, photo: Photo, name: str, box: Sequence[float], score: float = 1.0, refines: str = "") -> "MadeMask":
        x0, y0, x1, y1 = box
        identity = digest_of(photo.digest, name, [round(edge, 2) for edge in box])[:12]
        return cls(identity, photo.digest, name, x0, y0, x1, y1, score, refines)

    @classmethod
    def of_pixels(cls, photo: Photo, name: str, mask: Mask) -> "MadeMask":
        box = (np.array(bounds_xyxy(mask)) / (mask.shape[::-1] * 2)).tolist()
        return cls.of_box(photo, name, box).outlined(RunLengths.of(mask))

    def outlined(self, mask: RunLengths) -> "MadeMask":
        return replace(self, counts=mask.counts, width=mask.width, height=mask.height)


def mask_table(masks: Sequence[MadeMask]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, masks), columns=list(MASK_TYPES)).astype(MASK_TYPES).drop_duplicates("id")


class MasksSummary(Provenance, MadeRun):
    maker: str | None = None
    # Of a search by name.
    threshold: float | None = None
    # Of masks by colour: the groups that a person ticked.
    ticked: list[int] = []


class PaletteSummary(MasksSummary):
    """Its `names` are the groups' numbers, the rarest first, since an artefact's colour is seldom the commonest."""

    shades: list[list[float]]
    # The group of each shade.
    groups: list[int]
    photo_counts: dict[str, int]
