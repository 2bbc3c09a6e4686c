"""Where each class and each possible cause is, over all the photos: what probes choose their photos from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bystander.data.exposure import Exposure
from bystander.edits.looks import Look
from bystander.files import seed_of
from bystander.loading.data import LoadedData
from bystander.patterns.splits import split_table

# The kinds of cause that the built-in probes know.
OBJECT_KIND, BACKGROUND_KIND = "object", "background"


class PairTest(NamedTuple):
    main: str
    spurious: str
    probe: str

    @property
    def pair(self) -> tuple[str, str]:
        return self.main, self.spurious


@dataclass(frozen=True)
class Cause:
    """Something that may be Spurious. A photo that is neither `present` nor `absent` is unknown."""

    name: str
    kind: str
    present: np.ndarray
    absent: np.ndarray
    look: Look | None = None


@dataclass(frozen=True)
class Pair:
    """One Main and one cause. Each array has a flag for every photo."""

    data: LoadedData
    main: str
    cause: Cause
    has_main: np.ndarray
    # A photo that neither has Main nor lacks it is unknown.
    lacks_main: np.ndarray
    # Where the model sees Main.
    detected: np.ndarray


@dataclass(frozen=True)
class Survey:
    data: LoadedData
    classes: Sequence[str]
    causes: Sequence[Cause]
    # As (photos, classes).
    labels: np.ndarray
    known: np.ndarray
    detected: np.ndarray
    exposure: Exposure

    @cached_property
    def places(self) -> dict[tuple[str, str], tuple[int, int]]:
        """Of each pair, in the arrays of `splits`."""
        return {
            (main, cause.name): (row, column)
            for row, main in enumerate(self.classes)
            for column, cause in enumerate(self.causes)
            if main != cause.name
        }

    @cached_property
    def splits(self) -> dict[str, np.ndarray]:
        """The four splits' counts and accuracies, on all photos, on the unseen ones and on train."""
        present = np.column_stack([cause.present for cause in self.causes])
        absent = np.column_stack([cause.absent for cause in self.causes])
        arrays = self.labels, self.detected, present, absent, self.known
        splits = split_table(*arrays)
        for prefix, chosen in (("unseen", self.exposure.unseen), ("train", self.exposure.fitting)):
            part = split_table(*(flags[chosen] for flags in arrays))
            splits |= {f"{prefix}_{key}": values for key, values in part.items() if key != "bias"}
        return splits

    def pair(self, main: str, spurious: str) -> Pair:
        row, column = self.places[main, spurious]
        has, lacks = self.labels[:, row], self.known[:, row] & ~self.labels[:, row]
        return Pair(self.data, main, self.causes[column], has, lacks, self.detected[:, row])

    def pairs_of_kind(self, kinds: Sequence[str]) -> list[tuple[str, str]]:
        return [pair for pair, (_, column) in self.places.items() if self.causes[column].kind in kinds]

    def in_order(self, flags: np.ndarray) -> np.ndarray:
        """The flagged photos' places, in one seeded order for all pairs, so that they share photos, and so edits."""
        return self._order[flags[self._order]]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort([seed_of("scan", photo.digest) for photo in self.data.photos], kind="stable")
