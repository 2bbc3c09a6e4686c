"""A table of images and their classes."""

from dataclasses import dataclass, replace
from pathlib import Path

from bystander.config import TableOptions
from bystander.data.formats.cells import flag_of, label_meanings, label_separator, split_meanings, tick_meanings, whole
from bystander.data.formats.columns import Columns, Finder, choose_columns
from bystander.data.formats.header import read_sheet
from bystander.data.formats.locate import NO_SPLIT, SPLIT_WORDS
from bystander.data.formats.sheets import Column, Sheet, misaligned
from bystander.errors import BystanderError

GUESS_ALL = TableOptions()
NOTHING: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Row:
    image: str
    # None where nothing is known of the photo's classes.
    labels: frozenset[str] | None
    split: str
    group: str | None
    attributes: dict[str, str]
    # The classes that it is known neither to have nor to lack.
    unknown: frozenset[str] = NOTHING


@dataclass(frozen=True)
class LabelTable:
    # One for each image of each split. Rows that repeat an image add to its classes.
    rows: list[Row]
    columns: Columns
    # How it was read, in words.
    choices: str
    # The options with what its content settled filled in.
    settled: TableOptions

    def options_for(self, other: Sheet) -> TableOptions:
        """Another split's table is smaller, and its content alone might be read in another way."""
        label = self.columns.label
        if label and label.name and any(column.name == label.name for column in other.columns):
            return self.settled.model_copy(update={"label_column": label.name})
        return self.settled


def read_label_table(path: Path, find: Finder = lambda name: (), options: TableOptions = GUESS_ALL) -> LabelTable:
    return label_table_of(read_sheet(path, find), find, options)


def label_table_of(sheet: Sheet, find: Finder, options: TableOptions) -> LabelTable:
    columns = choose_columns(sheet, find, options)
    for column in filter(None, (columns.image, columns.label, columns.split, columns.group)):
        if broken := next((value for value in column.values if "\n" in value), None):
            raise misaligned(sheet.line_of(column, broken))
    if columns.group and _names_first_rows_alone(columns.group):
        raise BystanderError(
            f"In {sheet.path}, {columns.group.name!r} has each value once and is blank in the rows between, as where "
            'merged cells were undone. Fill it in on every row, or set `group_column` to "" if it groups nothing.'
        )
    said, options = [columns.in_words()], _settled(sheet, columns, options)
    classes = _named(sheet, columns.label, options, said) if columns.label else _ticked(sheet, columns, options, said)
    splits = _splits(sheet, columns.split, options, said) if columns.split else [NO_SPLIT for _ in sheet.lines]
    rows: dict[tuple[str, str], Row] = {}
    for at, (image, (labels, unknown), split) in enumerate(zip(columns.image.cells, classes, splits, strict=True)):
        attributes = {each.name: _attribute(each.cells[at]) for each in columns.attributes if each.cells[at]}
        row = Row(image, labels, split, (columns.group and columns.group.cells[at]) or None, attributes, unknown)
        if (earlier := rows.get((image, split))) and earlier.labels is not None:
            unknown = earlier.unknown if labels is None else earlier.unknown & unknown
            row = replace(earlier, labels=earlier.labels | (labels or NOTHING), unknown=unknown)
        if image:
            rows[image, split] = row
    return LabelTable(list(rows.values()), columns, "; ".join(said), options)


def _names_first_rows_alone(column: Column) -> bool:
    filled = column.values.total()
    return 1 < len(column.values) == filled <= len(column.cells) / 2 and bool(column.cells[0])


def _settled(sheet: Sheet, columns: Columns, options: TableOptions) -> TableOptions:
    if columns.label:
        separator = options.label_separator or label_separator(sheet, columns.label)
        return options.model_copy(update={"label_separator": separator})
    # No is written in one way: as 0, or else as -1, or else as a blank. What is left of those means unknown.
    used = {flag_of(value) for column in columns.ticks for value in column.values}
    minus_one = options.minus_one or ("unknown" if "no" in used else "no")
    blank = options.blank or ("no" if used == {"yes"} else "unknown")
    return options.model_copy(update={"minus_one": minus_one, "blank": blank})


# For each row: its classes, and those that are unknown.
Classes = list[tuple[frozenset[str] | None, frozenset[str]]]


def _named(sheet: Sheet, column: Column, options: TableOptions, said: list[str]) -> Classes:
    meanings, separator = label_meanings(sheet, column, options), options.label_separator
    if separator in ("space", "comma"):
        said.append(f"a {separator} parts several classes")
    if any(whole(value) == "-1" and labels is None for value, labels in meanings.items()):
        said.append("-1 is unknown")
    return [(meanings[cell], NOTHING) for cell in column.cells]


def _ticked(sheet: Sheet, columns: Columns, options: TableOptions, said: list[str]) -> Classes:
    ticks = columns.ticks
    meanings = tick_meanings(sheet, ticks, options)
    odd = {whole(value): value for value in meanings if flag_of(value) == "minus one"}
    if any("" in column.cells for column in ticks):
        odd["a blank"] = ""
    said += [f"{words} is {'unknown' if meanings[value] is None else 'no'}" for words, value in odd.items()]

    def classes_with(meaning: bool | None, at: int) -> frozenset[str]:
        return frozenset(column.name for column in ticks if meanings[column.cells[at]] is meaning)

    rows = [(classes_with(True, at), classes_with(None, at)) for at in range(len(sheet.lines))]
    # Where other rows are whole, a row with nothing known was never labelled.
    has_gaps = any(0 < len(unknown) < len(ticks) for _, unknown in rows)
    return [(None, NOTHING) if unknown and not has_gaps else (labels, unknown) for labels, unknown in rows]


def _splits(sheet: Sheet, column: Column, options: TableOptions, said: list[str]) -> list[str]:
    meanings = split_meanings(sheet, column, options)
    if coded := sorted(value for value in column.values if value.lower() not in SPLIT_WORDS):
        said.append(", ".join(f"{value} is {meanings[value]}" for value in coded))
    return [meanings[cell] for cell in column.cells]


def _attribute(cell: str) -> str:
    return whole(cell) if flag_of(cell) in ("yes", "no") else cell
