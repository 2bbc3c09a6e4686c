"""Text files that say which photos of some class folders are in which split, as Food-101 and CUB have."""

from pathlib import Path

from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import SPLIT_WORDS, PhotoIndex
from bystander.data.names import listing, words_in
from bystander.errors import BystanderError
from bystander.files import read_lines

# CUB numbers its photos in the first, and marks the numbers of train in the second.
NUMBERED_NAMES, NUMBERED_FLAGS = "images.txt", "train_test_split.txt"


def listed_splits(index: PhotoIndex, builder: DatasetBuilder) -> dict[Path, str]:
    """Empty where no file lists them."""
    lists: dict[str, list[tuple[Path, list[Path]]]] = {}
    empty: list[tuple[Path, str]] = []
    for path in (each for each in index.other_files if each.suffix.lower() == ".txt"):
        for split, names in _names_by_split(path).items():
            empty += [] if names else [(path, split)]
            photos = [
                found[0] for name in names if len(found := index.matches(name) or index.matches(name.split()[0])) == 1
            ]
            if 2 * len(photos) > len(names):
                lists.setdefault(split, []).append((path, photos))
    if lists and (missing := next((path for path, split in empty if split not in lists), None)):
        raise BystanderError(
            f"{missing} is empty, and the other lists of splits are not. Write it again, or delete it."
        )
    if several := next((own for own in lists.values() if len(own) > 1), None):
        raise BystanderError(
            f"{index.root} has several lists of one split ({listing(path.name for path, _ in several)}). "
            "Give the photos, their classes and their splits in one table, or point at the class folders alone."
        )
    files = list(dict.fromkeys(path for ((path, _),) in lists.values()))
    builder.files += [*files, *(path.with_name(NUMBERED_NAMES) for path in files if path.name == NUMBERED_FLAGS)]
    if files:
        builder.choices.append(f"The splits are those listed in {listing(path.name for path in files)}.")
    # A photo that stands in two lists goes to the earlier split, so that it is never taken as unseen.
    return {
        photo: split for split in ("test", "val", "train") for _, photos in lists.get(split, ()) for photo in photos
    }


def _names_by_split(path: Path) -> dict[str, list[str]]:
    if path.name == NUMBERED_FLAGS and path.with_name(NUMBERED_NAMES).is_file():
        names, flags = (
            dict(line.partition(" ")[::2] for line in read_lines(each))
            for each in (path.with_name(NUMBERED_NAMES), path)
        )
        marks = {"train": "1", "test": "0"}
        return {split: [names[at] for at in names if flags.get(at) == mark] for split, mark in marks.items()}
    splits = {SPLIT_WORDS[word] for word in words_in(path.stem) if word in SPLIT_WORDS}
    return {splits.pop(): read_lines(path)} if len(splits) == 1 else {}
