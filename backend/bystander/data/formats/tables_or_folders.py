"""Whether a folder's classes are in its tables or in its folders, and in which tables."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

from bystander.config import DataConfig, TableOptions, resolve_path
from bystander.data.dataset import Dataset
from bystander.data.formats.columns import LabelsUnclear, image_column
from bystander.data.formats.folder_layout import Place, class_folders, folder_layout, masks_among, rival_classes
from bystander.data.formats.folders import no_classes_but_masks
from bystander.data.formats.header import read_sheet, table_files_in, tables_in
from bystander.data.formats.locate import PhotoIndex, folder_holding, has_photo_suffix, split_named_in
from bystander.data.formats.readers import read_dataset
from bystander.data.names import listing, plain
from bystander.errors import BystanderError


def tables_or_folders(folder: Path, stated: DataConfig) -> dict[str, str | Path] | None:
    index = PhotoIndex(folder)
    masks = masks_among(index.paths, folder)
    places = folder_layout([path for path in index.paths if path not in masks], folder)
    wants_table = stated.format or stated.label_column is not None or stated.class_columns
    classes = [] if wants_table else class_folders(places)
    has_classes = not wants_table and len({place.label for place in places.values()} - {None}) > 1
    as_folders: dict[str, str | Path] = {"format": "folders", "path": folder}
    # With no other source of classes, a table that lists no photos gets to say what is wrong with it.
    tables = tables_in(index) or ([] if has_classes else table_files_in(index))
    if not tables or (stated.labels and class_folders(places)):
        if masks and not class_folders(places):
            raise no_classes_but_masks(folder)
        if classes and (inner := rival_classes(places)):
            raise BystanderError(
                f"The folders {listing(classes, 3)} each hold the folders {listing(inner, 3)}, so either may be the "
                "classes. For the inner ones, point at one outer folder. "
                "For the outer, set `format` (--format) to folders."
            )
        return as_folders if class_folders(places) or has_classes else None
    filed = {path: place for path, place in places.items() if place.label}
    try:
        settings, dataset = _tried(tables, folder, stated)
        if not classes or any("label" in each.stem.lower() for each in dataset.files) or _table_wins(dataset, filed):
            return {"format": "csv", **settings}
    except LabelsUnclear:
        if not classes:
            raise
    return _folders_with_table(tables, folder, stated, filed) or as_folders


def _folders_with_table(
    tables: list[Path], folder: Path, stated: DataConfig, filed: Mapping[Path, Place]
) -> dict[str, str | Path] | None:
    """The folders' classes with the table's splits and groups, which must not be lost."""
    try:
        settings, dataset = _tried(tables, folder, stated.model_copy(update={"label_column": ""}))
    except BystanderError:
        return None
    adds = _adds_splits(dataset, filed) or any(sample.group for sample in dataset.samples)
    is_whole = 2 * len(dataset.samples) >= len(filed)
    return {"format": "csv", "label_column": "", **settings} if adds and is_whole else None


def _tried(tables: list[Path], folder: Path, stated: DataConfig) -> tuple[dict[str, Path], Dataset]:
    """The settings that read the tables, and what they give."""
    by_split: dict[str | None, list[Path]] = {}
    for path in tables:
        by_split.setdefault(split_named_in(str(path.relative_to(folder))), []).append(path)
    chosen = {split: _one_of(own, folder) for split, own in by_split.items() if split}
    chosen = chosen if len(chosen) > 1 else {"path": _one_of(tables, folder)}
    images = stated.images or photos_elsewhere(list(chosen.values()), folder, stated)
    # A table in each split's folder names the photos beside it. One in a folder of tables cannot.
    if not images and not all(PhotoIndex(path.parent).paths for path in chosen.values() if path.parent != folder):
        images = folder
    shared = {"images": images} if images else {}
    config = stated.model_copy(update={"format": "csv", "path": None, "labels": None} | shared)
    dataset = read_dataset(config.model_copy(update=chosen))
    # Where the training table alone has labels, splits are drawn from it.
    if "train" in chosen and (len(dataset.files) == 1 or all(each.split == "train" for each in dataset.samples)):
        chosen = {"path": dataset.files[0]}
    return chosen | shared, dataset


def _one_of(tables: list[Path], folder: Path) -> Path:
    named = [each for each in tables if "label" in each.stem.lower()] or tables
    if len(named) > 1:
        names = listing(each.relative_to(folder).as_posix() for each in named)
        raise BystanderError(
            f"{folder} has several tables ({names}). Point at one, or set `format` (--format) to folders."
        )
    return named[0]


def _table_wins(dataset: Dataset, filed: Mapping[Path, Place]) -> bool:
    """The table is read where it says all that the class folders do. Where they disagree, the user must choose."""
    listed = [(sample, filed[sample.path].label or "") for sample in dataset.samples if sample.path in filed]
    if 2 * len(listed) < len(filed):
        return False
    if all(set(map(plain, sample.labels)) == {plain(label)} for sample, label in listed):
        return len(listed) == len(filed) or _adds_splits(dataset, filed)
    pairs = {(sample.labels, label) for sample, label in listed}
    # The table may only number what the folders name.
    if len(pairs) == len(dict(pairs)) == len({label for _, label in pairs}):
        return False
    raise BystanderError(
        f"{dataset.files[0]} gives the classes {listing(dataset.classes, 3)}, and the folders beside it give "
        f"{listing(class_folders(filed), 3)}. Point at the table, or set `format` (--format) to folders."
    )


def _adds_splits(dataset: Dataset, places: Mapping[Path, Place]) -> bool:
    return not dataset.splits_were_made and not any(place.split for place in places.values())


def photos_elsewhere(tables: Sequence[Path], folder: Path, options: TableOptions) -> Path | None:
    """The folder that holds the photos, where paths in the tables lead out of `folder` to files that exist."""
    folders: set[Path] = set()
    for table in tables:
        find = partial(_written_or_under, PhotoIndex(table.parent))
        names = image_column(read_sheet(table, find), find, options).values
        one_of_each_folder = {PureWindowsPath(name).parent: name for name in names}.values()
        folders |= {path.parent for name in one_of_each_folder for path in _as_written(table.parent, name)}
    return None if all(each.is_relative_to(folder) for each in folders) else folder_holding(folders)


def _as_written(start: Path, name: str) -> list[Path]:
    path = resolve_path(start, name) if has_photo_suffix(name) else None
    return [path] if path and os.path.isfile(path) else []  # noqa: PTH113 - Path.is_file raises for too long a name


def _written_or_under(index: PhotoIndex, name: str) -> list[Path]:
    return _as_written(index.root, name) or index.matches(name)
