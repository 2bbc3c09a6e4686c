"""Ways to part the photos that need no answer of any classifier: the user's columns, regions and looks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bystander.data.attributes import column_values
from bystander.loading.data import LoadedData
from bystander.regions.naming import names_a_thing
from bystander.slices.results import COLUMN, LOOK, REGION

UNKNOWN = -1


@dataclass(frozen=True)
class Value:
    # None for the photos that have nothing to name.
    name: str | None
    # What a probe or a verdict knows it by.
    cause: str | None = None
    # Whether it is the lack of that cause.
    lacks: bool = False
    # Whether its name may stand over photos of people.
    for_people: bool = True


@dataclass(frozen=True)
class Partition:
    source: str
    values: Sequence[Value]
    # For each photo: the place of its value, or UNKNOWN; and how clearly it shows that value.
    places: np.ndarray
    clarity: np.ndarray
    # The column, where it is one.
    column: str | None = None

    def part(self, chosen: np.ndarray) -> "Partition":
        return Partition(self.source, self.values, self.places[chosen], self.clarity[chosen], self.column)

    def spread_over(self, chosen: np.ndarray) -> "Partition":
        """The reverse of `part`. The other photos' values are unknown."""
        places, clarity = np.full(len(chosen), UNKNOWN), np.zeros(len(chosen))
        places[chosen], clarity[chosen] = self.places, self.clarity
        return Partition(self.source, self.values, places, clarity, self.column)


def known_partitions(data: LoadedData, with_looks: bool) -> Iterator[Partition]:
    for column, (names, places) in column_values([photo.sample for photo in data.photos]).items():
        yield Partition(COLUMN, [Value(name, name) for name in names], places, np.zeros(len(places)), column)
    for name in data.made.regions:
        places = region_places(data, name)
        areas = np.array([sum(mask.share for mask in photo.regions.get(name, ())) for photo in data.photos])
        for_people = not names_a_thing(name)
        values = [Value(f"without {name}", name, True, for_people), Value(f"with {name}", name, False, for_people)]
        yield Partition(REGION, values, places, areas)
    for name, look in data.look_levels.items() if with_looks else ():
        yield Partition(LOOK, [Value(None), Value(f"with {name}", name)], look.present.astype(int), look.levels)


def region_places(data: LoadedData, name: str) -> np.ndarray:
    searched = np.array([photo.digest in data.made.searched_for_regions for photo in data.photos])
    return np.where(searched, data.shows_region(name), UNKNOWN)
