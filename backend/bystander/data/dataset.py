"""The one shape that every data format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bystander.data.masks import MaskSource

MAX_EXAMPLES = 200


@dataclass(frozen=True, slots=True)
class Instance:
    """One annotated object, in the pixels of its sample's `size`."""

    name: str
    box_xyxy: tuple[float, float, float, float]
    mask: MaskSource | None = None


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    split: str
    labels: frozenset[str]
    instances: tuple[Instance, ...] = ()
    # The (width, height) that the annotations refer to, which may differ from the file's.
    size: tuple[int, int] | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    # The classes that the photo is known neither to have nor to lack.
    unknown: frozenset[str] = frozenset()

    @property
    def objects(self) -> frozenset[str]:
        return frozenset(instance.name for instance in self.instances)


class Notes:
    """What was skipped or mended on the way in, counted by cause."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._examples: dict[str, list[str]] = {}

    def add(self, cause: str, example: object) -> None:
        self._counts[cause] = self._counts.get(cause, 0) + 1
        examples = self._examples.setdefault(cause, [])
        if len(examples) < MAX_EXAMPLES:
            examples.append(str(example))

    def as_records(self) -> list[dict]:
        return [
            {"cause": cause, "count": count, "examples": self._examples[cause]} for cause, count in self._counts.items()
        ]


@dataclass(frozen=True, slots=True)
class MissingPhoto:
    """One that the annotations name, and that has no single match under `root`."""

    root: Path
    name: str
    split: str


@dataclass(frozen=True)
class Dataset:
    samples: tuple[Sample, ...]
    # The image-level classes: what a model of this data predicts.
    classes: tuple[str, ...]
    # The annotated objects: what can be hidden.
    objects: tuple[str, ...]
    # The folder that photos are named from.
    root: Path
    # Every file that the annotations were read from.
    files: tuple[Path, ...]
    # True where the files had no splits and Bystander drew them.
    splits_were_made: bool
    notes: Notes
    missing: tuple[MissingPhoto, ...] = ()
    # Sentences for the preflight: how the files were read, where there was a choice, and which were passed over.
    choices: tuple[str, ...] = ()
    # What audit.toml or the format says of these two. Otherwise the photos settle them.
    annotated_on: Literal["upright", "stored"] | None = None
    white_level: int | None = None

    def name_of(self, sample: Sample) -> str:
        return sample.path.relative_to(self.root).as_posix()
