"""A quick look at the model and the data, before any long job."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from PIL import Image

from bystander.config import SPLITS
from bystander.data.dataset import Dataset
from bystander.data.formats.readers import read_dataset
from bystander.data.geometry import Geometry
from bystander.data.photos import Photo
from bystander.edits.layout import Layout
from bystander.edits.overlay import overlaid
from bystander.files import seed_of
from bystander.inference.devices import describe_device
from bystander.inference.frames import Frames
from bystander.loading.intake import decodable_photos, inspect_photos
from bystander.loading.model import Bench, Work, assemble_bench
from bystander.loading.provenance import describe_model, measure_accuracy
from bystander.models.chance import ADVICE, is_at_chance
from bystander.models.sources.loaders import load_classifier
from bystander.patterns.evidence import MIN_IMAGES
from bystander.store.inputs import settings_of

CHECKED_PHOTOS = 5000
ANSWERED_PHOTOS = 256
TIMED_PHOTOS = 32
SHEET_ACROSS, SHEET_DOWN = 6, 2
SHEET_FILE = "photos.png"
# A scan's forward passes for each photo that a pair has, and the photos that a pair takes on average.
PASSES_PER_TRIAL, TRIALS_PER_PAIR = 1.2, 60


def preflight(work: Work) -> None:
    work.progress("Reading the annotations", 0, 0)
    dataset = read_dataset(work.config.data)
    in_order = sorted(dataset.samples, key=lambda sample: seed_of("preflight", dataset.name_of(sample)))
    checked = replace(dataset, samples=tuple(in_order[:CHECKED_PHOTOS]))
    summary: dict[str, Any] = {"model": None, "problem": None}
    if work.config.model is None:
        geometry = Geometry(224, 224, "pad")
        photos = inspect_photos(checked, work.progress)
        with closing(Frames(photos, geometry)) as frames:
            sheet = _sheet(decodable_photos(photos, checked, frames, work.folder.thumbnails, work.progress), frames)
    else:
        work.progress("Loading the model", 0, 0)
        classifier = load_classifier(work.config.model, work.folder.path, dataset.classes, work.network)
        with assemble_bench(work, work.config.model, checked, classifier) as bench:
            sheet, geometry = _sheet(bench.photos, bench.frames), bench.geometry
            summary |= _tried(bench, dataset)
    summary |= {"settings": settings_of(work.config, work.folder.path), "geometry": asdict(geometry)}
    with work.folder.preflights.publishing() as result:
        sheet.save(result.path / SHEET_FILE)
        result.write_summary(summary | {"data": _counts(dataset) | {"format": work.config.data.format}})


def _counts(dataset: Dataset) -> dict[str, Any]:
    splits = Counter(sample.split for sample in dataset.samples)
    labels = Counter((name, sample.split) for sample in dataset.samples for name in sample.labels)
    return {
        "splits": {split: splits[split] for split in SPLITS if splits[split]},
        "splits_were_made": dataset.splits_were_made,
        "classes": {
            name: {split: labels[name, split] for split in SPLITS if splits[split]} for name in dataset.classes
        },
        "objects": list(dataset.objects),
        "checked": min(CHECKED_PHOTOS, len(dataset.samples)),
        "notes": dataset.notes.as_records(),
    }


def _sheet(photos: list[Photo], frames: Frames) -> Image.Image:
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


def _tried(bench: Bench, whole: Dataset) -> dict[str, Any]:
    preferred = bench.exposure.scoring if bench.exposure.scoring.any() else ~bench.exposure.scoring
    chosen = preferred & (np.cumsum(preferred) <= ANSWERED_PHOTOS)
    answers, outputs = bench.answers(chosen), bench.classifier.classes
    frames = [bench.frames(photo.digest) for photo in bench.photos[:TIMED_PHOTOS]]
    bench.features.runner.features(frames[:8], bench.features.precision)
    began = time.perf_counter()
    bench.features.runner.features(frames, bench.features.precision)
    per_pass = (time.perf_counter() - began) / len(frames)
    return {
        "model": describe_model(bench),
        "mapping": {name: [outputs[at] for at in bench.decisions.columns[name]] for name in bench.decisions.classes},
        "accuracy": measure_accuracy(bench, answers, chosen),
        "device": describe_device(bench.features.runner.device),
        "seconds": per_pass * _passes(whole, set(bench.decisions.classes)),
        "problem": ADVICE if is_at_chance(bench.labels[chosen], answers) else None,
    }


def _passes(dataset: Dataset, classes: set[str]) -> float:
    together = Counter(
        (main, other)
        for sample in dataset.samples
        for main in sample.labels & classes
        for other in sample.objects - {main}
    )
    trials = sum(min(count, TRIALS_PER_PAIR) for count in together.values() if count >= MIN_IMAGES)
    return len(dataset.samples) + PASSES_PER_TRIAL * trials
