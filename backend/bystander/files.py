"""Reading and writing files, with errors that name the file."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bystander.errors import BystanderError

MB = 1024**2
MAX_TEXT_BYTES = 512 * MB
MAX_JSON_BYTES = 4096 * MB


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise BystanderError(f"{path} is over the limit of {limit // MB:,} MB for this kind of file.")
        return path.read_bytes()
    except OSError as error:
        raise BystanderError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MB)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BystanderError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_JSON_BYTES))
    except RecursionError as error:
        raise BystanderError(f"{path} is nested too deeply to be annotations. Export it again.") from error
    except ValueError as error:
        raise BystanderError(f"{path} is not valid JSON: {error}. Mend it, or export it again.") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def seed_of(*parts: object) -> int:
    """A seed that depends on its subject alone, so adding photos leaves other draws unchanged."""
    return int(digest_of(*parts)[:15], 16)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` only once it is written whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
