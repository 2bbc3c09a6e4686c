"""Writing a new audit.toml."""

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from bystander.config import FILE_NAME, anchored, keep_copy, parse_config
from bystander.data.formats.recognise import recognise
from bystander.errors import BystanderError
from bystander.files import read_text, write_text


def create_audit(
    folder: Path,
    data: Mapping[str, Any],
    model: Mapping[str, Any] | None,
    force: bool = False,
    check_path: Callable[[str], object] = str,
) -> None:
    """`data` has the `path` to recognise, and any other keys of [data]. Paths are the caller's, from where it runs.

    `check_path` may refuse a folder of photos that the data's own files lead to.
    """
    folder = folder.expanduser().absolute()
    given = {key: value for key, value in data.items() if value is not None}
    path = Path(given.pop("path")).expanduser().absolute()
    written = {key: _written(value, folder) for key, value in given.items()}
    found = recognise(path, parse_config({"data": {"format": ""} | written}, folder).data)
    if "images" in found:
        check_path(str(found["images"]))
    tables = {"data": found | given}
    if model:
        stated = {key: value for key, value in model.items() if value is not None and value != {}}
        tables["model"] = stated | {key: anchored(stated[key]) for key in ("source", "base") if key in stated}
    tables = {name: {key: _written(value, folder) for key, value in table.items()} for name, table in tables.items()}
    parse_config(tables, folder)
    text, settings = tomlkit.dumps(tables), folder / FILE_NAME
    try:
        if settings.exists() and read_text(settings) != text:
            if not force and _says_already(settings, tables):
                return
            if not force:
                raise BystanderError(f"{settings} already exists. Edit it, or pass --force to replace it.")
            keep_copy(folder)
        write_text(settings, text)
    except OSError as error:
        raise BystanderError(f"Cannot write {settings}: {error.strerror}. Choose another folder.") from error


def _says_already(settings: Path, tables: Mapping[str, object]) -> bool:
    """So that a command can be run again, though a scan or a baseline has since added its table."""
    try:
        return all(tomllib.loads(read_text(settings)).get(name) == table for name, table in tables.items())
    except tomllib.TOMLDecodeError:
        return False


def _written(value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_written(each, folder) for each in value]
    if not isinstance(value, Path):
        return value
    path = Path(os.path.normpath(value.expanduser().absolute()))
    # Relative where it lies inside the audit, so that it moves with it.
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
