"""What the folders above a photo say of its split and its class, and which pictures are masks and no photos."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

from bystander.data.formats.locate import MASK_WORDS, NO_SPLIT, SPLIT_WORDS, split_named_in
from bystander.data.names import words_in
from bystander.data.photos import looks_like_mask

# The names of the folders between the root and a photo.
Trail: TypeAlias = tuple[str, ...]

# Folders that are named so only hold photos, and say nothing of what those show.
STORAGE_WORDS = {"images", "image", "imgs", "img", "photos", "pictures", "data", "dataset", "jpeg", "jpg", "png", "all"}
STORAGE_WORDS |= {"part", "batch", "fold", "patient", "study", "unknown", "unlabeled", "unlabelled"}
LABEL_WORDS = {"label", "labels", "anno", "annotation", "annotations"}
PICTURES_LOOKED_AT = 5
NO_CLASS_FOLDER = "Photos left out: they are in no class's folder"


@dataclass(frozen=True)
class Place:
    split: str
    # None for a photo that is in no class's folder.
    label: str | None
    # The folder below the class's, if any.
    inner: str | None = None


def folder_layout(photos: Sequence[Path], root: Path, split: str = NO_SPLIT) -> dict[Path, Place]:
    """`split` is given where the root is one split's folder."""
    trails = _unwrapped({folder: folder.relative_to(root).parts for folder in {photo.parent for photo in photos}})
    depth = None if split else _split_depth(set(trails.values()))
    by_split: dict[str, dict[Path, Trail]] = {}
    for folder, trail in trails.items():
        own = split if depth is None else split_named_in("".join(trail[depth : depth + 1])) or NO_SPLIT
        by_split.setdefault(own, {})[folder] = trail if depth is None else trail[depth + 1 :]
    by_split = {own: _without_storage(below, own) for own, below in by_split.items()}
    trained = _tops(by_split.get("train", {}))
    for own, below in by_split.items():
        # Loaders insist on a class folder, so unlabelled photos are often put in one of any name.
        if own != "train" and len(trained) > 1 and len(_tops(below)) == 1 and trained.isdisjoint(_tops(below)):
            by_split[own] = {folder: trail[1:] for folder, trail in below.items()}
    if depth and not any(map(_tops, by_split.values())):
        by_split = {own: {folder: trails[folder][depth - 1 :] for folder in below} for own, below in by_split.items()}
    places = {
        folder: Place(own, trail[0].strip() if trail else None, next(iter(trail[1:]), None))
        for own, below in by_split.items()
        for folder, trail in below.items()
    }
    return {photo: places[photo.parent] for photo in photos}


def class_folders(places: Mapping[Path, Place]) -> list[str]:
    """Nothing where there are fewer than two, or where they are parts of one store, as `images_1` and `images_2`."""
    names = sorted({place.label for place in places.values() if place.label})
    stems = {re.sub(r"\d+", "", name) for name in names}
    is_store = len(stems) == 1 and bool(STORAGE_WORDS & words_in(stems.pop()))
    return [] if len(names) < 2 or is_store or all(map(_is_storage, names)) else names


def rival_classes(places: Mapping[Path, Place]) -> list[str]:
    """The folders that recur inside class folders that hold no photos themselves. These may be the classes."""
    pairs = {(place.label, place.inner) for place in places.values() if place.label}
    counts = Counter(inner for _, inner in pairs if inner and not (_is_storage(inner) or split_named_in(inner)))
    recurring = sorted(name for name, count in counts.items() if count > 1)
    is_grid = all(inner for _, inner in pairs) and 2 * sum(counts[name] for name in recurring) > len(pairs)
    return recurring if is_grid and len(recurring) > 1 and not all(map(str.isdecimal, recurring)) else []


def masks_among(pictures: Sequence[Path], root: Path) -> set[Path]:
    """Those that are named as masks are, and look it. A class may be called `mask` too."""

    @cache
    def is_mask_folder(folder: Path) -> bool:
        return any(_is_mask_name(name) and not split_named_in(name) for name in folder.relative_to(root).parts)

    stems = Counter((path.parent, path.stem) for path in pictures)
    suspects: dict[tuple[Path, bool], list[Path]] = {}
    for path in pictures:
        is_twin = path.suffix.lower() == ".png" and stems[path.parent, path.stem] > 1
        if (by_name := is_twin or _is_mask_name(path.stem)) or is_mask_folder(path.parent):
            suspects.setdefault((path.parent, by_name), []).append(path)
    masks = (alike for alike in suspects.values() if all(map(looks_like_mask, alike[:PICTURES_LOOKED_AT])))
    return set().union(*masks)


def _is_mask_name(name: str) -> bool:
    return not words_in(name).isdisjoint(MASK_WORDS | LABEL_WORDS)


def _tops(trails: Mapping[Path, Trail]) -> set[str]:
    return {trail[0] for trail in trails.values() if trail}


def _is_storage(name: str) -> bool:
    return bool(words_in(name)) and words_in(name) <= STORAGE_WORDS


def _unwrapped(trails: dict[Path, Trail]) -> dict[Path, Trail]:
    """Unpacking an archive adds a folder around everything, which is no class."""
    outer = _tops(trails)
    if len(outer) != 1 or outer.pop().lower() in SPLIT_WORDS or all(len(trail) < 2 for trail in trails.values()):
        return trails
    return _unwrapped({folder: trail[1:] for folder, trail in trails.items()})


def _split_depth(trails: set[Trail]) -> int | None:
    for depth in range(max(map(len, trails), default=0)):
        splits = [split for trail in trails if len(trail) > depth and (split := split_named_in(trail[depth]))]
        if len(set(splits)) > 1 and 2 * len(splits) > len(trails):
            return depth
    # A class may be called `train` too, but it holds photos and not further classes.
    holds_classes = any(len(trail) > 1 and split_named_in(trail[0]) and not _is_storage(trail[1]) for trail in trails)
    return 0 if holds_classes else None


def _without_storage(trails: dict[Path, Trail], split: str) -> dict[Path, Trail]:
    """A split's only folder is no class where it is called `images`, or repeats the split's name."""
    tops = _tops(trails)
    if len(tops) != 1 or not (_is_storage(name := tops.pop()) or (split and split_named_in(name) == split)):
        return trails
    return _without_storage({folder: trail[1:] for folder, trail in trails.items()}, split)
