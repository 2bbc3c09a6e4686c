"""The class in the file's name, before its number: `cat.12.jpg`, or `great_dane_12.jpg`."""

import re
from collections import Counter
from pathlib import Path

from bystander.config import DataConfig
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.folder_layout import masks_among
from bystander.data.formats.locate import NO_SPLIT, PhotoIndex, split_named_in
from bystander.data.formats.split_lists import listed_splits
from bystander.data.names import listing

NAMED = re.compile(r"(.*?[^\W\d_].*?)[\s._(-]*\d+\)?")


def read_file_names(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, root in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        index = builder.index(root)
        named = _classes(index)
        in_folders = {path: split_named_in(str(path.parent.relative_to(root))) or NO_SPLIT for path in named}
        splits = in_folders if len(set(in_folders.values())) > 1 else listed_splits(index, builder)
        for path in index.paths:
            if path in named:
                builder.add(Sample(path, split or splits.get(path, NO_SPLIT), frozenset({named[path]})))
            else:
                builder.leave_out(path, "Pictures left out: they are masks, or their name has no class")


def file_name_advice(folder: Path) -> str:
    """Cameras name files in the same way, so this is never assumed."""
    counts = Counter(_classes(PhotoIndex(folder)).values())
    if not 1 < len(counts) <= counts.total() / 2:
        return ""
    return f" If the file names give the classes ({listing(sorted(counts), 3)}), set `format` (--format) to names."


def _classes(index: PhotoIndex) -> dict[Path, str]:
    masks = masks_among(index.paths, index.root)
    return {path: found[1] for path in index.paths if path not in masks and (found := NAMED.fullmatch(path.stem))}
