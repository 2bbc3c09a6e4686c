"""Which column of a table plays which part. The content decides, and then the name."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from bystander.config import TableOptions, setting
from bystander.data.formats.cells import flag_of, is_flags, is_one_hot
from bystander.data.formats.locate import MASK_WORDS, SPLIT_WORDS, has_photo_suffix
from bystander.data.formats.sheets import Column, Sheet
from bystander.data.names import NameIndex, listing, plain, words_in
from bystander.errors import BystanderError

# The photos that a cell could name.
Finder: TypeAlias = Callable[[str], Sequence[Path]]

ROWS_TRIED = 300
# What a column may be called, the surest name first.
IMAGE_NAMES = "image imagepath filepath path filename file imagefile imgfilename imagename img photo imageid id"
LABEL_NAMES = "label labels class classes classname category target y"
SPLIT_NAMES = "split subset set partition"
GROUP_NAMES = "group groupid patient patientid video videoid subjectid lesionid"
KNOWN_NAMES = frozenset(f"{IMAGE_NAMES} {LABEL_NAMES} {SPLIT_NAMES} {GROUP_NAMES}".split())
# Names that only hint at the classes: as a whole, and as one word of several.
LIKELY_LABEL_NAMES = "tags dx diagnosis finding findings"
LABEL_WORDS = {"label", "labels", "class", "classes"}
# A column of yes and no such as `is_valid` marks one split.
SPLIT_FLAG = re.compile(rf"is({'|'.join(SPLIT_WORDS)})")


class LabelsUnclear(BystanderError):
    """No column, or more than one, could hold the classes."""


@dataclass(frozen=True)
class Columns:
    image: Column
    # The column that names the classes, or a column of yes and no for each. With neither, the folders do.
    label: Column | None
    ticks: list[Column]
    split: Column | None
    group: Column | None
    attributes: list[Column]

    def in_words(self) -> str:
        ticks = f"a class for each of {listing(repr(each.name) for each in self.ticks)}"
        parts = {"photos": self.image, "classes": self.label, "splits": self.split, "groups": self.group}
        said = [f"{part} in {column.name!r}" for part, column in parts.items() if column and column.name]
        if self.ticks:
            said.append(ticks)
        if self.attributes:
            said.append(f"the attributes {listing(repr(each.name) for each in self.attributes)}")
        return "; ".join(said) or "no header, so its columns were told by what they hold"


def choose_columns(sheet: Sheet, find: Finder, options: TableOptions) -> Columns:
    image = image_column(sheet, find, options)
    label = _stated(sheet, options.label_column, "label_column")
    ticks = [column for name in options.class_columns or () if (column := _stated(sheet, name, "class_columns"))]
    split = _stated(sheet, options.split_column, "split_column")
    group = _stated(sheet, options.group_column, "group_column")
    rest = [each for each in sheet.columns if each.name or not sheet.has_header]
    rest = _without(rest, image, label, split, group, *ticks)
    must_guess = options.label_column is None and not ticks
    if must_guess:
        label = _named_label(rest)
    # With no column of classes, a column of yes and no is a class whatever it is called.
    rest = _without(rest, label)
    parts = (
        rest
        if label or not must_guess
        else [each for each in rest if not is_flags(each) or plain(each.name) == "split"]
    )
    if options.split_column is None:
        split = _called(parts, SPLIT_NAMES) or next(filter(_holds_splits, rest), None)
    if options.group_column is None:
        group = _called(parts, GROUP_NAMES)
    rest = _without(rest, split, group)
    if must_guess and not label and sheet.lines:
        label, ticks = _labels_by_content(sheet, rest, [find(cell) for cell in image.cells[:ROWS_TRIED]])
    return Columns(image, label, ticks, split, group, [each for each in _without(rest, label, *ticks) if each.name])


def has_labels_of(sheet: Sheet, other: Columns) -> bool:
    """False for a table that has the other's columns but for the classes, as a competition's test table does."""
    wanted = {plain(column.name) for column in (other.label, *other.ticks) if column}
    return not wanted or any(plain(column.name) in {*wanted, *LABEL_NAMES.split()} for column in sheet.columns)


def image_column(sheet: Sheet, find: Finder, options: TableOptions) -> Column:
    if stated := _stated(sheet, options.image_column, "image_column"):
        return stated
    step = len(sheet.lines) // ROWS_TRIED + 1
    columns = [each for each in sheet.columns if not MASK_WORDS & words_in(each.name)]
    photos = {each: [tuple(find(cell)) if cell else () for cell in each.cells[::step]] for each in columns}
    counts = {each: len(set(photos[each]) - {()}) for each in columns}
    found = [each for each in columns if counts[each] and 2 * counts[each] >= max(counts.values())]
    # Row numbers name photos by accident, where those are called 1.jpg and 2.jpg.
    found = [each for each in found if not all(map(str.isdecimal, each.values))] or found
    found = [each for each in found if not _counts_rows(each)] or found
    # Where no photo is there, a later message says where they were looked for.
    found = found or [each for each in columns if any(map(has_photo_suffix, each.cells[::step]))]
    if named := _called(found or columns, IMAGE_NAMES):
        return named
    if not found or any(photos[each] != photos[found[0]] for each in found):
        problem = f"the columns {_names(found)} each name photos" if found else "no column names photos that exist"
        raise BystanderError(f"{sheet.path}: {problem}. Choose one with {setting('image_column')}.")
    return found[0]


def _counts_rows(column: Column) -> bool:
    return any(column.cells == [str(at) for at in range(first, first + len(column.cells))] for first in (0, 1))


def _holds_splits(column: Column) -> bool:
    if SPLIT_FLAG.fullmatch(plain(column.name)):
        return is_flags(column)
    return len(column.values) > 1 and all(value.lower() in SPLIT_WORDS for value in column.values)


def _named_label(columns: list[Column]) -> Column | None:
    """But not one of a row of classes that happens to be called `Y`, or `target`."""
    label = _called(columns, LABEL_NAMES)
    if label is None or (plain(label.name) == "y" and _called(columns, "x")):
        return None
    flags = list(filter(is_flags, columns))
    return None if label in flags and len(flags) > 2 and is_one_hot(flags) else label


def _labels_by_content(
    sheet: Sheet, columns: list[Column], photos: list[Sequence[Path]]
) -> tuple[Column | None, list[Column]]:
    flags = [each for each in columns if each.name and is_flags(each)]
    texts = [each for each in _without(columns, *flags) if each.values and not _is_measure(each)]
    if by_folder := next((each for each in texts if _names_folders(each, photos)), None):
        return by_folder, []
    likely = [each for each in texts if plain(each.name) in LIKELY_LABEL_NAMES.split()]
    likely = [each for each in texts if LABEL_WORDS & words_in(each.name)] or likely
    repeating = [each for each in texts if 1 < len(each.values) <= each.values.total() / 2]
    named = _distinct(likely or repeating or ([] if flags or len(columns) > 1 else texts))
    if not likely and len(columns) > 1:
        _refuse_stray_ticks(sheet, texts, flags)
    # Columns of yes and no stand beside a few kinds of view or sex more often than beside the classes.
    outnumber = len(flags) > 1 and not likely and all(len(flags) >= len(each.values) for each in named)
    if flags and (not named or outnumber or (not likely and len(flags) > 2 and is_one_hot(flags))):
        return None, flags
    if len(named) == 1 and len(flags) <= len(likely):
        return named[0], []
    if not sheet.has_header:
        raise LabelsUnclear(f"{sheet.path} has no header row that names its columns. Start it with `image,label`.")
    if not named:
        raise LabelsUnclear(
            f"{sheet.path} has no `label` column, nor columns of 0 and 1. Name one with {setting('label_column')}."
        )
    ticked = f", or there may be a class for each of {_names(flags)}: say so with {setting('class_columns')}"
    raise LabelsUnclear(
        f"{sheet.path}: the classes could be in {_names(named)}. Choose with {setting('label_column')}"
        f"{ticked if flags else ''}."
    )


def _is_measure(column: Column) -> bool:
    return any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", value) for value in column.values)


def _names_folders(column: Column, photos: list[Sequence[Path]]) -> bool:
    pairs = [(cell, found[0].parent.name) for cell, found in zip(column.cells, photos, strict=False) if len(found) == 1]
    is_class = bool(pairs) and not {"folder", "directory", "dir"} & words_in(column.name)
    return is_class and len(column.values) > 1 and all(plain(cell) == plain(folder) for cell, folder in pairs)


def _distinct(columns: list[Column]) -> list[Column]:
    """A column of numbers says nothing more than the column that names them."""

    def numbers(column: Column, other: Column) -> bool:
        pairs = set(zip(column.cells, other.cells, strict=True))
        is_coded = all(map(str.isdecimal, column.values)) and not all(map(str.isdecimal, other.values))
        return is_coded and len(pairs) == len(set(column.cells)) == len(set(other.cells))

    return [each for each in columns if not any(numbers(each, other) for other in columns)]


def _refuse_stray_ticks(sheet: Sheet, texts: list[Column], flags: list[Column]) -> None:
    """A slip, or a row of totals, must not turn a class into an attribute."""
    strays = {column: [value for value in column.values if flag_of(value) is None] for column in texts if column.name}
    spoilt = [each for each in strays if 2 * sum(each.values[value] for value in strays[each]) < each.values.total()]
    if len(spoilt) > 1 or (spoilt and flags):
        column, stray = spoilt[0], strays[spoilt[0]][0]
        raise BystanderError(
            f"{sheet.line_of(column, stray)}: {stray!r} stands among the ones and zeros of the class {column.name!r}. "
            f"Write 1 or 0, or leave it empty. If this is no class, say where those are with {setting('label_column')}."
        )


def _stated(sheet: Sheet, name: str | None, key: str) -> Column | None:
    if not name:
        return None
    names = NameIndex(each.name for each in sheet.columns)
    if found := names.match(name):
        return next(each for each in sheet.columns if each.name == found)
    kind = LabelsUnclear if key in ("label_column", "class_columns") else BystanderError
    raise kind(f"{sheet.path} has no column {name!r}, which `{key}` names. {names.suggestion(name)}")


def _called(columns: Sequence[Column], names: str) -> Column | None:
    return next((each for name in names.split() for each in columns if plain(each.name) == name), None)


def _without(columns: Iterable[Column], *taken: Column | None) -> list[Column]:
    return [each for each in columns if each not in taken]


def _names(columns: Iterable[Column]) -> str:
    return listing(repr(each.name) for each in columns)
