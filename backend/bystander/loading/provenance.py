"""Recording what a result was computed from."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bystander.config import SPLITS
from bystander.data.attributes import attribute_names
from bystander.data.dataset import Notes
from bystander.data.photos import Photo
from bystander.files import file_digest
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.model import LoadedModel
from bystander.loading.results import DataFacts, ModelFacts, ModelProvenance, Note, Provenance
from bystander.store.inputs import named_paths, settings_of, stamp_folders, stamp_inputs, stamp_missing, stored_path
from bystander.store.results import Result
from bystander.verdicts import copies_stamp


def record_data(result: Result, context: JobContext, data: LoadedData) -> Provenance:
    """Write the tables that every result has, and give the fields that its summary starts from."""
    result.write_table("photos", _photo_table(data, context.folder.path))
    return _record_inputs(result, context, data, {}, Notes())


def record_masks(
    result: Result, context: JobContext, data: LoadedData, searched: Sequence[Photo], masks: pd.DataFrame
) -> Provenance:
    """As `record_data`, for a run that made masks."""
    sizes = pd.DataFrame([(photo.digest, *photo.size) for photo in searched], columns=["digest", "width", "height"])
    result.write_table("masks", masks)
    result.write_table("searched", sizes.drop_duplicates("digest"))
    return record_data(result, context, data)


def record_model(result: Result, context: JobContext, model: LoadedModel) -> ModelProvenance:
    """As `record_data`, for a result that a model had a part in."""
    data, exposure, repeats = model.data, model.exposure, Notes()
    photos = _photo_table(data, context.folder.path).assign(
        unseen=exposure.unseen, group=data.groups, slicing=model.sliced.slicing, confirming=model.sliced.confirming
    )
    result.write_table("photos", photos)
    for index in np.flatnonzero(exposure.repeated):
        cause = "Photos kept out of the test figures: they, a near-duplicate or their group are in an earlier split too"
        repeats.add(cause, data.photos[index].name)
    return ModelProvenance(
        **dict(_record_inputs(result, context, data, model.file_digests, repeats)),
        model=describe_model(model),
        device=model.features.engine.description,
        precision=str(model.features.precision).removeprefix("torch."),
        forward_passes=model.features.passes,
    )


def _record_inputs(
    result: Result, context: JobContext, data: LoadedData, model_files: dict[Path, str], more_notes: Notes
) -> Provenance:
    folder, dataset = context.folder.path, data.dataset
    digests = data.file_digests | model_files | {photo.sample.path: photo.digest for photo in data.photos}
    # A photo that was skipped is an input too: mending it changes the result.
    for sample in dataset.samples:
        if sample.path not in digests:
            digests[sample.path] = file_digest(sample.path) if sample.path.is_file() else ""
    result.write_table("inputs", stamp_inputs(digests, folder, context.began_ns))
    if dataset.missing:
        result.write_table("missing", stamp_missing(dataset.missing, folder))
    splits = Counter(photo.sample.split for photo in data.photos)
    return Provenance(
        settings=settings_of(context.config, folder),
        paths=named_paths(context.config, folder),
        folders=stamp_folders(_listed_files(data), _listed_trees(data), folder),
        made=data.made.fingerprint,
        copies=copies_stamp(data.copies),
        geometry=data.frames.geometry,
        data=DataFacts(
            format=data.config.format,
            digest=data.digest,
            splits={split: splits[split] for split in SPLITS if splits[split]},
            splits_were_made=dataset.splits_were_made,
            objects=list(dataset.objects),
            made=data.made.names,
            attributes=attribute_names(dataset.samples),
            notes=[Note(**note) for note in dataset.notes.as_records() + more_notes.as_records()],
        ),
    )


def _listed_files(data: LoadedData) -> list[Path]:
    """The files of the formats that find their photos or annotations by listing folders."""
    kind = data.config.format
    photos = [photo.sample.path for photo in data.photos] if kind in ("folders", "names", "yolo") else []
    per_photo = {"voc": ".xml", "yolo": ".txt", "labelme": ".json"}.get(kind)
    return photos + [path for path in data.dataset.files if path.suffix.lower() == per_photo]


def _listed_trees(data: LoadedData) -> list[Path]:
    named = (data.config.path, *data.config.split_paths.values()) if data.config.format in ("folders", "names") else ()
    return [path for path in named if path]


def _photo_table(data: LoadedData, folder: Path) -> pd.DataFrame:
    rows = [
        (photo.digest, photo.name, stored_path(photo.sample.path, folder), photo.sample.split) for photo in data.photos
    ]
    return pd.DataFrame(rows, columns=["digest", "name", "path", "split"])


def describe_model(model: LoadedModel) -> ModelFacts:
    classifier, outputs, weights = model.classifier, model.outputs, model.config.weights
    used = {column for columns in outputs.columns.values() for column in columns}
    return ModelFacts(
        source=model.config.source,
        weights=weights.name if weights else None,
        weights_sha256=model.file_digests.get(weights) if weights else None,
        digest=classifier.digest,
        task=model.task,
        classes=list(outputs.classes),
        thresholds=dict(outputs.thresholds),
        unmatched_outputs=[name for column, name in enumerate(classifier.classes) if column not in used],
        unmatched_classes=[name for name in model.data.dataset.classes if name not in outputs.columns],
        mean=list(classifier.preprocessing.mean),
        std=list(classifier.preprocessing.std),
        trained_on=None if model.trained_on is None else list(model.trained_on),
        head=classifier.head.name if classifier.head else None,
    )
