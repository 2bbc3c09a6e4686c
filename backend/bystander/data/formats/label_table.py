"""A table of images and their classes, as spreadsheets save it."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bystander.data.attributes import NO, YES
from bystander.data.formats.locate import NO_SPLIT, SPLIT_WORDS
from bystander.data.names import plain
from bystander.errors import BystanderError
from bystander.files import read_text

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 20
# What a column may be called, the surest name first.
ROLES = {
    "image": "image imagepath filepath path filename file imagefile imgfilename imagename img photo imageid id",
    "label": "label labels class classes classname category target y",
    "split": "split subset set partition",
    "group": "group groupid patient patientid video videoid",
}
LABEL_SEPARATORS = re.compile(r"[;|]")
# A column that is formatted with decimals holds 1.00, or 1.0E+00.
ZERO_OR_ONE = re.compile(r"^([01])([.,]0+)?(e[+-]?0+)?$", re.IGNORECASE)
# How R, pandas, databases and spreadsheets write a cell with no value.
NO_VALUE = re.compile(r"NA|(?i:n/a|nan|null)|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")


@dataclass(frozen=True)
class Row:
    image: str
    # None where the cell is empty, which means unknown.
    labels: frozenset[str] | None
    split: str
    group: str | None
    attributes: dict[str, str]


def read_label_table(path: Path) -> list[Row]:
    """One row for each image of each split. Rows that repeat an image add to its classes."""
    try:
        header, records = _records(read_text(path), path)
    except csv.Error as error:
        raise BystanderError(f"{path} is not a readable table: {error}. Check its quotes.") from error
    columns = _columns(header)
    others = {at: name for at, name in enumerate(header) if name and at not in columns.values()}
    for _, cells in records:
        for at in others:
            cells[at] = ZERO_OR_ONE.sub(r"\1", cells[at])
    ticked = {} if "label" in columns else _tick_columns(others, records, path)
    rows: dict[tuple[str, str], Row] = {}
    for line, cells in records:
        given = {role: cells[at] for role, at in columns.items()}
        labels = _labels(given["label"]) if "label" in given else _ticks(cells, ticked)
        attributes = {name: cells[at] for at, name in others.items() if cells[at] and at not in ticked}
        row = Row(
            given["image"], labels, _split(given.get("split", ""), line, path), given.get("group") or None, attributes
        )
        if (earlier := rows.get((row.image, row.split))) and earlier.labels is not None:
            row = replace(earlier, labels=earlier.labels | (labels or set()))
        if row.image:
            rows[row.image, row.split] = row
    return _one_spelling(_commas_split(list(rows.values())))


def _records(text: str, path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    def cells_of(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, [_tidy(cell) for cell in cells]) for cells in reader)

    headers = [
        (len(_columns(cells)), -line, delimiter, cells)
        for delimiter in DELIMITERS
        for line, cells in itertools.islice(cells_of(delimiter), MAX_TITLE_ROWS)
        if "image" in _columns(cells) and sum(map(bool, cells)) > 1
    ]
    if not headers:
        raise BystanderError(f"{path} has no header row that names its columns. Start it with `image,label`.")
    _, before, delimiter, header = max(headers)
    records, named = [], _columns(header).values()
    for line, cells in cells_of(delimiter):
        if line <= -before or not any(cells) or cells == header:
            continue
        cells += [""] * (len(header) - len(cells))
        if any(cells[len(header) :]) or any("\n" in cells[at] for at in named):
            raise BystanderError(f"{path}, line {line}: the cells do not line up with the header. Check its quotes.")
        records.append((line, cells))
    return header, records


def _tidy(cell: str) -> str:
    cell = cell.replace("\0", "").strip()
    return "" if NO_VALUE.fullmatch(cell) else cell


def _columns(header: list[str]) -> dict[str, int]:
    names = [plain(cell) for cell in header]
    found = {role: [names.index(word) for word in words.split() if word in names] for role, words in ROLES.items()}
    return {role: places[0] for role, places in found.items() if places}


def _tick_columns(others: dict[int, str], records: list[tuple[int, list[str]]], path: Path) -> dict[int, str]:
    """With no label column, each column of ones and zeros is a class."""
    ticked = {}
    for at, name in others.items():
        filled = [(line, cells[at]) for line, cells in records if cells[at]]
        strays = [(line, cell) for line, cell in filled if cell.lower() not in YES | NO]
        if filled and not strays:
            ticked[at] = name
        elif 2 * len(strays) < len(filled):
            raise BystanderError(
                f"{path}, line {strays[0][0]}: {strays[0][1]!r} stands among the ones and zeros of the class {name!r}. "
                "Write 1 or 0, or leave it empty. If this is no class, give the table a `label` column."
            )
    if records and not ticked:
        raise BystanderError(f"{path} has no `label` column, nor columns of 0 and 1. Call the classes' column `label`.")
    return ticked


def _ticks(cells: list[str], ticked: dict[int, str]) -> frozenset[str] | None:
    known = all(cells[at] for at in ticked)
    return frozenset(name for at, name in ticked.items() if cells[at].lower() in YES) if known else None


def _labels(cell: str) -> frozenset[str] | None:
    parts = LABEL_SEPARATORS.split(unicodedata.normalize("NFC", cell))
    # A column of whole numbers with a gap in it is often saved as 1.0, 2.0.
    names = (re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(part.split())) for part in parts)
    return frozenset(filter(None, names)) or None


def _split(cell: str, line: int, path: Path) -> str:
    if cell and cell.lower() not in SPLIT_WORDS:
        raise BystanderError(f"{path}, line {line}: the split {cell!r} is unknown. Write train, val or test.")
    return SPLIT_WORDS.get(cell.lower(), NO_SPLIT)


def _commas_split(rows: list[Row]) -> list[Row]:
    """`cat, dog` is two classes where either also stands alone. Elsewhere the comma is part of a name."""
    labels = {label for row in rows for label in row.labels or ()}
    parts = {label: {part.strip() for part in label.split(",")} - {""} for label in labels}
    if not any(own & labels for label, own in parts.items() if "," in label):
        return rows
    return [
        replace(row, labels=frozenset().union(*(parts[label] for label in row.labels))) if row.labels else row
        for row in rows
    ]


def _one_spelling(rows: list[Row]) -> list[Row]:
    """`Benign` and `benign` are one class, spelt the commoner way. Single letters may be classes of their own."""
    spellings: dict[str, str] = {}
    counts = Counter(label for row in rows for label in sorted(row.labels or ()))
    chosen = {
        label: spellings.setdefault(label.casefold() if len(label) > 1 else label, label)
        for label, _ in counts.most_common()
    }
    return [
        replace(row, labels=frozenset(chosen[label] for label in row.labels)) if row.labels else row for row in rows
    ]
