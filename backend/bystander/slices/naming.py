"""Naming a slice by the phrases that set it apart from its class."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from bystander.data.names import plain
from bystander.data.synsets import words_for
from bystander.slices.facets import ANYTHING, built_in_facets

KEYWORDS = 4
# A slice counts as one of people where this share of its photos, or of its class's, may be.
PEOPLE_SHARE = 0.2
# Phrases that are closer than this say the same thing.
MAX_LIKENESS = 0.6
FITTING_SHARE = 0.04
FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a an the and or of in on at to with by for from is are was be has have it its this that there which as we "
        "i can see image picture photo photograph shows some few two one front back behind background foreground "
        "middle center bottom top left right side near next up down over under into onto their his her also",
    )
)


@dataclass(frozen=True)
class Phrase:
    text: str
    # The sentence that CLIP is given for it.
    prompt: str
    # Only the words of a facet that is marked for people are.
    for_people: bool = False


def is_of_people(people: np.ndarray, member: np.ndarray) -> bool:
    """Both follow one class's photos."""
    return bool(max(people.mean(), people[member].mean()) >= PEOPLE_SHARE)


@cache
def built_in_phrases() -> list[Phrase]:
    """In phrases.txt, a line with {} is the prompt for the comma-separated phrases under it."""
    phrases = {
        name: Phrase(name, prompts[0], True)
        for facet in built_in_facets()
        for name, prompts in zip(facet.sayings, facet.prompts(ANYTHING), strict=True)
        if name and facet.for_people
    }
    template = "{}"
    for line in files(__package__).joinpath("phrases.txt").read_text(encoding="utf-8").splitlines():
        if "{}" in line:
            template = line
            continue
        for text in filter(None, map(str.strip, line.split(","))):
            phrases.setdefault(text, Phrase(text, template.format(text)))
    return list(phrases.values())


def prompt_for(words: str) -> str:
    return next(
        (phrase.prompt for phrase in built_in_phrases() if phrase.text.casefold() == words.casefold()),
        f"a photo, {words}.",
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Vocabulary:
    phrases: Sequence[Phrase]
    embeddings: np.ndarray

    @cached_property
    def directions(self) -> np.ndarray:
        """What each phrase says beyond what all of them do."""
        return unit(self.embeddings - self.embeddings.mean(axis=0))

    def closest(self, typical: np.ndarray, contrast: np.ndarray, label: str, of_people: bool) -> list[int]:
        """Phrases that differ from each other and from the class's own name, the closest first.

        Each must fit the `typical` photos as they are, and not only how they differ from their class.
        """
        chosen: list[int] = []
        allowed = np.flatnonzero([phrase.for_people or not of_people for phrase in self.phrases])
        fit = np.quantile(typical @ self.embeddings[allowed].T, 0.25, axis=0)
        fitting = allowed[np.argsort(-fit, kind="stable")[: max(round(FITTING_SHARE * len(allowed)), 2 * KEYWORDS)]]
        for at in fitting[np.argsort(-self.directions[fitting] @ contrast, kind="stable")].tolist():
            repeats = (self.directions[chosen] @ self.directions[at] > MAX_LIKENESS).any()
            if not repeats and plain(self.phrases[at].text) != plain(words_for(label)):
                chosen.append(at)
        return chosen[:KEYWORDS]


def caption_keywords(captions: Sequence[str], label: str, most: int = 6) -> list[str]:
    """The words that several of a slice's captions share."""
    skipped = FILLERS | set(words_for(label).casefold().split())
    words = (dict.fromkeys(re.findall(r"[^\W\d_]{3,}", caption.casefold())) for caption in captions)
    counts = Counter(word for own in words for word in own if word not in skipped)
    return [word for word, count in counts.most_common(most) if count > 1]
