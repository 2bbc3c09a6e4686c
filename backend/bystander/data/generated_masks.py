"""The stored form of model-made masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bystander.data.dataset import Instance
from bystander.data.masks import Mask, RunLengths, bounds_xyxy
from bystander.data.photos import Photo
from bystander.files import digest_of
from bystander.records import Summary

# The routes by which masks are made.
BY_NAME, BY_COLOUR, FROM_BOXES, AS_REGIONS = "name", "colour", "boxes", "regions"
# Among a photo's regions, the key of all that are the class itself. No region can have this name.
CLASS_ITSELF = ""
# Boxes are fractions of the upright photo. `refines` is the annotated box that a mask was made for.
MASK_TYPES = {
    **dict.fromkeys(["id", "photo", "name", "counts", "refines"], "str"),
    **dict.fromkeys(["score", "x0", "y0", "x1", "y1"], "float64"),
    **dict.fromkeys(["width", "height"], "int64"),
}


class MadeRun(Summary):
    """As much of a run's summary as it takes to join its masks to the photos."""

    route: str
    names: list[str]
    # Whether its one name is what every class is a kind of.
    subject: bool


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
    def of_pixels(cls, photo: Photo, name: str, mask: Mask, score: float = 1.0) -> "MadeMask":
        box = (np.array(bounds_xyxy(mask)) / (mask.shape[::-1] * 2)).tolist()
        return cls.of_box(photo, name, box, score).outlined(RunLengths.of(mask))

    def outlined(self, mask: RunLengths) -> "MadeMask":
        return replace(self, counts=mask.counts, width=mask.width, height=mask.height)


def mask_table(masks: Sequence[MadeMask]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, masks), columns=list(MASK_TYPES)).astype(MASK_TYPES).drop_duplicates("id")


def box_key(instance: Instance) -> str:
    return " ".join(f"{edge:.1f}" for edge in instance.box_xyxy)
