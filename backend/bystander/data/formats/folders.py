"""A folder for each class, with or without train, val and test above them."""

from pathlib import Path

from bystander.config import DataConfig
from bystander.data.dataset import Sample
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import NO_SPLIT, SPLIT_WORDS, split_named_in


def read_folders(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, root in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        photos = _unwrapped({path: path.relative_to(root).parts[:-1] for path in builder.index(root).paths})
        # A class may be called `train` too, but it holds photos and not further classes.
        has_splits = not split and any(len(parts) > 1 and split_named_in(parts[0]) for parts in photos.values())
        for path, parts in photos.items():
            if len(parts) > has_splits:
                own = split_named_in(parts[0]) or NO_SPLIT if has_splits else split
                builder.add(Sample(path, own, frozenset({parts[has_splits].strip()})))


def _unwrapped(photos: dict[Path, tuple[str, ...]]) -> dict[Path, tuple[str, ...]]:
    """Unpacking an archive adds a folder around everything, which is no class."""
    outer = {parts[0] for parts in photos.values() if parts}
    if len(outer) != 1 or outer.pop().lower() in SPLIT_WORDS or all(len(parts) < 2 for parts in photos.values()):
        return photos
    return _unwrapped({path: parts[1:] for path, parts in photos.items()})
