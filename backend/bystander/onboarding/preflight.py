"""A quick look at the model and the data, before any long job."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
from PIL import Image

from bystander.config import SPLITS, setting
from bystander.data.dataset import Dataset
from bystander.data.photos import Photo
from bystander.edits.layout import Layout
from bystander.edits.overlay import overlaid
from bystander.files import seed_of
from bystander.inference.frames import Frames
from bystander.loading.data import LoadedData
from bystander.loading.model import LoadedModel
from bystander.loading.results import Note
from bystander.onboarding.results import DataCounts
from bystander.onboarding.telling_columns import telling_columns
from bystander.statistics import MIN_IMAGES

CHECKED_PHOTOS = 5000
ANSWERED_PHOTOS = 256
TIMED_PHOTOS = 32
SHEET_ACROSS, SHEET_DOWN = 6, 2
# A scan's forward passes for each photo that a pair has, and the photos that a pair takes on average.
PASSES_PER_TRIAL, TRIALS_PER_PAIR = 1.2, 60


def checked_part(dataset: Dataset) -> Dataset:
    in_order = sorted(dataset.samples, key=lambda sample: seed_of("preflight", dataset.name_of(sample)))
    return replace(dataset, samples=tuple(in_order[:CHECKED_PHOTOS]))


def count_data(dataset: Dataset, data: LoadedData) -> DataCounts:
    splits = Counter(sample.split for sample in dataset.samples)
    labels = Counter((name, sample.split) for sample in dataset.samples for name in sample.labels)
    return DataCounts(
        format=data.config.format,
        splits={split: splits[split] for split in SPLITS if splits[split]},
        splits_were_made=dataset.splits_were_made,
        classes={name: {split: labels[name, split] for split in SPLITS if splits[split]} for name in dataset.classes},
        objects=list(dataset.objects),
        checked=min(CHECKED_PHOTOS, len(dataset.samples)),
        notes=[Note(**note) for note in dataset.notes.as_records()],
        choices=_data_choices(dataset, data),
    )


def _data_choices(dataset: Dataset, data: LoadedData) -> list[str]:
    said = [*dataset.choices, *telling_columns(dataset.samples, dataset.classes)]
    if unknown := sum(len(sample.unknown) for sample in dataset.samples):
        said.append(f"Labels that are unknown, and count neither as yes nor as no: {unknown:,}.")
    if white := data.frames.geometry.white_level:
        said.append(f"In photos of more than 8 bits, white is {white:,}. To change that, set {setting('white_level')}.")
    return said


def photo_sheet(photos: list[Photo], frames: Frames) -> Image.Image:
    """Rotated photos come first, since theirs are the masks that go astray."""
    width, height = frames.geometry.width, frames.geometry.height
    ranked = sorted(photos, key=lambda photo: (photo.annotation_turn is None, not photo.sample.instances))
    shown = ranked[: SHEET_ACROSS * SHEET_DOWN]
    sheet = Image.new("RGBA", ((width + 4) * SHEET_ACROSS, (height + 4) * -(-len(shown) // SHEET_ACROSS)))
    for place, photo in enumerate(shown):
        layout = Layout(photo, frames.geometry)
        picture = overlaid(frames(photo.digest), (layout.extent(name).pixels for name in sorted(photo.sample.objects)))
        sheet.paste(
            Image.fromarray(picture), ((width + 4) * (place % SHEET_ACROSS), (height + 4) * (place // SHEET_ACROSS))
        )
    return sheet


def photos_to_answer(model: LoadedModel) -> np.ndarray:
    preferred = model.exposure.scoring if model.exposure.scoring.any() else ~model.exposure.scoring
    return preferred & (np.cumsum(preferred) <= ANSWERED_PHOTOS)


def estimate_seconds(model: LoadedModel, whole: Dataset) -> float:
    """Of a scan of the whole data set."""
    features = model.features
    frames = [model.data.frames(photo.digest) for photo in model.data.photos[:TIMED_PHOTOS]]
    features.runner.features(frames[:8], features.precision)
    began = time.perf_counter()
    features.runner.features(frames, features.precision)
    return (time.perf_counter() - began) / len(frames) * _passes(whole, set(model.outputs.classes))


def _passes(dataset: Dataset, classes: set[str]) -> float:
    together = Counter(
        (main, other)
        for sample in dataset.samples
        for main in sample.labels & classes
        for other in sample.objects - {main}
    )
    trials = sum(min(count, TRIALS_PER_PAIR) for count in together.values() if count >= MIN_IMAGES)
    return len(dataset.samples) + PASSES_PER_TRIAL * trials
