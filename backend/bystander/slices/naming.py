"""Naming a slice by the phrases that set it apart from its class."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np

from bystander.data.names import plain
from bystander.data.synsets import words_for

CAPTION_PHRASES = 3
KEYWORDS = 8
# Phrases that are closer than this say the same thing.
MAX_LIKENESS = 0.6
# CLIP finds `shark` close to any photo of the sea, so a particular name has to win by a margin.
PARTICULAR_SHARE = 0.65
CANDIDATES = 60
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


def built_in_phrases() -> list[Phrase]:
    """In phrases.txt, a line with {} is the prompt for the comma-separated phrases under it."""
    phrases: dict[str, Phrase] = {}
    template = "{}"
    for line in files(__package__).joinpath("phrases.txt").read_text(encoding="utf-8").splitlines():
        if "{}" in line:
            template = line
            continue
        for text in filter(None, map(str.strip, line.split(","))):
            phrases.setdefault(text, Phrase(text, template.format(text)))
    return list(phrases.values())


def prompt_for(words: str) -> str:
    return next((phrase.prompt for phrase in built_in_phrases() if phrase.text == words), f"a photo, {words}.")


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Vocabulary:
    texts: Sequence[str]
    embeddings: np.ndarray
    # How many of the phrases, from the first, are everyday words. The rest name particular things.
    general: int

    @cached_property
    def directions(self) -> np.ndarray:
        """What each phrase says beyond what all of them do."""
        return unit(self.embeddings - self.embeddings.mean(axis=0))

    def closest(self, contrast: np.ndarray, label: str) -> list[int]:
        """Phrases that differ from each other and from the class's own name, the closest first."""
        chosen: list[int] = []
        scores = self.directions @ contrast
        scores[self.general :] *= PARTICULAR_SHARE
        for at in np.argsort(-scores, kind="stable")[:CANDIDATES].tolist():
            repeats = (self.directions[chosen] @ self.directions[at] > MAX_LIKENESS).any()
            if not repeats and plain(self.texts[at]) != plain(words_for(label)):
                chosen.append(at)
        return chosen[:KEYWORDS]


def caption_keywords(captions: Sequence[str], label: str, most: int = 6) -> list[str]:
    """The words that several of a slice's captions share."""
    skipped = FILLERS | set(words_for(label).casefold().split())
    words = (dict.fromkeys(re.findall(r"[^\W\d_]{3,}", caption.casefold())) for caption in captions)
    counts = Counter(word for own in words for word in own if word not in skipped)
    return [word for word, count in counts.most_common(most) if count > 1]
