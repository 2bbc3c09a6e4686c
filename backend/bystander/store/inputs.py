"""The files that a result was computed from, so that a change to any of them is noticed."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from pydantic import JsonValue

from bystander.config import FILE_NAME, Config, resolve_path
from bystander.data.dataset import MissingPhoto
from bystander.data.formats.locate import PHOTO_SUFFIXES, PhotoIndex
from bystander.files import digest_of, file_digest

# Among the suffixes that a listing counts, it stands for folders.
FOLDERS = "/"
OWN_FOLDERS = ("results", "cache", "jobs")


def stored_path(path: Path, folder: Path) -> str:
    """Relative for files inside the audit, which move with it."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def settings_of(config: Config, folder: Path) -> dict[str, JsonValue]:
    """What audit.toml says, less its comments. Paths count by name, so that a moved audit is unchanged."""
    stated = config.model_dump(include={"data", "model"}, exclude={"model": {"base"}}, exclude_defaults=True)
    return json.loads(json.dumps(stated, default=lambda path: "/".join(Path(stored_path(path, folder)).parts[-2:])))


def named_paths(config: Config, folder: Path) -> list[str]:
    tables = [config.data.model_dump(), config.model.model_dump() if config.model else {}]
    return [stored_path(value, folder) for table in tables for value in table.values() if isinstance(value, Path)]


def repointed_inputs(config: Config, then: list[str], stamps: pd.DataFrame, folder: Path) -> list[str]:
    """Paths in audit.toml that now lead to something else of the same name. A moved file is no change."""
    changed = []
    for old, new in zip(then, named_paths(config, folder), strict=False):
        before, now = resolve_path(folder, old), resolve_path(folder, new)
        if before != now and now.exists():
            is_another = before.exists() if now.is_dir() else file_digest(now) not in set(stamps["digest"])
            if is_another:
                changed.append(now.name)
    return changed


def stamp_folders(files: Iterable[Path], trees: Iterable[Path], folder: Path) -> dict[str, str]:
    """What each folder of photos or annotations lists, so that a file that is added or moved is noticed.

    In and under `trees`, any photo or folder counts, since it may be a new class or split.
    """
    kinds: dict[Path, set[str]] = {}
    for path in files:
        kinds.setdefault(path.parent, set()).add(path.suffix.lower())
    for place, below, _ in (step for tree in trees for step in os.walk(tree)):
        below[:] = [name for name in below if _is_listed_folder(Path(place, name))]
        # The audit's own folders come and go.
        kinds.setdefault(Path(place), set()).update(PHOTO_SUFFIXES, [] if Path(place) == folder else [FOLDERS])
        if Path(place) == folder:
            below[:] = [name for name in below if name not in OWN_FOLDERS]
    return {stored_path(place, folder): f"{_listing(place, own)} {' '.join(own)}" for place, own in kinds.items()}


def changed_folders(stamps: Mapping[str, str], folder: Path) -> list[str]:
    changed = []
    for name, stamp in stamps.items():
        place, (then, *suffixes) = resolve_path(folder, name), stamp.split(" ")
        if place.is_dir() and _listing(place, set(suffixes)) != then:
            changed.append(f"the folder {place.name}")
    return changed


def _listing(place: Path, suffixes: set[str]) -> str:
    entries, endings = list(os.scandir(place)) if place.is_dir() else [], tuple(suffixes)
    names = [each.name for each in entries if each.name.lower().endswith(endings) and each.name[0] != "."]
    if FOLDERS in suffixes:
        names += [each.name for each in entries if each.is_dir() and _is_listed_folder(Path(each))]
    return digest_of(sorted(names))


def _is_listed_folder(place: Path) -> bool:
    """An audit may lie beside the photos."""
    return place.name[0] not in "._" and not (place / FILE_NAME).exists()


def stamp_inputs(digests: Mapping[Path, str], folder: Path, began_ns: int) -> pd.DataFrame:
    """A file touched since the run began gets no time, so that its content is always checked."""
    rows = []
    for path, digest in digests.items():
        modified = _modified_ns(path)
        rows.append((stored_path(path, folder), modified if modified and modified < began_ns else 0, digest))
    return pd.DataFrame(rows, columns=["path", "modified_ns", "digest"])


def changed_inputs(stamps: pd.DataFrame, folder: Path) -> list[str]:
    """A missing file is no change: an audit is often reviewed where its model and photos are not."""
    changed = []
    for name, modified_ns, digest in zip(*(stamps[column].tolist() for column in stamps), strict=True):
        # As text, since making a Path for each of 100,000 photos costs more than asking the disk.
        if _modified_ns(name if name.startswith("/") else f"{folder}/{name}") not in (None, modified_ns):
            path = resolve_path(folder, name)
            if file_digest(path) != digest:
                changed.append(path.name)
    return changed


def stamp_missing(missing: Iterable[MissingPhoto], folder: Path) -> pd.DataFrame:
    rows = [(stored_path(photo.root, folder), photo.name, photo.split) for photo in missing]
    return pd.DataFrame(rows, columns=["root", "name", "split"])


def restored_photos(missing: pd.DataFrame, folder: Path) -> list[str]:
    """The photos that the annotations named in vain, and that are there now."""
    restored = []
    for root, photos in missing.groupby("root"):
        if (place := resolve_path(folder, str(root))).is_dir():
            index = PhotoIndex(place)
            named = zip(photos["name"], photos["split"], strict=True)
            restored += [name for name, split in named if len(index.matches(name, split)) == 1]
    return restored


def _modified_ns(path: Path | str) -> int | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    # Copying and unpacking can set the modification time back, but not the change time.
    return max(status.st_mtime_ns, status.st_ctime_ns)
