"""Where each class and each possible cause is, over all the photos: what probes choose their photos from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bystander.causes.cause import Cause
from bystander.data.exposure import Exposure
from bystander.files import seed_of
from bystander.loading.data import LoadedData
from bystander.patterns.splits import split_table
from bystander.statistics import MIN_IMAGES

# Beyond this many pairs of one probe, those that cannot be tested are no longer all listed.
MAX_LISTED = 20_000


class PairTest(NamedTuple):
    main: str
    spurious: str
    probe: str

    @property
    def pair(self) -> tuple[str, str]:
        return self.main, self.spurious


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
    # The photos that the model was run on. Elsewhere nothing is detected.
    answered: np.ndarray

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.classes)}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {cause.name: column for column, cause in enumerate(self.causes)}

    def has_pair(self, main: str, spurious: str) -> bool:
        return main != spurious and main in self._rows and spurious in self._columns

    def place(self, main: str, spurious: str) -> tuple[int, int]:
        """In the arrays of `splits`."""
        return self._rows[main], self._columns[spurious]

    def cause(self, name: str) -> Cause:
        return self.causes[self._columns[name]]

    @cached_property
    def splits(self) -> dict[str, np.ndarray]:
        """The four splits' counts and accuracies, on all photos, on the unseen ones and on train."""
        present = np.column_stack([cause.present for cause in self.causes])
        absent = np.column_stack([cause.absent for cause in self.causes])
        arrays = self.labels, self.detected, present, absent, self.known, self.answered
        splits = split_table(*arrays)
        for prefix, chosen in (("unseen", self.exposure.unseen), ("train", self.exposure.fitting)):
            part = split_table(*(flags[chosen] for flags in arrays))
            splits |= {f"{prefix}_{key}": values for key, values in part.items() if key != "bias"}
        return splits

    def pair(self, main: str, spurious: str) -> Pair:
        row, column = self.place(main, spurious)
        has, lacks = self.labels[:, row], self.known[:, row] & ~self.labels[:, row]
        return Pair(self.data, main, self.causes[column], has, lacks, self.detected[:, row])

    def pairs_of_kind(self, kinds: Sequence[str], wanted: np.ndarray | bool = True) -> list[tuple[str, str]]:
        """Those that are flagged in `wanted`, as (classes, causes). Of very many, the ones that meet most often."""
        flags = np.broadcast_to([cause.kind in kinds for cause in self.causes], (len(self.classes), len(self.causes)))
        places = np.flatnonzero(flags & wanted)
        if len(places) > MAX_LISTED:
            counts = self.splits["both_images"].ravel()[places]
            kept = max(min(MAX_LISTED, np.count_nonzero(counts)), int((counts >= MIN_IMAGES).sum()))
            places = np.sort(places[np.argsort(-counts, kind="stable")[:kept]])
        pairs = (
            (self.classes[at // len(self.causes)], self.causes[at % len(self.causes)].name) for at in places.tolist()
        )
        return [pair for pair in pairs if pair[0] != pair[1]]

    def in_order(self, flags: np.ndarray) -> np.ndarray:
        """The flagged photos' places, in one seeded order for all pairs, so that they share photos, and so edits."""
        return self._order[flags[self._order]]

    @cached_property
    def _order(self) -> np.ndarray:
        return scan_order(self.data)


def scan_order(data: LoadedData) -> np.ndarray:
    return np.argsort([seed_of("scan", photo.digest) for photo in data.photos], kind="stable")
