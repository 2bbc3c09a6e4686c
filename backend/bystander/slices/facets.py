"""Facets: short lists of exclusive values, such as the setting, which CLIP is asked of each photo."""

import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import scipy

from bystander.slices.partitions import UNKNOWN, Partition, Value
from bystander.slices.results import FACET

PEOPLE = "people"
# CLIP's own temperature.
SHARPNESS = 100
# In CLIP's cosine: how much better a value must fit than the class's usual one: about three times as likely.
BENEFIT_OF_DOUBT = 0.011
# Likewise: the lead that a value's clearest photos must have.
MIN_LEAD, CLEAREST = 0.006, 10
# A facet applies to a class with this share of its kinds.
MIN_KIND_SHARE = 0.25
# Low, since a thing's name over a person is far worse than a vague name over a thing.
MIN_PEOPLE_CHANCE = 0.2
# With more classes, their names are left out of the prompts, which would take minutes to embed.
MAX_NAMED_CLASSES = 30
ANYTHING = "something"
Texts = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Facet:
    prompt: str
    # The sayings of each value. Those under None are of photos that have none.
    sayings: Mapping[str | None, Sequence[str]]
    # None for all.
    kinds: Sequence[str] | None = None
    for_people: bool = True

    def prompts(self, subject: str) -> list[list[str]]:
        return [
            [self.prompt.replace("{subject}", subject).replace("{value}", saying) for saying in own]
            for own in self.sayings.values()
        ]


@cache
def _listed() -> dict:
    return tomllib.loads((files(__package__) / "facets.toml").read_text(encoding="utf-8"))


def built_in_facets() -> list[Facet]:
    facets = []
    for table in _listed()["facets"]:
        lines = (line.split("|") for line in table["values"])
        sayings: dict[str | None, Sequence[str]] = {name: others or [name] for name, *others in lines}
        if "otherwise" in table:
            sayings[None] = table["otherwise"]
        facets.append(Facet(table["prompt"], sayings, table["kinds"], table.get("people", False)))
    return facets


def own_facets(listed: Mapping[str, Sequence[str]]) -> list[Facet]:
    """From [facets] in audit.toml."""
    return [Facet("a photo of {subject}, {value}.", {value: [value] for value in values}) for values in listed.values()]


def kind_chances(embeddings: np.ndarray, texts: Texts) -> dict[str, np.ndarray]:
    """How likely each photo is to be of each kind."""
    kinds = _listed()["kinds"]
    likeness = _best_likeness(embeddings, [[f"{saying}." for saying in own] for own in kinds.values()], texts)
    return dict(zip(kinds, scipy.special.softmax(SHARPNESS * likeness, axis=1).T, strict=True))


def may_be_of_people(kinds: Mapping[str, np.ndarray]) -> np.ndarray:
    return kinds[PEOPLE] >= MIN_PEOPLE_CHANCE


def facet_partitions(
    facets: Sequence[Facet], embeddings: np.ndarray, subjects: np.ndarray, texts: Texts
) -> Iterator[Partition]:
    """`subjects` has the words for each photo's class, or is empty where it has none or several.

    With the class in every prompt, its own look cancels out between the values.
    """
    kinds, names = kind_chances(embeddings, texts), np.unique(subjects).tolist()
    for facet in facets:
        places, clarity = np.full(len(embeddings), UNKNOWN), np.zeros(len(embeddings))
        for name in names:
            rows = np.flatnonzero(subjects == name)
            if facet.kinds is None or sum(kinds[kind][rows].mean() for kind in facet.kinds) >= MIN_KIND_SHARE:
                subject = f"a {name}" if name and len(names) <= MAX_NAMED_CLASSES else ANYTHING
                places[rows], clarity[rows] = _values_of(embeddings[rows], facet, subject, texts)
        values = [Value(name, for_people=facet.for_people) for name in facet.sayings]
        yield Partition(FACET, values, places, clarity)


def _values_of(embeddings: np.ndarray, facet: Facet, subject: str, texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    """Of one class's photos: each one's value, and its lead over the next."""
    likeness, names = _best_likeness(embeddings, facet.prompts(subject), texts), list(facet.sayings)
    likeness[:, names.index(None) if None in names else np.bincount(likeness.argmax(axis=1)).argmax()] += (
        BENEFIT_OF_DOUBT
    )
    places, leads = likeness.argmax(axis=1), np.diff(np.sort(likeness)[:, -2:])[:, 0]
    for place in np.unique(places):
        # Something always fits best. A value that never wins clearly is not there.
        if np.median(np.sort(leads[places == place])[-CLEAREST:]) < MIN_LEAD:
            places[places == place] = UNKNOWN
    return places, leads


def _best_likeness(embeddings: np.ndarray, prompts: Sequence[Sequence[str]], texts: Texts) -> np.ndarray:
    """Of each photo to the nearest of each list of prompts."""
    likeness = embeddings @ texts([prompt for own in prompts for prompt in own]).T
    return np.maximum.reduceat(likeness, np.cumsum([0, *map(len, prompts[:-1])]), axis=1)
