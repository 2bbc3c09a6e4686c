"""The `csv` format, and the `labels` table that gives annotated photos classes of their own."""

from dataclasses import replace
from pathlib import Path

from bystander.config import DataConfig
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.label_table import read_label_table
from bystander.data.formats.locate import NO_SPLIT

UNLABELLED = "Photos left out: their label is empty"


def read_csv(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, path in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        builder.files.append(path)
        for row in read_label_table(path):
            photo = builder.find_photo(config.images or path.parent, row.image, split or row.split)
            if photo and row.labels is None:
                builder.notes.add(UNLABELLED, row.image)
            elif photo and row.labels is not None:
                builder.add(Sample(photo, split or row.split, row.labels, group=row.group, attributes=row.attributes))


def apply_labels(path: Path, builder: DatasetBuilder) -> None:
    builder.files.append(path)
    rows = {}
    for row in read_label_table(path):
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
        split, group = sample.split or row.split, row.group or sample.group
        return replace(sample, labels=row.labels, split=split, group=group, attributes=row.attributes)

    builder.samples = [each for sample in builder.samples if (each := relabelled(sample))]
