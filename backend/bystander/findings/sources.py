"""The table of the kinds of cause. Each is a function that gives its causes on an audit's photos."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from bystander.causes.cause import COLUMN_KIND, DIRECTION_KIND, FACET_KIND, PART_KIND, Cause
from bystander.causes.directions import Direction, find_directions
from bystander.data.attributes import column_values
from bystander.data.photos import Photo
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.patterns.selection import causes_of
from bystander.slices.asking import Attribute
from bystander.slices.partitions import UNKNOWN, Partition
from bystander.verdicts import SavedSlice

UNNAMED = "unnamed pattern"


@dataclass(frozen=True)
class Search:
    """What causes are found from. Each function loads its model only when it is called."""

    model: LoadedModel
    # The CLIP of the latest slicing. Facets are looked at only where there has been one.
    clip: str | None
    # From a CLIP's name to the backdrops and facets of all the photos.
    partitions: Callable[[str], list[Partition]]
    # DINOv2's view of each of some photos as a whole.
    features: Callable[[Sequence[Photo]], np.ndarray]
    attribute_of: Callable[[SavedSlice], Attribute]

    @cached_property
    def searched(self) -> np.ndarray:
        """The photos that regions were looked for in."""
        return np.array([photo.digest in self.model.data.made.searched_for_regions for photo in self.model.data.photos])

    @cached_property
    def whole_photos(self) -> np.ndarray:
        """The features of the searched photos."""
        return self.features([self.model.data.photos[at] for at in np.flatnonzero(self.searched)])

    def along(self, direction: Direction, name: str = UNNAMED, kind: str = DIRECTION_KIND) -> Cause:
        odds = np.full(len(self.searched), np.nan)
        if self.searched.any():
            if self.whole_photos.shape[1] + 1 != len(direction.weights):
                raise BystanderError(f"The definition of {name!r} is damaged. Label its finding again.")
            odds[self.searched] = direction.scores(self.whole_photos)
        return Cause(name, kind, odds > 0, odds <= 0, detector=direction.to_text())


def editable(search: Search) -> Iterable[Cause]:
    """Objects, the background, regions, looks, and whatever else a probe can test."""
    return causes_of(search.model.data, True)


def columns(search: Search) -> Iterator[Cause]:
    for names, places in column_values([photo.sample for photo in search.model.data.photos]).values():
        yield from _values(names, COLUMN_KIND, places)


def guessed_parts(search: Search) -> Iterator[Cause]:
    """Edits spare what was guessed to be the class itself, but the guess must not hide what that costs."""
    for key, (name, photos) in search.model.data.made.guessed_parts.items():
        present = np.isin(search.model.data.digests, list(photos))
        yield Cause(f"{name} (may be the class itself)", PART_KIND, present, search.searched & ~present, key=key)


def directions(search: Search) -> Iterator[Cause]:
    if search.searched.any():
        yield from map(search.along, find_directions(search.whole_photos, search.model.labels[search.searched]))


def facets(search: Search) -> Iterator[Cause]:
    for partition in search.partitions(search.clip) if search.clip else ():
        yield from _values([value.name for value in partition.values], FACET_KIND, partition.places)


def _values(names: Sequence[str | None], kind: str, places: np.ndarray) -> Iterator[Cause]:
    for place, name in enumerate(names):
        if name and (places == place).any():
            yield Cause(name, kind, places == place, (places != place) & (places != UNKNOWN))


Source: TypeAlias = Callable[[Search], Iterable[Cause]]
# The cheapest first, since a verdict's cause is looked for in this order.
SOURCES: dict[str, Source] = {
    source.__name__: source for source in (editable, columns, guessed_parts, facets, directions)
}
