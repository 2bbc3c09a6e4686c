"""A data set whose photos have been checked and hashed. It needs no model, and serves any number of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bystander.blobs import Blobs
from bystander.config import DataConfig
from bystander.data.dataset import Dataset
from bystander.data.exposure import group_numbers
from bystander.data.photos import Photo
from bystander.edits.edit import Picture
from bystander.edits.looks import Look
from bystander.edits.photo_set import PhotoSet
from bystander.files import digest_of
from bystander.inference.frames import Frames
from bystander.loading.looks import LookLevels, looks_of, measure_photos
from bystander.progress import Progress


@dataclass(frozen=True)
class MadeObjects:
    """What is known of the model-made masks that were joined to the photos."""

    fingerprint: str | None = None
    names: list[str] = field(default_factory=list)
    # For each name, the digests of the photos that it was looked for in. Elsewhere it is unknown, not absent.
    searched: dict[str, set[str]] = field(default_factory=dict)
    # The object that every class is a kind of.
    subject: str | None = None
    # Those that may be Spurious, and the digests of the photos that they were looked for in.
    regions: list[str] = field(default_factory=list)
    searched_for_regions: set[str] = field(default_factory=set)
    # For each of those, the id of its first part, which no renaming changes.
    region_keys: dict[str, str] = field(default_factory=dict)
    # The regions that were guessed to be the class itself, by id: each one's own name, and the photos that show it.
    guessed_parts: dict[str, tuple[str, set[str]]] = field(default_factory=dict)
    # Why regions are missing, where a model for them could not be had.
    problem: str | None = None


@dataclass(frozen=True)
class LoadedData:
    config: DataConfig
    dataset: Dataset
    photos: list[Photo]
    made: MadeObjects
    frames: Frames
    # The annotation files, hashed as the job began.
    file_digests: dict[Path, str]
    # For whatever is computed from these photos.
    cache: Blobs
    progress: Progress
    # Those that are tried.
    looks: tuple[Look, ...] = ()
    # Near-duplicates, each as two digests.
    copies: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def digests(self) -> np.ndarray:
        return np.array([photo.digest for photo in self.photos])

    @cached_property
    def digest(self) -> str:
        """Of the annotations and the photos."""
        files = sorted((path.name, self.file_digests[path]) for path in self.dataset.files)
        return digest_of(files, sorted(photo.digest for photo in self.photos))

    @cached_property
    def layout_digest(self) -> str:
        """Of all that says where each photo's objects lie in the frame."""
        photos = [(photo.name, photo.digest) for photo in self.photos]
        return digest_of(
            version("bystander"), self.digest, photos, self.config, self.made.fingerprint, self.frames.geometry
        )

    @cached_property
    def groups(self) -> np.ndarray:
        return group_numbers(self.photos)

    @cached_property
    def photo_set(self) -> PhotoSet:
        return PhotoSet(self.photos, self.frames.geometry, self.made.subject)

    def originals(self, chosen: np.ndarray | None = None) -> list[Picture]:
        indices = range(len(self.photos)) if chosen is None else np.flatnonzero(chosen)
        return [Picture(self.photos[index].digest) for index in indices]

    def has_label(self, name: str) -> np.ndarray:
        return np.array([name in photo.sample.labels for photo in self.photos])

    def knows_label(self, name: str) -> np.ndarray:
        return np.array([name not in photo.sample.unknown for photo in self.photos])

    def has_object(self, name: str) -> np.ndarray:
        flags = np.zeros(len(self.photos), dtype=bool)
        flags[self._photos_by_object.get(name, [])] = True
        return flags

    @cached_property
    def _photos_by_object(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, photo in enumerate(self.photos):
            for name in photo.sample.objects:
                places.setdefault(name, []).append(place)
        return places

    def was_searched(self, name: str) -> np.ndarray:
        """False where it is unknown whether the object is there."""
        if (searched := self.made.searched.get(name)) is None:
            return np.ones(len(self.photos), dtype=bool)
        return np.array([photo.digest in searched for photo in self.photos])

    def shows_region(self, name: str) -> np.ndarray:
        return np.array([name in photo.regions for photo in self.photos])

    @cached_property
    def look_levels(self) -> dict[str, LookLevels]:
        labels = name_matrix(self.dataset.classes, [photo.sample.labels for photo in self.photos])
        return looks_of(self._measures, labels)

    @property
    def backdrops(self) -> np.ndarray:
        return self._measures[:, len(self.look_levels) :]

    @cached_property
    def _measures(self) -> np.ndarray:
        return measure_photos(self.photos, self.cache, self.progress)

    def has_region(self, name: str) -> bool:
        """Whether anything says where in a photo this class lies."""
        return name in self.dataset.objects or bool(self.made.subject)

    def placed(self, name: str) -> np.ndarray:
        """The photos in which a class's region is known, if it has one at all."""
        return self.has_object(name if name in self.dataset.objects else self.made.subject or name)

    def clean_donors(self, main: str) -> np.ndarray:
        """The photos that can lend a background with no Main in it, and no rival class."""
        clean = self.was_searched(main) if main in self.dataset.objects else self.placed(main)
        if any(len(photo.sample.labels) != 1 for photo in self.photos):
            return clean
        names = ({*photo.sample.labels, self.made.subject} & photo.sample.objects for photo in self.photos)
        return clean & np.array([bool(placed) for placed in names])


def name_matrix(names: Sequence[str], present: Sequence[frozenset[str]]) -> np.ndarray:
    """Flags, as (photos, names)."""
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(present), len(names)), dtype=bool)
    for row, in_photo in enumerate(present):
        matrix[row, [columns[name] for name in in_photo if name in columns]] = True
    return matrix
