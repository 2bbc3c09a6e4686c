"""Results: each is a folder of tables and a summary, which appears whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.files import read_json, replacing, write_text
from bystander.records import FORMAT, Summary
from bystander.store.upgrades import upgraded_summary, upgraded_table

S = TypeVar("S", bound=Summary)
ROWS_PER_GROUP = 5000


class Damaged(BystanderError):
    def __init__(
        self, path: Path, advice: str = "Run the command that made it again; if that fails, delete it."
    ) -> None:
        super().__init__(f"{path} is missing or damaged. {advice}")


@dataclass(frozen=True)
class Result:
    path: Path

    @property
    def id(self) -> int:
        return int(self.path.name)

    def summary(self, kind: type[S]) -> S:
        try:
            return kind.model_validate(self._stored_summary)
        except ValidationError as error:
            raise Damaged(self.path) from error

    @cached_property
    def _stored_summary(self) -> object:
        try:
            stored = read_json(self.path / "summary.json")
            is_newer = Summary.model_validate(stored).format > FORMAT
            stored = upgraded_summary(self.path.parent.name, stored)
        except (BystanderError, ValidationError, KeyError) as error:
            raise Damaged(self.path) from error
        if is_newer:
            raise BystanderError(f"{self.path} was written by a newer Bystander. Upgrade to open it.")
        return stored

    def has_table(self, name: str) -> bool:
        return (self.path / f"{name}.parquet").exists()

    def table(self, name: str, /, **equal_to: object) -> pd.DataFrame:
        path = self.path / f"{name}.parquet"
        filters = [(column, "in" if isinstance(value, list) else "==", value) for column, value in equal_to.items()]
        try:
            return upgraded_table(self.path.parent.name, name, pd.read_parquet(path, filters=filters or None))
        except (OSError, pa.ArrowException) as error:
            raise Damaged(path) from error

    def is_intact(self, kind: type[Summary], *tables: str) -> bool:
        try:
            for name in tables:
                self.table(name)
            return bool(self.summary(kind))
        except Damaged:
            return False

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with replacing(self.path / f"{name}.parquet") as temporary:
            table.to_parquet(temporary, index=False, row_group_size=ROWS_PER_GROUP, compression="zstd")

    def write_summary(self, summary: Summary) -> None:
        stamped = {"format": summary.format, "created": summary.created} | summary.as_json()
        write_text(self.path / "summary.json", json.dumps(stamped, indent=1, allow_nan=False))


class Results:
    """The numbered results of one kind."""

    def __init__(self, path: Path, keep: int | None = None) -> None:
        self._path = path
        self._keep = keep

    def all(self) -> list[Result]:
        """The newest first."""
        found = [Result(path) for path in self._path.glob("[0-9]*") if path.name.isdigit()]
        return sorted(found, key=lambda result: result.id, reverse=True)

    def latest(self) -> Result | None:
        return next(iter(self.all()), None)

    def numbered(self, number: int, noun: str) -> Result:
        stored = {result.id: result for result in self.all()}
        if number not in stored:
            raise BystanderError(f"There is no {noun} {number}. This audit has: {listing(map(str, stored)) or 'none'}.")
        return stored[number]

    @contextmanager
    def publishing(self) -> Iterator[Result]:
        """The caller holds the audit's work lock, so one draft folder serves."""
        draft = self._path / ".draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            yield Result(draft)
            latest = self.latest()
            draft.rename(self._path / str(latest.id + 1 if latest else 1))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        for old in self.all()[self._keep :] if self._keep else ():
            shutil.rmtree(old.path)
