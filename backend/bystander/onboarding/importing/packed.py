"""Archives, and all that Hugging Face's `datasets` reads: a hub name, `save_to_disk`, Parquet and WebDataset."""

import shutil
import tarfile
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bystander.data.formats.locate import files_under, has_photo_suffix, split_named_in
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.models.downloads import downloading
from bystander.onboarding.importing.objects import import_objects

HUB = "hf:"
ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
SAVED_TO_DISK = ("dataset_dict.json", "state.json")
MEMBERS_LOOKED_AT = 20


def unpacked(typed: Path, folder: Path) -> Path:
    """The path itself where it is not packed; otherwise what was made of it in `folder`."""
    path = typed.expanduser().absolute()
    if str(typed).startswith(HUB) and not path.exists():
        with downloading(str(typed)):
            return _imported(_datasets(typed).load_dataset(str(typed).removeprefix(HUB)), folder)
    shards = [path] if path.is_file() else list(files_under(path, {".parquet", ".tar", ".arrow"}))
    try:
        if shards and any((path / name).is_file() for name in SAVED_TO_DISK):
            return _imported(_datasets(typed).load_from_disk(path), folder)
        if shards and (kind := _kind_of_shard(shards[0])):
            by_split: dict[str, list[str]] = {}
            for shard in (each for each in shards if each.suffix == shards[0].suffix):
                name = shard.relative_to(path if path.is_dir() else path.parent)
                by_split.setdefault(split_named_in(str(name)) or "train", []).append(str(shard))
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder, prefix=".") as scratch:
                return _imported(_datasets(typed).load_dataset(kind, data_files=by_split, cache_dir=scratch), folder)
        return _extracted(path, folder) if path.is_file() and path.name.lower().endswith(ARCHIVES) else path
    except BystanderError:
        raise
    # The library passes on the errors of Arrow, tar and its own, with no common base.
    except Exception as error:
        kind = "an archive" if path.name.lower().endswith(ARCHIVES) else "Hugging Face data"
        raise BystanderError(
            f"Cannot unpack {path} as {kind}: {error.__cause__ or error}. Check that it is whole."
        ) from error


def _imported(data: Any, folder: Path) -> Path:
    """`datasets` calls the only split of any data `train`, so one alone says nothing."""
    splits = {key: each for key, each in data.items() if split_named_in(key)} if isinstance(data, dict) else {"": data}
    return import_objects(next(iter(splits.values())) if len(splits) == 1 else splits, folder)


def _datasets(source: Path) -> Any:
    try:
        import datasets
    except ImportError as error:
        raise BystanderError(f"{source} is packed for Hugging Face. Install Bystander's `datasets` extra.") from error
    datasets.disable_progress_bars()
    return datasets


def _kind_of_shard(path: Path) -> str | None:
    if path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        return "parquet" if any("binary" in str(each.type) for each in parquet.read_schema(path)) else None
    if path.suffix.lower() != ".tar":
        return None
    with tarfile.open(path) as archive:
        names = [Path(each.name) for each in islice(archive, MEMBERS_LOOKED_AT) if each.isfile()]
    # A WebDataset has each photo's class beside it, under the same name.
    stems = Counter(each.with_suffix("") for each in names if has_photo_suffix(each.name) or each.suffix == ".cls")
    return "webdataset" if stems and max(stems.values()) > 1 else None


def _extracted(archive: Path, folder: Path) -> Path:
    if (target := folder / file_digest(archive)[:20]).exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _require_room(archive, folder, sum(each.file_size for each in zipped.infolist()))
                zipped.extractall(draft)
        else:
            with tarfile.open(archive) as tarred:
                _require_room(archive, folder, sum(each.size for each in tarred))
                tarred.extractall(draft, filter="data")
        draft.rename(target)
    return target


def _require_room(archive: Path, folder: Path, size: int) -> None:
    if size > shutil.disk_usage(folder).free:
        raise BystanderError(f"{archive} needs {size / 1e9:,.1f} GB unpacked, and the audit's disk has less room.")
