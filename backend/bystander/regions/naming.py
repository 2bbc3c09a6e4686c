"""Choosing a region's name, and telling whether it is the class itself."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from bystander.data.names import NameIndex

ADDED, PEOPLE, SCENERY, THINGS, WORN, CLASSES = "added", "people", "scenery", "things", "worn", "classes"
# The name of what lies where a photo's subject does, and is not known for a class by its name.
SUBJECT = "subject"
BORDER = "border"
WRITING, SURE_MARGIN = ("text", "label", "watermark", "logo", "date stamp"), 0.015
# In CLIP's cosine. Any cut-out looks a little like something added, and any context a little like what it holds.
ADDED_HANDICAP, CLASS_HANDICAP, SURE_SCORE = 0.006, 0.012, 0.15
# Levels of centrality.
AT_EDGE, AROUND, CENTRAL, VERY_CENTRAL = 0.22, 0.48, 0.56, 0.65
# In patches, of 256.
RING_SIZE, BACKDROP_SIZE = 24, 80
NEARLY_ALL = 0.85
SAME_PHOTOS = 0.4


@dataclass(frozen=True)
class Word:
    name: str
    kind: str
    sayings: tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    """A region that has no name yet."""

    # A flag for each photo.
    present: np.ndarray
    centrality: float
    size: float
    # Those whose photos most often have it.
    classes: Sequence[str]


@dataclass(frozen=True)
class Naming:
    name: str
    # What it would be called if it stood alone.
    own_name: str
    kind: str
    is_class: bool


@cache
def built_in_words() -> list[Word]:
    listed = tomllib.loads((files("bystander.regions") / "words.toml").read_text(encoding="utf-8"))
    return [Word(line.split("|")[0], kind, tuple(line.split("|"))) for kind, lines in listed.items() for line in lines]


def names_a_thing(name: str) -> bool:
    """Whether a region's name came from the list of animals and things."""
    return name.removesuffix(" region") in {word.name for word in built_in_words() if word.kind == THINGS}


def choose_name(region: Candidate, words: Sequence[Word], scores: np.ndarray, classes: NameIndex) -> Naming:
    if region.centrality < AT_EDGE and region.size >= RING_SIZE:
        return Naming(BORDER, BORDER, ADDED, False)
    scores = scores - [_handicap(word, region) for word in words]
    word, score = words[int(scores.argmax())], scores.max()
    if word.name in WRITING:
        runner_up = np.sort(scores[[each.name in WRITING for each in words]])[-2]
        # CLIP tells that it is writing better than what kind.
        word = word if score - runner_up >= SURE_MARGIN else Word(WRITING[0], ADDED, ())
    if name := classes.match(word.name):
        return Naming(name, word.name, CLASSES, True)
    if word.kind in (ADDED, WORN) or region.centrality < CENTRAL:
        is_subject = False
    elif word.kind == PEOPLE:
        is_subject = region.present.mean() >= NEARLY_ALL
    else:
        is_subject = word.kind == THINGS or score < SURE_SCORE or region.centrality >= VERY_CENTRAL
    return Naming(SUBJECT if is_subject else word.name, word.name, word.kind, bool(is_subject))


def _handicap(word: Word, region: Candidate) -> float:
    is_backdrop = region.size >= BACKDROP_SIZE and region.centrality < CENTRAL
    if word.kind == CLASSES:
        if word.name not in region.classes or region.centrality < AROUND:
            return np.inf
        return 0 if region.centrality >= VERY_CENTRAL else CLASS_HANDICAP
    if word.kind == ADDED:
        return np.inf if is_backdrop else ADDED_HANDICAP
    if word.kind in (THINGS, WORN):
        return np.inf if is_backdrop else CLASS_HANDICAP if region.centrality < AROUND else 0
    return 0


def distinct_names(namings: Sequence[Naming], regions: Sequence[Candidate], taken: Collection[str]) -> list[str]:
    """Regions of one name become one object. Two added things are one only if they come in the same photos.

    Otherwise the word is CLIP's fallback for several things, so the later ones say that they are unsure.
    """
    names: list[str] = []
    in_use = NameIndex(taken)
    for naming, region in zip(namings, regions, strict=True):
        base = f"{naming.name} region" if in_use.match(naming.name) and naming.kind != CLASSES else naming.name
        name, number = base, 0
        while (in_use.match(name) and naming.kind != CLASSES) or (
            naming.kind == ADDED
            and any(own == name and not _same_photos(region, other) for own, other in zip(names, regions, strict=False))
        ):
            name = f"unnamed {(number := number + 1)}, perhaps {base}"
        names.append(name)
    return names


def _same_photos(first: Candidate, second: Candidate) -> bool:
    return bool((first.present & second.present).sum() >= SAME_PHOTOS * (first.present | second.present).sum())
