"""A folder for each class, with or without train, val and test above or inside them."""

from collections.abc import Collection
from pathlib import Path

from bystander.config import DataConfig, TableOptions
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.columns import image_column
from bystander.data.formats.folder_layout import NO_CLASS_FOLDER, folder_layout, masks_among
from bystander.data.formats.header import read_sheet, tables_in
from bystander.data.formats.locate import NO_SPLIT, PhotoIndex, split_named_in
from bystander.data.formats.split_lists import listed_splits
from bystander.errors import BystanderError


def read_folders(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, root in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        index = builder.index(root)
        masks = masks_among(index.paths, root)
        for path in sorted(masks):
            builder.leave_out(path, "Pictures left out: they are masks, not photos")
        places = folder_layout([path for path in index.paths if path not in masks], root, split)
        classes = {place.label for place in places.values() if place.label}
        if masks and not classes:
            raise no_classes_but_masks(root)
        loose = {place.split for place in places.values() if place.label is None} - {NO_SPLIT}
        listed = _listed_classes(index, loose, classes, config, builder) if loose else {}
        splits = {} if any(place.split for place in places.values()) else listed_splits(index, builder)
        for path, place in places.items():
            if label := place.label or listed.get(path):
                builder.add(Sample(path, splits.get(path, place.split), frozenset({label})))
            else:
                builder.leave_out(path, NO_CLASS_FOLDER, str(path.relative_to(root)))


def no_classes_but_masks(root: Path) -> BystanderError:
    return BystanderError(
        f"{root} holds photos and their masks, and no classes. Give the classes as a table of image and label, "
        "or export the masks as COCO or Pascal VOC."
    )


def _listed_classes(
    index: PhotoIndex, splits: Collection[str], classes: set[str], options: TableOptions, builder: DatasetBuilder
) -> dict[Path, str]:
    """A split with no class folders may come with a table that names the others' classes, as ImageNet's val does."""
    listed = {}
    for path in tables_in(index):
        if (split := split_named_in(str(path.relative_to(index.root)))) not in splits:
            continue
        sheet = read_sheet(path, index.matches)
        label = next((each for each in sheet.columns if each.values and each.values.keys() <= classes), None)
        if label is None:
            continue
        builder.files.append(path)
        builder.choices.append(f"The classes of {split} are those in {path.name}.")
        for name, cell in zip(image_column(sheet, index.matches, options).cells, label.cells, strict=True):
            if len(found := index.matches(name, split)) == 1:
                listed[found[0]] = cell
    return listed
