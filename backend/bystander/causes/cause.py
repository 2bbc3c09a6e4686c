"""The one type for all that a model may lean on."""

from dataclasses import dataclass

import numpy as np

from bystander.edits.looks import Look

OBJECT_KIND, BACKGROUND_KIND, REGION_KIND, LOOK_KIND = "object", "background", "region", "look"
COLUMN_KIND, FACET_KIND, SLICE_KIND = "column", "facet", "slice"
# A region that was guessed to be the class itself; and a way in which whole photos differ that no list names.
PART_KIND, DIRECTION_KIND = "part of the subject", "unnamed"
# For these, the user's own files say which photos have it. For the rest, a model or a measure estimates that.
STATED_KINDS = (OBJECT_KIND, BACKGROUND_KIND, COLUMN_KIND)


@dataclass(frozen=True, eq=False)
class Cause:
    """Something that a photo has or lacks, other than its label. Its edits are those of the probes for its kind."""

    name: str
    kind: str
    # A flag for every photo. One that is neither present nor absent is unknown.
    present: np.ndarray
    absent: np.ndarray
    look: Look | None = None
    # What tells it from other causes where its name may change.
    key: str | None = None
    # Where a direction in the photos' features says which have it: that direction, as text.
    detector: str | None = None
    # The photos that had a part in defining it, and so may not measure it.
    defining: np.ndarray | None = None

    @property
    def known(self) -> np.ndarray:
        return self.present | self.absent

    @classmethod
    def of_odds(cls, name: str, kind: str, odds: np.ndarray, defining: np.ndarray | None = None) -> "Cause":
        """Present where the odds are above zero, and unknown where they are NaN."""
        return cls(name, kind, odds > 0, odds <= 0, defining=defining)
