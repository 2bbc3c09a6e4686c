"""A content-addressed store for what can be computed again."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from bystander.errors import BystanderError

KEYS_PER_QUERY = 500
# A value is cut to fill whole pages. At SQLite's usual size, a row of 512 features leaves half of each one empty.
PAGE_BYTES = 1024


def is_damage(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def blob_key(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()[:20]


class Blobs:
    """Each write is one transaction, and each value has a checksum: a damaged one reads as missing."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        rows = self._select("key, checksum, value", keys)
        return {key: value for key, checksum, value in rows if zlib.crc32(key + value) == checksum}

    def present(self, keys: Sequence[bytes]) -> set[bytes]:
        return {key for (key,) in self._select("key", keys)}

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if not values:
            return
        rows = [(key, zlib.crc32(key + value), value) for key, value in values.items()]
        with self._connected() as connection, connection:
            connection.executemany("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", rows)

    def _select(self, columns: str, keys: Sequence[bytes]) -> list[tuple]:
        rows: list[tuple] = []
        if not self._path.exists():
            return rows
        with self._connected() as connection:
            for start in range(0, len(keys), KEYS_PER_QUERY):
                part = keys[start : start + KEYS_PER_QUERY]
                marks = ",".join("?" * len(part))
                rows += connection.execute(f"SELECT {columns} FROM blobs WHERE key IN ({marks})", part)
        return rows

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as connection:
                # A write that a power cut tears is found by its checksum, so none need wait for the disk.
                connection.execute("PRAGMA synchronous = OFF")
                connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                connection.execute("CREATE TABLE IF NOT EXISTS blobs (key BLOB PRIMARY KEY, checksum, value)")
                yield connection
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self._path.unlink(missing_ok=True)
                raise BystanderError(
                    f"The cache {self._path} was damaged, and has been cleared. Run again to rebuild it."
                ) from error
            raise BystanderError(
                f"Cannot write {self._path}: {error}. Check that its disk has room, and run again."
            ) from error
