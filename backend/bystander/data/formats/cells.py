"""What a table's cells mean: classes, ticks and splits, in the ways that people write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

from bystander.config import SPLITS, TableOptions, setting
from bystander.data.attributes import NO, YES
from bystander.data.formats.locate import NO_SPLIT, SPLIT_WORDS, split_named_in
from bystander.data.formats.sheets import Column, Sheet
from bystander.data.names import plain
from bystander.errors import BystanderError

Flag: TypeAlias = Literal["yes", "no", "minus one"]

# A column of whole numbers with a gap in it is often saved as 1.0, or formatted as 1,00 or 1.0E+00.
WHOLE_NUMBER = re.compile(r"^(-?\d+)(?:[.,]0+(?:e[+-]?0+)?|e[+-]0+)$", re.IGNORECASE)
# A list as Python, NumPy or JSON prints one.
LIST = re.compile(r"\[(.*)\]|[({](\s*['\"].*)[)}]", re.DOTALL)
QUOTED = re.compile(r"""(['"])(.*?)\1""")
SEPARATORS = {"space": r"[;|\s]", "comma": r"[;|,]", "none": r"(?!)", None: r"[;|]"}


def whole(cell: str) -> str:
    return WHOLE_NUMBER.sub(r"\1", cell)


@lru_cache(maxsize=1024)
def flag_of(cell: str) -> Flag | None:
    word = whole(cell).lower()
    return "yes" if word in YES else "no" if word in NO else "minus one" if word == "-1" else None


def is_flags(column: Column) -> bool:
    return bool(column.values) and all(map(flag_of, column.values))


def is_one_hot(columns: Sequence[Column]) -> bool:
    rows = zip(*(column.cells for column in columns), strict=True)
    return all(sum(flag_of(cell) == "yes" for cell in row) == 1 for row in rows if any(row))


def tick_meanings(sheet: Sheet, ticks: Sequence[Column], options: TableOptions) -> dict[str, bool | None]:
    """For each value, and the blank. None is unknown."""
    words = {"yes": "yes", "no": "no", "minus one": options.minus_one}
    said: dict[str, str | None] = {"": options.blank}
    for column in ticks:
        for value in column.values:
            if (flag := flag_of(value)) is None:
                raise BystanderError(f"{sheet.line_of(column, value)}: {value!r} is no yes or no for {column.name!r}.")
            said[value] = words[flag]
    return {value: word == "yes" if word in ("yes", "no") else None for value, word in said.items()}


def label_separator(sheet: Sheet, column: Column) -> str | None:
    """A comma or a space parts classes where the parts recur as classes. Elsewhere it belongs to a name."""
    cells = {_one_line(value).casefold() for value in column.values if not LIST.fullmatch(value)}
    alone = {part.strip() for cell in cells for part in re.split(SEPARATORS[None], cell)}
    if any(alone & {part.strip() for part in cell.split(",")} for cell in alone if "," in cell):
        return "comma"
    phrases = [cell.split() for cell in cells if " " in cell]
    if not phrases or alone != cells:
        return None
    words = {word for cell in cells for word in cell.split()}
    sets = {frozenset(cell.split()) for cell in cells}
    composed = sum(set(phrase) <= cells for phrase in phrases)
    # `clear road water` is `clear road` and one class more.
    extended = sum(any(frozenset(phrase) - {word} in sets for word in phrase) for phrase in phrases)
    is_nested = 2 * extended >= len(phrases)
    if all(map(str.isdecimal, words)) or 2 * composed >= len(phrases) or (is_nested and len(cells) > len(words)):
        return "space"
    if is_nested and (composed or plain(column.name) in ("labels", "classes", "tags")):
        example = next(value for value in column.values if " " in value)
        raise BystanderError(
            f"{sheet.line_of(column, example)}: {example!r} may be one class or several. "
            f"Set {setting('label_separator')} to none or to space."
        )
    return None


def label_meanings(sheet: Sheet, column: Column, options: TableOptions) -> dict[str, frozenset[str] | None]:
    """The classes for each value, and the blank. None is unknown."""
    parts = {value: _parts(value, options.label_separator) for value in column.values}
    spelt = _spellings(parts, column)
    if set(spelt) == {"0", "1"} and min(map(len, parts.values())) > 1:
        raise BystanderError(
            f"{sheet.path}: {column.name!r} holds rows of ones and zeros, and no names. Give each class its own column."
        )
    meanings: dict[str, frozenset[str] | None] = {"": frozenset() if options.blank == "no" else None}
    # Where classes are numbered from 0, -1 stands for a withheld label.
    withholds = options.minus_one == "unknown" or (not options.minus_one and ("0" in spelt or set(spelt) == {"-1"}))
    for value, names in parts.items():
        is_unknown = (withholds and names == ["-1"]) or not (names or LIST.fullmatch(value))
        meanings[value] = None if is_unknown else frozenset(spelt[name] for name in names)
    return meanings


def _parts(cell: str, separator: str | None) -> list[str]:
    if separator != "none" and (listed := LIST.fullmatch(cell)):
        inside = listed[1] or listed[2] or ""
        parts = [name for _, name in QUOTED.findall(inside)] or re.split("," if "," in inside else r"\s", inside)
    else:
        parts = re.split(SEPARATORS[separator], whole(cell))
    return [name for part in parts if (name := whole(_one_line(part)))]


def _one_line(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _spellings(parts: dict[str, list[str]], column: Column) -> dict[str, str]:
    """`Benign` and `benign` are one class, spelt the commoner way. Single letters may be classes of their own."""
    counts: Counter[str] = Counter()
    for value, names in parts.items():
        counts.update(dict.fromkeys(names, column.values[value]))
    first: dict[str, str] = {}
    return {
        name: first.setdefault(name.casefold() if len(name) > 1 else name, name) for name, _ in counts.most_common()
    }


def split_meanings(sheet: Sheet, column: Column, options: TableOptions) -> dict[str, str]:
    """The split for each value, and the blank."""
    known = SPLIT_WORDS | _coded_splits(column) | {whole(key).lower(): own for key, own in options.split_names.items()}
    for value in column.values:
        if whole(value).lower() not in known:
            raise BystanderError(
                f"{sheet.line_of(column, value)}: the split {value!r} is unknown. Write train, val or test, say what "
                f"each value means with {setting('split_names')}, or leave {setting('split_column')} empty."
            )
    return {value: known[whole(value).lower()] for value in column.values} | {"": NO_SPLIT}


def _coded_splits(column: Column) -> dict[str, str]:
    marked = split_named_in(plain(column.name).removeprefix("is"))
    if marked and is_flags(column):
        other = "test" if marked == "train" else "train"
        return {whole(value).lower(): marked if flag_of(value) == "yes" else other for value in column.values}
    numbers = {whole(value) for value in column.values}
    # With two numbers, some write 1 for train. It is the larger part.
    if numbers == {"0", "1", "2"} or ({"0"} < numbers < {"0", "1", "2"} and whole(_commonest(column)) == "0"):
        return {str(number): split for number, split in enumerate(SPLITS)}
    return {}


def _commonest(column: Column) -> str:
    return column.values.most_common(1)[0][0]
