"""Finding the photo that an annotation names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from bystander.data.codecs import DICOM_SUFFIXES, HEIC_SUFFIXES
from bystander.data.names import folded
from bystander.errors import BystanderError

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".avif", ".ppm", ".pgm"}
PHOTO_SUFFIXES |= {*HEIC_SUFFIXES, *DICOM_SUFFIXES}
MASK_WORDS = {"mask", "masks", "segmentation", "segmentations", "seg", "gt", "truth", "groundtruth", "trimaps"}
MASK_FOLDERS = {"SegmentationClass", "SegmentationObject"}
# Label Studio stores an upload under this prefix.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
NO_SPLIT = ""
SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
}


def split_named_in(name: str) -> str | None:
    """The split that a name such as `valid` or `instances_train2017` speaks of."""
    words = re.findall(r"[a-z]+", name.lower())
    return next((SPLIT_WORDS[word] for word in reversed(words) if word in SPLIT_WORDS), None)


def has_photo_suffix(name: str) -> bool:
    return name[name.rfind(".") :].lower() in PHOTO_SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def folder_holding(folders: Iterable[Path]) -> Path | None:
    """None where they share only the top of the disk, which is too much to look through."""
    distinct = {os.path.normpath(folder) for folder in folders}
    common = Path(os.path.commonpath(distinct)) if len({Path(each).anchor for each in distinct}) == 1 else None
    return common if common and common != common.parent else None


def files_under(root: Path, suffixes: set[str] | None = None) -> Iterator[Path]:
    """Visible files in a fixed order. Linked folders are followed, each once."""
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        visited.add(os.path.realpath(folder))
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not is_hidden(name) and name not in MASK_FOLDERS and os.path.realpath(Path(folder, name)) not in visited
        )
        for name in sorted(names):
            if not is_hidden(name) and (suffixes is None or PurePosixPath(name).suffix.lower() in suffixes):
                yield Path(folder, name)


class PhotoIndex:
    """The photos under one root. A name can only ever lead to one of them."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise BystanderError(f"The image folder {root} does not exist. Check `images` in audit.toml.")
        self.root = root
        self.paths: list[Path] = []
        self.other_files: list[Path] = []
        for path in files_under(root):
            (self.paths if has_photo_suffix(path.name) else self.other_files).append(path)
        self._all = set(self.paths)
        self._by_name: dict[str, list[Path]] = {}
        self._by_stem: dict[str, list[Path]] = {}
        for path in self.paths:
            self._by_name.setdefault(folded(path.name), []).append(path)
            self._by_stem.setdefault(folded(path.stem), []).append(path)

    def matches(self, name: str, split: str | None = None) -> list[Path]:
        """The photos that `name` fits best: exactly one, unless it is missing or ambiguous."""
        typed = PurePosixPath(name.strip().replace("\\", "/"))
        file_name = folded(typed.name)
        # A long path is tried as it stands, since thousands of photos may be called `study1/view1.jpg`.
        tails = (self.root.joinpath(*typed.parts[start:]) for start in range(max(len(typed.parts) - 2, 1)))
        if exact := next((path for path in tails if path in self._all), None):
            return [exact]
        found = (
            self._by_name.get(file_name)
            or self._by_name.get(UPLOAD_PREFIX.sub("", folded(unquote(typed.name))))
            or self._by_stem.get(file_name, [])
        )
        # `train/cats/1.jpg` is missing, and must not be taken for `test/cats/1.jpg`.
        folder = Path(os.path.normpath(self.root / typed.parent))
        if len(typed.parts) > 1 and folder.is_relative_to(self.root) and found and folder.is_dir():
            found = [path for path in found if path.is_relative_to(folder)]
        fits = {path: self._fit(path.relative_to(self.root), typed, split) for path in found}
        best = max(fits.values(), default=None)
        return [path for path, fit in fits.items() if fit == best]

    def _fit(self, path: Path, typed: PurePosixPath, split: str | None) -> tuple[int, bool, bool, bool]:
        folders = [[part.casefold() for part in reversed(each.parts[:-1])] for each in (path, typed)]
        shared = next(
            (depth for depth, (a, b) in enumerate(zip(*folders, strict=False)) if a != b),
            min(map(len, folders)),
        )
        is_mask = path.parent.name.lower() in MASK_WORDS
        return shared, split_named_in(str(path.parent)) == split, path.name == typed.name, not is_mask
