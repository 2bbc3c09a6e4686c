"""Whether a folder's classes are in its tables or in its folders, and in which tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bystander.config import DataConfig
from bystander.data.dataset import Dataset
from bystander.data.formats.columns import LabelsUnclear
from bystander.data.formats.folder_layout import Place, class_folders, folder_layout, masks_among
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
    wants_table = stated.format or stated.label_column or stated.class_columns
    classes = [] if wants_table and not stated.labels else class_folders(places)
    has_classes = bool(classes) or len({place.label for place in places.values()} - {None}) > 1
    as_folders: dict[str, str | Path] = {"format": "folders", "path": folder}
    # With no other source of classes, a table that lists no photos gets to say what is wrong with it.
    tables = tables_in(index) or ([] if has_classes and not wants_table else table_files_in(index))
    tables = [each for each in tables if each != stated.labels]
    if not tables or (classes and stated.labels):
        if masks and not has_classes:
            raise no_classes_but_masks(folder)
        return as_folders if has_classes and not stated.format else None
    try:
        settings, dataset = _tried(tables, folder, stated)
    except LabelsUnclear:
        if classes:
            return as_folders
        raise
    if classes and not any("label" in each.stem.lower() for each in dataset.files) and _folders_win(dataset, places):
        return as_folders
    return {"format": "csv", **settings}


def _tried(tables: list[Path], folder: Path, stated: DataConfig) -> tuple[dict[str, Path], Dataset]:
    """The settings that read the tables, and what they give."""
    by_split: dict[str | None, list[Path]] = {}
    for path in tables:
        by_split.setdefault(split_named_in(str(path.relative_to(folder))), []).append(path)
    chosen = {split: _one_of(own, folder) for split, own in by_split.items() if split}
    chosen = chosen if len(chosen) > 1 else {"path": _one_of(tables, folder)}
    images = stated.images or photos_elsewhere(list(chosen.values()), folder)
    # A table in each split's folder names the photos beside it. One in a folder of tables cannot.
    if not images and not all(PhotoIndex(path.parent).paths for path in chosen.values() if path.parent != folder):
        images = folder
    shared = {"images": images} if images else {}
    config = stated.model_copy(update={"format": "csv", "path": None, "labels": None} | shared)
    dataset = read_dataset(config.model_copy(update=chosen))
    if len(chosen) > 1 and len(dataset.files) == 1:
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


def _folders_win(dataset: Dataset, places: Mapping[Path, Place]) -> bool:
    """The table is read where it says all that the folders do. Where they disagree, the user must choose."""
    filed = {path: place for path, place in places.items() if place.label}
    listed = [(sample, filed[sample.path].label or "") for sample in dataset.samples if sample.path in filed]
    if 2 * len(listed) < len(filed):
        return True
    if all(set(map(plain, sample.labels)) == {plain(label)} for sample, label in listed):
        return len(listed) < len(filed) and not _adds_splits(dataset, filed)
    pairs = {(sample.labels, label) for sample, label in listed}
    # The table may only number what the folders name.
    is_renaming = len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})
    if is_renaming and not _adds_splits(dataset, filed):
        return True
    table = dataset.files[0]
    raise BystanderError(
        f"{table} gives the classes {listing(dataset.classes, 3)}, and the folders beside it give "
        f"{listing(class_folders(places), 3)}. Point at the table, or set `format` (--format) to folders."
    )


def _adds_splits(dataset: Dataset, places: Mapping[Path, Place]) -> bool:
    return not dataset.splits_were_made and not any(place.split for place in places.values())


def photos_elsewhere(tables: Sequence[Path], folder: Path) -> Path | None:
    """The folder that holds the photos, where paths in the tables lead out of `folder` to files that exist."""
    folders = set()
    for table in tables:
        for column in read_sheet(table, lambda name: ()).columns:
            named = {os.path.dirname(cell): cell for cell in column.values if has_photo_suffix(cell)}  # noqa: PTH120
            paths = (Path(os.path.normpath(table.parent / cell.replace("\\", "/"))) for cell in named.values())
            folders |= {path.parent for path in paths if os.path.isfile(path)}  # noqa: PTH113
    return None if all(each.is_relative_to(folder) for each in folders) else folder_holding(folders)
