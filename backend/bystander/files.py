"""Reading and writing files, with errors that name the file."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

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
    content = read_bytes(path, limit)
    # A byte-order mark comes before these two, which is how UTF-16 is told.
    return (content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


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


def stable_repr(value: Any) -> str:
    """Of a dataclass that is in digests. A field with `repr=False` came later, and shows only where it is set."""
    shown = [each.name for each in fields(value) if each.repr or getattr(value, each.name) != each.default]
    return f"{type(value).__name__}({', '.join(f'{name}={getattr(value, name)!r}' for name in shown)})"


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


def write_new(out: Path, content: bytes, overwrite: bool) -> Path:
    with new_file(out, overwrite) as temporary:
        temporary.write_bytes(content)
    return out


@contextmanager
def new_file(out: Path, overwrite: bool) -> Iterator[Path]:
    try:
        with replacing(out) as temporary:
            yield temporary
            if out.exists() and not overwrite and file_digest(out) != file_digest(temporary):
                raise BystanderError(f"{out} already exists. Choose another name, or pass --force.")
    except OSError as error:
        raise BystanderError(f"Cannot write {out}: {error.strerror}. Choose another place.") from error
