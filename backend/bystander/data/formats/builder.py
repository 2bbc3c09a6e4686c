"""What every reader does alike: find photos, tidy boxes, count what is skipped, make splits."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bystander.config import FILE_NAME, DataConfig
from bystander.data.dataset import Dataset, Instance, MissingPhoto, Notes, Sample
from bystander.data.formats.locate import NO_SPLIT, PhotoIndex
from bystander.data.formats.sheets import TABLE_SUFFIXES
from bystander.data.names import listing
from bystander.data.photos import MAX_PIXELS, photo_size
from bystander.errors import BystanderError
from bystander.files import seed_of

MADE_SPLIT_PERCENT = {"train": 70, "val": 85, "test": 100}
# An audit may lie among the data, and what it writes is none of the user's.
AUDIT_FOLDERS = ("results", "cache", "jobs", "model", "imported")


class DatasetBuilder:
    def __init__(self, config: DataConfig) -> None:
        self.annotated_on = config.annotated_on
        self._white_level = config.white_level
        self._captions = config.caption_paths
        # Splits whose files say that they have no objects. Any other with none was never labelled.
        self.empty_splits: set[str] = set()
        self.notes = Notes()
        self.choices: list[str] = []
        self.files: list[Path] = []
        self.samples: list[Sample] = []
        self._indexes: dict[Path, PhotoIndex] = {}
        self._listed: set[Path] = set()
        self._not_found: list[str] = []
        self._missing: list[MissingPhoto] = []

    def index(self, root: Path) -> PhotoIndex:
        if root not in self._indexes:
            self._indexes[root] = PhotoIndex(root)
        return self._indexes[root]

    def photos_named(self, name: str, split: str | None = None) -> list[Path]:
        """Among all the folders that have been looked in."""
        return list({path: None for index in self._indexes.values() for path in index.matches(name, split)})

    def find_photo(self, root: Path, name: str, split: str) -> Path | None:
        found = self.index(root).matches(name, split)
        self._listed.update(found)
        if len(found) == 1:
            return found[0]
        self._not_found.append(name)
        self._missing.append(MissingPhoto(root, name, split))
        cause = "several files have that name" if found else "the file is missing"
        self.notes.add(f"Photos skipped: {cause}", name)
        return None

    def add_objects(
        self,
        path: Path,
        split: str,
        size: tuple[int, int],
        instances: Iterable[Instance],
        group: str | None = None,
    ) -> None:
        """Add a photo whose classes are its objects. A size of zero means that none was declared."""
        if min(size) <= 0:
            size = self.size_of(path)
        if size[0] * size[1] > MAX_PIXELS:
            raise BystanderError(
                f"{path.name} is declared as {size[0]} by {size[1]} pixels, over the limit of "
                f"{MAX_PIXELS // 10**6} megapixels. Shrink the photo, or mend its annotation."
            )
        kept = tuple(clipped for each in instances if (clipped := self._clipped(each, size, path)))
        self.add(Sample(path, split, frozenset(each.name for each in kept), kept, size, group))

    def size_of(self, photo: Path) -> tuple[int, int]:
        """For annotations that declare none."""
        return photo_size(photo, upright=self.annotated_on != "stored")

    def leave_out(self, photo: Path, cause: str, name: str | None = None) -> None:
        self._listed.add(photo)
        self.notes.add(cause, name or photo.name)

    def add(self, sample: Sample) -> None:
        self._listed.add(sample.path)
        self.samples.append(sample)

    def _clipped(self, instance: Instance, size: tuple[int, int], path: Path) -> Instance | None:
        x0, y0, x1, y1 = instance.box_xyxy
        box = (max(x0, 0.0), max(y0, 0.0), min(x1, size[0]), min(y1, size[1]))
        if not (all(map(math.isfinite, box)) and box[0] < box[2] and box[1] < box[3]):
            self.notes.add("Objects dropped: the box has no area inside the photo", path.name)
            return None
        if instance.mask is None:
            self.notes.add("Objects with a box and no mask", path.name)
        return instance if box == instance.box_xyxy else replace(instance, box_xyxy=box)

    def build(self, source: Path) -> Dataset:
        self.require_photos(source)
        self._drop_unlabelled_splits()
        for path in sorted({path for index in self._indexes.values() for path in index.paths} - self._listed):
            self.notes.add("Photos left out: the annotations do not list them", path.name)
        root = Path(os.path.commonpath({sample.path.parent for sample in self.samples}))
        splits_were_made = all(sample.split == NO_SPLIT for sample in self.samples)
        names, samples = Counter(sample.path.name for sample in self.samples), []
        class_count = len({label for sample in self.samples for label in sample.labels})
        for sample in self.samples:
            if splits_were_made:
                # Each class may have its own `1.jpg`, but where all are `view1.jpg` they would fall in one split.
                is_common = names[sample.path.name] > max(class_count, 2)
                name = sample.path.relative_to(root).as_posix() if is_common else sample.path.name
                samples.append(replace(sample, split=_made_split(sample.group or name)))
            elif sample.split == NO_SPLIT:
                self.notes.add("Photos left out: they are in no split", sample.path.name)
            else:
                samples.append(sample)
        return Dataset(
            samples=tuple(samples),
            classes=tuple(sorted({label for sample in samples for label in sample.labels})),
            objects=tuple(sorted({each.name for sample in samples for each in sample.instances})),
            root=root,
            files=tuple(self.files),
            splits_were_made=splits_were_made,
            notes=self.notes,
            missing=tuple(self._missing),
            choices=(*self.choices, *self._files_not_read()),
            annotated_on=self.annotated_on,
            white_level=self._white_level,
        )

    def _drop_unlabelled_splits(self) -> None:
        """Test labels are often withheld, and such photos must not be scored as having no class."""
        labelled = {sample.split for sample in self.samples if sample.labels}
        kept = labelled | self.empty_splits
        for sample in self.samples:
            if labelled and sample.split not in kept:
                self.notes.add("Photos left out: their split has no labels at all", sample.path.name)
        self.samples = [sample for sample in self.samples if not labelled or sample.split in kept]

    def _files_not_read(self) -> list[str]:
        others = {path for index in self._indexes.values() for path in index.other_files} - {
            *self.files,
            *self._captions,
        }
        audits = [path.parent for path in others if path.name == FILE_NAME]
        own = {audit / name for audit in audits for name in AUDIT_FOLDERS}
        unread = sorted(path for path in others if own.isdisjoint(path.parents) and not path.name.startswith("audit."))
        tables = [path.name for path in unread if path.suffix.lower() in TABLE_SUFFIXES]
        kinds = Counter(
            path.suffix.lower() or "no suffix" for path in unread if path.suffix.lower() not in TABLE_SUFFIXES
        )
        sentences = [f"Tables passed over: {listing(tables)}."] if tables else []
        if kinds:
            counts = listing(f"{kind} ({count:,})" for kind, count in kinds.most_common())
            sentences.append(f"Other files that were not read, {kinds.total():,} in all: {counts}.")
        return sentences

    def require_photos(self, source: Path) -> None:
        if len(self._not_found) > len(self.samples):
            total = len(self._not_found) + len(self.samples)
            raise BystanderError(
                f"{len(self._not_found):,} of the {total:,} photos that {source} lists have no single match "
                f"under {', '.join(map(str, self._indexes))}, such as {self._not_found[0]!r}. "
                "Set `images` in audit.toml to the folder that holds them."
            )
        self._not_found.clear()
        if not self.samples:
            raise BystanderError(f"{source} holds no labelled photos. Check the path and the format.")


def _made_split(key: str) -> str:
    draw = seed_of("split", key) % 100
    return next(split for split, below in MADE_SPLIT_PERCENT.items() if draw < below)
