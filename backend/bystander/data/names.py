"""Matching class names that people spell in different ways."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from bystander.errors import BystanderError

MAX_NAMES, MAX_NAME_LENGTH = 20, 60


def folded(name: str) -> str:
    """Without letter case, and with accents in one form, since macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


def plain(name: str) -> str:
    """`Dining_Table` and `diningtable` are one name."""
    return re.sub(r"[\s_-]+", "", folded(name))


def words_in(name: str) -> set[str]:
    """Those of `seg_train2` and of `SegTrain` are `seg` and `train`."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


class NameIndex:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._by_plain: dict[str, list[str]] = {}
        for name in self._names:
            self._by_plain.setdefault(plain(name), []).append(name)

    def match(self, name: str) -> str | None:
        if name in self._names:
            return name
        found = self._by_plain.get(plain(name), [])
        return found[0] if len(found) == 1 else None

    def suggestion(self, name: str) -> str:
        close = difflib.get_close_matches(name, self._names, n=1)
        return f"Did you mean {close[0]!r}?" if close else f"Known: {listing(sorted(self._names))}."


def known_name(typed: str, names: Iterable[str], kind: str) -> str:
    index = NameIndex(names)
    if (name := index.match(typed)) is None:
        raise BystanderError(f"This audit has no {kind} called {typed!r}. {index.suggestion(typed)}")
    return name


def listing(names: Iterable[str], most: int = 6) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def tidy_names(typed: list[str]) -> list[str]:
    tidy = list(dict.fromkeys(filter(None, (" ".join(name.split()) for name in typed))))
    if not 0 < len(tidy) <= MAX_NAMES or max(map(len, tidy)) > MAX_NAME_LENGTH:
        raise BystanderError(
            f"Name 1 to {MAX_NAMES} objects, each in {MAX_NAME_LENGTH} characters or fewer, with commas between."
        )
    return tidy
