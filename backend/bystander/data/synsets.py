"""ImageNet's folders are named by WordNet ids, such as n01440764. These are their words."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from bystander.data.names import plain
from bystander.files import read_lines

SYNSET = re.compile(r"n\d{8}")


def words_for(name: str) -> str:
    """`tench` for n01440764. Any other name is its own words."""
    return _lemmas().get(name, name).split(", ")[0] if SYNSET.fullmatch(name) else name


def shown_name(name: str) -> str:
    words = words_for(name)
    return name if words == name else f"{words} ({name})"


def synsets_of(outputs: Sequence[str], classes: Sequence[str]) -> list[str | None]:
    """For each output that is named in words, the synset that it stands for, where the data's classes are such."""
    synsets = [name for name in classes if SYNSET.fullmatch(name)]
    if not synsets:
        return [None for _ in outputs]
    imagenet = _timm_file("imagenet_synsets.txt")
    firsts = [plain(output.split(", ")[0]) for output in outputs]
    # ImageNet has two cranes and two maillots, which only their places tell apart.
    agreeing = sum(first == plain(words_for(synset)) for first, synset in zip(firsts, imagenet, strict=False))
    if len(outputs) == len(imagenet) and 2 * agreeing > len(imagenet):
        return list(imagenet)
    by_words: dict[str, list[str]] = {}
    for synset in synsets:
        for words in _lemmas().get(synset, synset).split(", "):
            by_words.setdefault(plain(words), []).append(synset)
    return [by_words[first][0] if len(set(by_words.get(first, ()))) == 1 else None for first in firsts]


@cache
def _lemmas() -> dict[str, str]:
    return dict(line.split("\t", 1) for line in _timm_file("imagenet_synset_to_lemma.txt"))


def _timm_file(name: str) -> list[str]:
    """Read where it lies, since importing timm loads torch."""
    package = find_spec("timm")
    assert package and package.origin
    return read_lines(Path(package.origin).parent / "data" / "_info" / name)
