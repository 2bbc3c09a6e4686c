"""The `csv` format, and the `labels` table that gives annotated photos classes of their own."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bystander.config import DataConfig, TableOptions
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.columns import Columns, has_labels_of
from bystander.data.formats.folder_layout import class_folders, folder_layout
from bystander.data.formats.header import read_sheet
from bystander.data.formats.label_table import label_table_of, read_label_table
from bystander.data.formats.locate import NO_SPLIT
from bystander.data.names import listing, plain

UNLABELLED = "Photos left out: their label is empty"


def read_csv(config: DataConfig, builder: DatasetBuilder) -> None:
    first: Columns | None = None
    for split, path in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        root = config.images or path.parent
        find = partial(builder.index(root).matches, split=split)
        sheet = read_sheet(path, find)
        if first and not has_labels_of(sheet, first):
            builder.choices.append(f"{path.name} has no column of classes, so its photos are left out.")
            continue
        table = label_table_of(sheet, find, _following(first, config))
        first = first or table.columns
        builder.files.append(path)
        builder.choices.append(table.choice)
        for row in table.rows:
            # A training table may itself set some photos aside.
            own = (row.split or split) if split in ("train", NO_SPLIT) else split
            # Those may well lie among the training photos.
            photo = builder.find_photo(root, row.image, split or own)
            if photo and row.labels is None:
                builder.notes.add(UNLABELLED, row.image)
            elif photo and row.labels is not None:
                builder.add(Sample(photo, own, row.labels, (), None, row.group, row.attributes, row.unknown))
    if config.path:
        _use_folders(config.images or config.path.parent, config, builder)


def _following(first: Columns | None, options: TableOptions) -> TableOptions:
    """A later table is smaller, and its content alone might point to other columns than those of the first."""
    if first and first.label and first.label.name and not first.label_is_named:
        return options.model_copy(update={"label_column": first.label.name})
    return options


def _use_folders(root: Path, options: TableOptions, builder: DatasetBuilder) -> None:
    """Takes the splits from the photos' folders where the table has none, and says where those look like classes."""
    places = folder_layout([sample.path for sample in builder.samples], root)
    has_splits = len({place.split for place in places.values()} - {NO_SPLIT}) > 1
    if has_splits and options.split_column is None and not any(sample.split for sample in builder.samples):
        builder.samples = [replace(sample, split=places[sample.path].split) for sample in builder.samples]
        builder.choices.append("The splits are those of the photos' folders.")
    labels = {plain(label) for sample in builder.samples for label in sample.labels}
    if others := [name for name in class_folders(places) if plain(name) not in labels]:
        builder.choices.append(f"The classes are the table's, and not the folders {listing(others, 3)}.")


def apply_labels(path: Path, options: TableOptions, builder: DatasetBuilder) -> None:
    builder.files.append(path)
    table, rows = read_label_table(path, builder.photos_named, options), {}
    builder.choices.append(table.choice)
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
