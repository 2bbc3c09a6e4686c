"""A table file as columns of tidy text, whichever program saved it."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.files import MAX_TEXT_BYTES, MB, read_bytes, read_text

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 20
# How R, pandas, databases and spreadsheets write a cell with no value.
NO_VALUE = re.compile(r"NA|(?i:n/a|nan|null)|#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")

# Rows with their line numbers. A file may be read in several ways: by each delimiter, or sheet by sheet.
Lines: TypeAlias = Iterator[tuple[int, list[str]]]
Reading: TypeAlias = Callable[[], Lines]


@dataclass(frozen=True, eq=False)
class Column:
    # Empty where the header gives none.
    name: str
    cells: list[str]

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(filter(None, self.cells))


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: list[Column]
    # The line that each row stands on.
    lines: list[int]

    @property
    def has_header(self) -> bool:
        return any(column.name for column in self.columns)

    def line_of(self, column: Column, value: str) -> str:
        return f"{self.path}, line {self.lines[column.cells.index(value)]}"


def readings_of(path: Path) -> list[Reading]:
    return READERS.get(path.suffix.lower(), _delimited)(path)


def top_rows(reading: Reading) -> list[tuple[int, list[str]]]:
    """The first rows that have several cells, among which is the header."""
    rows = islice(((line, cells) for line, cells in reading() if any(cells)), MAX_TITLE_ROWS)
    return [(line, cells) for line, cells in rows if sum(map(bool, cells)) > 1]


def sheet_of(path: Path, reading: Reading, header: list[str], first_line: int) -> Sheet:
    lines, rows = [], []
    for line, cells in reading():
        if line < first_line or not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]):
            raise misaligned(f"{path}, line {line}")
        lines.append(line)
        rows.append(cells + [""] * (len(header) - len(cells)))
    return Sheet(path, [Column(name, [row[at] for row in rows]) for at, name in enumerate(header)], lines)


def misaligned(place: str) -> BystanderError:
    return BystanderError(f"{place}: the cells do not line up with the header. Check its quotes.")


def _tidy(value: object) -> str:
    cell = "" if value is None else str(value).replace("\0", "").strip()
    return "" if NO_VALUE.fullmatch(cell) else cell


def _numbered(rows: Iterable[Iterable[object]], first: int = 1) -> Lines:
    return ((line, [_tidy(value) for value in row]) for line, row in enumerate(rows, first))


def _delimited(path: Path) -> list[Reading]:
    text = read_text(path)

    def lines(delimiter: str) -> Lines:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            yield from ((reader.line_num, [_tidy(cell) for cell in cells]) for cells in reader)
        except csv.Error as error:
            raise BystanderError(f"{path} is not a readable table: {error}. Check its quotes.") from error

    delimiters = f"{DELIMITERS} " if path.suffix.lower() == ".txt" else DELIMITERS
    return [partial(lines, delimiter) for delimiter in delimiters]


def _of_records(records: list[dict]) -> list[Reading]:
    header = list({key: None for record in records for key in record})
    return [lambda: _numbered(chain([header], ([record.get(key) for key in header] for record in records)), 0)]


def _json_lines(path: Path) -> list[Reading]:
    records = []
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        try:
            records.append({**json.loads(line)} if line.strip() else {})
        except (ValueError, TypeError, RecursionError) as error:
            raise BystanderError(f"{path}, line {number}: this is no JSON object. Write one on each line.") from error
    return _of_records(records)


def _parquet(path: Path) -> list[Reading]:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        if held := [each.name for each in file.schema_arrow if "binary" in str(each.type)]:
            raise BystanderError(
                f"{path} holds the photos themselves, in {listing(held)}. Give it to `init` as the data, "
                "which unpacks it."
            )
        _require_small(path, sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)))
        return _of_records(file.read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise BystanderError(f"{path} is not a readable Parquet file: {error}") from error


def _workbook(path: Path) -> list[Reading]:
    import openpyxl

    content = io.BytesIO(read_bytes(path, MAX_TEXT_BYTES))
    try:
        _require_small(path, sum(each.file_size for each in zipfile.ZipFile(content).infolist()))
        readings: list[Reading] = []
        for sheet in openpyxl.load_workbook(content, data_only=True).worksheets:
            rows = [list(row) for row in sheet.values]
            # A value that spans rows holds for each. One that spans columns is a title.
            for span in sheet.merged_cells.ranges:
                for row in rows[span.min_row : span.max_row]:
                    row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
            readings.append(partial(_numbered, rows))
        return readings
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise BystanderError(f"{path} is not a readable workbook. Save it again, or export it as CSV.") from error


def _require_small(path: Path, unpacked: int) -> None:
    if unpacked > MAX_TEXT_BYTES:
        raise BystanderError(f"{path} is over the limit of {MAX_TEXT_BYTES // MB:,} MB for a table, once unpacked.")


READERS = {".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet, ".xlsx": _workbook}
TABLE_SUFFIXES = (".csv", ".tsv", *READERS)
