"""Finding a table of photos: in which file, by which delimiter, on which sheet, and under which row."""

import re
from dataclasses import dataclass
from pathlib import Path

from bystander.data.formats.columns import IMAGE_NAMES, KNOWN_NAMES, Finder
from bystander.data.formats.locate import SPLIT_WORDS, PhotoIndex, has_photo_suffix
from bystander.data.formats.sheets import TABLE_SUFFIXES, Reading, Sheet, readings_of, sheet_of, top_rows
from bystander.data.names import plain, words_in
from bystander.errors import BystanderError

MAX_TABLE_DEPTH = 3
NO_LABELS = {"submission", "submissions", "prediction", "predictions"}
# A text file is taken for a table only under such a name.
LIST_WORDS = {*SPLIT_WORDS, "labels", "annotations"}


def read_sheet(path: Path, find: Finder) -> Sheet:
    """By the delimiter, or from the worksheet, that gives a header and rows of photos."""
    starts = [start for reading in readings_of(path) if (start := _start_of(reading, find))]
    if not starts:
        raise BystanderError(f"{path} has no header row that names its columns. Start it with `image,label`.")
    if path.suffix.lower() == ".xlsx" and sum(start.lists_photos for start in starts) > 1:
        raise BystanderError(f"Several sheets of {path} list photos. Export each as CSV, or join them.")
    start = max(starts, key=lambda each: (each.lists_photos, _known_names(each.header), sum(map(bool, each.header))))
    return sheet_of(path, start.reading, start.header, start.line)


def table_files_in(index: PhotoIndex) -> list[Path]:
    """Near the top of a folder. A model's answers and a competition's sample of them are no labels."""

    def is_table(path: Path) -> bool:
        if len(path.relative_to(index.root).parts) > MAX_TABLE_DEPTH or NO_LABELS & words_in(path.stem):
            return False
        is_list = path.suffix.lower() == ".txt" and words_in(path.stem) & LIST_WORDS and not re.search(r"\d", path.stem)
        return bool(is_list) or path.suffix.lower() in TABLE_SUFFIXES

    return list(filter(is_table, index.other_files))


def tables_in(index: PhotoIndex) -> list[Path]:
    """Those that list the folder's photos."""

    def lists_photos(path: Path) -> bool:
        try:
            rows = [cells for reading in readings_of(path) for _, cells in top_rows(reading)]
        except BystanderError:
            return False
        return any(has_photo_suffix(cell) or index.matches(cell) for cells in rows for cell in cells if cell)

    return list(filter(lists_photos, table_files_in(index)))


@dataclass(frozen=True)
class _Start:
    reading: Reading
    header: list[str]
    # Where the rows begin.
    line: int
    lists_photos: bool


def _start_of(reading: Reading, find: Finder) -> _Start | None:
    """The header is the likeliest of the rows above the first photo."""

    def is_photo_row(cells: list[str]) -> bool:
        is_header = any(plain(cell) in IMAGE_NAMES.split() for cell in cells) and not any(map(has_photo_suffix, cells))
        return not is_header and any(has_photo_suffix(cell) or find(cell) for cell in cells if cell)

    def likelihood(row: tuple[int, list[str]]) -> tuple[int, int]:
        return _known_names(row[1]), max(at for at, cell in enumerate(row[1]) if cell)

    rows = top_rows(reading)
    first = next((at for at, (_, cells) in enumerate(rows) if is_photo_row(cells)), len(rows))
    has_photos = first < len(rows)
    if first == 0:
        return _Start(reading, [""] * len(rows[0][1]), rows[0][0], True) if rows else None
    line, header = max(rows[:first], key=likelihood)
    return _Start(reading, header, line + 1, has_photos) if has_photos or _known_names(header) else None


def _known_names(header: list[str]) -> int:
    return len(KNOWN_NAMES & set(map(plain, header)))
