"""The `csv` format, and the `labels` table that gives annotated photos classes of their own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from bystander.config import DataConfig, TableOptions
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.columns import has_labels_of
from bystander.data.formats.folder_layout import NO_CLASS_FOLDER, class_folders, folder_layout
from bystander.data.formats.header import read_sheet
from bystander.data.formats.label_table import LabelTable, label_table_of, read_label_table
from bystander.data.formats.locate import NO_SPLIT
from bystander.data.names import listing, plain

UNLABELLED = "Photos left out: their label is empty"


def read_csv(config: DataConfig, builder: DatasetBuilder) -> None:
    first: LabelTable | None = None
    for split, path in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        root = config.images or path.parent
        find = partial(builder.index(root).matches, split=split)
        sheet, name = read_sheet(path, find), f"{path.name} ({split})" if split else path.name
        if first and not has_labels_of(sheet, first.columns):
            builder.choices.append(f"{name} has no column of classes, so its photos are left out.")
            continue
        table = label_table_of(sheet, find, first.options_for(sheet) if first else config)
        first = first or table
        builder.files.append(path)
        builder.choices.append(f"{name}: {table.choices}.")
        samples = list(_samples(table, root, split, builder))
        for sample in _with_folders(samples, root, config, builder):
            builder.add(sample)


def _samples(table: LabelTable, root: Path, split: str, builder: DatasetBuilder) -> Iterator[Sample]:
    for row in table.rows:
        # A training table may itself set some of its photos aside.
        own = (row.split or split) if split in ("train", NO_SPLIT) else split
        photo = builder.find_photo(root, row.image, split or own)
        if photo and row.labels is None:
            builder.notes.add(UNLABELLED, row.image)
        elif photo and row.labels is not None:
            yield Sample(photo, own, row.labels, group=row.group, attributes=row.attributes, unknown=row.unknown)


def _with_folders(samples: list[Sample], root: Path, options: TableOptions, builder: DatasetBuilder) -> list[Sample]:
    """The photos' folders give what the table does not: the splits, and where it is said to have none, the classes."""
    places = folder_layout([sample.path for sample in samples], root)
    has_splits = len({place.split for place in places.values()} - {NO_SPLIT}) > 1
    if has_splits and options.split_column is None and not any(sample.split for sample in samples):
        samples = [replace(sample, split=places[sample.path].split) for sample in samples]
        builder.choices.append("The splits are those of the photos' folders.")
    if options.label_column == "" and not options.class_columns:
        builder.choices.append("The classes are the photos' folders.")
        for sample in samples:
            if places[sample.path].label is None:
                builder.notes.add(NO_CLASS_FOLDER, sample.path.name)
        return [replace(each, labels=frozenset({label})) for each in samples if (label := places[each.path].label)]
    labels = {plain(label) for sample in samples for label in sample.labels}
    if others := [name for name in class_folders(places) if plain(name) not in labels]:
        builder.choices.append(f"The classes are the table's, and not the folders {listing(others, 3)}.")
    return samples


def apply_labels(path: Path, options: TableOptions, builder: DatasetBuilder) -> None:
    builder.files.append(path)
    table, rows = read_label_table(path, builder.photos_named, options), {}
    builder.choices.append(f"{path.name}: {table.choices}.")
    for row in table.rows:
        found = builder.photos_named(row.image, row.split)
        if len(found) == 1:
            rows[found[0]] = row
        else:
            builder.notes.add("Rows of `labels` dropped: they name no single photo", row.image)

    def relabelled(sample: Sample) -> Sample | None:
        row = rows.get(sample.path)
        if row is None or row.labels is None:
            builder.notes.add(UNLABELLED if row else "Photos left out: `labels` does not list them", sample.path.name)
            return None
        placed = replace(sample, split=sample.split or row.split, group=row.group or sample.group)
        return replace(placed, labels=row.labels, unknown=row.unknown, attributes=row.attributes)

    builder.samples = [each for sample in builder.samples if (each := relabelled(sample))]
