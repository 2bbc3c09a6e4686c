"""Writing a new audit.toml."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from bystander.config import FILE_NAME, DataConfig, anchored, keep_copy, parse_config
from bystander.data.formats.readers import read_dataset
from bystander.data.formats.recognise import recognise
from bystander.data.photos import photo_size
from bystander.errors import BystanderError
from bystander.files import read_text, write_text
from bystander.onboarding.importing import FOLDER
from bystander.onboarding.importing.packed import unpacked

SIZES_LOOKED_AT = 100


def create_audit(
    folder: Path,
    data: Mapping[str, Any],
    model: Mapping[str, Any] | None,
    force: bool = False,
    check_path: Callable[[str], object] = str,
    at_photos_size: bool = False,
) -> None:
    """`data` has the `path` to recognise, and any other keys of [data]. Paths are the caller's, from where it runs.

    `check_path` may refuse a folder of photos that the data's own files lead to. `at_photos_size` is for a model
    whose transform does not resize.
    """
    folder = folder.expanduser().absolute()
    given = {key: value for key, value in data.items() if value is not None}
    path = unpacked(Path(given.pop("path")), folder / FOLDER)
    written = {key: _written(value, folder) for key, value in given.items()}
    found = recognise(path, parse_config({"data": {"format": ""} | written}, folder).data)
    if "images" in found:
        check_path(str(found["images"]))
    tables = {"data": found | given}
    if model:
        stated = {key: value for key, value in model.items() if value is not None and value != {}}
        tables["model"] = stated | {key: anchored(stated[key]) for key in ("source", "base") if key in stated}
    tables = {name: {key: _written(value, folder) for key, value in table.items()} for name, table in tables.items()}
    config = parse_config(tables, folder)
    if at_photos_size and config.model and not config.model.size:
        tables["model"]["size"] = _one_size(config.data)
    text, settings = tomlkit.dumps(tables), folder / FILE_NAME
    try:
        if settings.exists() and read_text(settings) != text:
            if force:
                keep_copy(folder)
            elif not (text := _extended(settings, tables)):
                raise BystanderError(f"{settings} already exists. Edit it, or pass --force to replace it.")
        write_text(settings, text)
    except OSError as error:
        raise BystanderError(f"Cannot write {settings}: {error.strerror}. Choose another folder.") from error


def _extended(settings: Path, tables: Mapping[str, dict]) -> str:
    """So that a command can be run again, or with a further option. Empty where it would change what the file says."""
    try:
        document = tomlkit.parse(read_text(settings))
    except tomlkit.exceptions.ParseError:
        return ""
    for name, table in tables.items():
        stated = document.unwrap().get(name)
        if not isinstance(stated, dict) or any(table.get(key) != value for key, value in stated.items()):
            return ""
        document.setdefault(name, {}).update({key: value for key, value in table.items() if key not in stated})
    return tomlkit.dumps(document)


def _one_size(data: DataConfig) -> list[int]:
    samples = read_dataset(data).samples
    sizes = {photo_size(each.path) for each in samples[:: len(samples) // SIZES_LOOKED_AT + 1]} - {(1, 1)}
    if len(sizes) != 1:
        raise BystanderError("The transform does not resize, and the photos have several sizes. Add a Resize to it.")
    return list(sizes.pop()[::-1])


def _written(value: Any, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_written(each, folder) for each in value]
    if not isinstance(value, Path):
        return value
    path = Path(os.path.normpath(value.expanduser().absolute()))
    # Relative where it lies inside the audit, so that it moves with it.
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
