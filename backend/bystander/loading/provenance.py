"""What every result records of the model and the data behind it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from bystander.config import SPLITS
from bystander.data.attributes import attribute_names
from bystander.data.dataset import Notes
from bystander.files import digest_of
from bystander.loading.model import Bench
from bystander.models.decisions import Answers
from bystander.store.inputs import named_paths, settings_of, stamp_folders, stamp_inputs, stored_path
from bystander.store.results import Result


def write_provenance(result: Result, bench: Bench, summary: dict[str, Any]) -> None:
    folder = bench.work.folder.path
    digests = bench.file_digests | {photo.sample.path: photo.digest for photo in bench.photos}
    result.write_table("inputs", stamp_inputs(digests, folder, bench.began_ns))
    result.write_table("photos", _photo_table(bench))
    common = {
        "settings": settings_of(bench.work.config, folder),
        "paths": named_paths(bench.work.config, folder),
        "folders": stamp_folders(_listed_files(bench), folder),
        "made": bench.made.fingerprint,
        "geometry": asdict(bench.geometry),
        "model": describe_model(bench),
        "data": describe_data(bench),
        "device": bench.features.engine.description,
        "precision": str(bench.features.precision).removeprefix("torch."),
        "forward_passes": bench.features.passes,
    }
    result.write_summary(common | summary)


def _listed_files(bench: Bench) -> list[Path]:
    """The files of the formats that find their photos or annotations by listing folders."""
    kind = bench.work.config.data.format
    photos = [photo.sample.path for photo in bench.photos] if kind in ("folders", "yolo") else []
    per_photo = {"voc": ".xml", "yolo": ".txt", "labelme": ".json"}.get(kind)
    return photos + [path for path in bench.dataset.files if path.suffix.lower() == per_photo]


def _photo_table(bench: Bench) -> pd.DataFrame:
    folder = bench.work.folder.path
    return pd.DataFrame(
        {
            "digest": [photo.digest for photo in bench.photos],
            "name": [photo.name for photo in bench.photos],
            "path": [stored_path(photo.sample.path, folder) for photo in bench.photos],
            "split": [photo.sample.split for photo in bench.photos],
            "unseen": bench.exposure.unseen,
            "group": bench.groups,
            "slicing": bench.exposure.slicing,
            "confirming": bench.exposure.confirming,
        }
    )


def describe_model(bench: Bench) -> dict[str, Any]:
    classifier, decisions, weights = bench.classifier, bench.decisions, bench.model_config.weights
    used = {column for columns in decisions.columns.values() for column in columns}
    return {
        "source": bench.model_config.source,
        "weights": weights.name if weights else None,
        "weights_sha256": bench.file_digests.get(weights) if weights else None,
        "digest": classifier.digest,
        "task": bench.task,
        "classes": list(decisions.classes),
        "thresholds": dict(decisions.thresholds),
        "unmatched_outputs": [name for column, name in enumerate(classifier.classes) if column not in used],
        "unmatched_classes": [name for name in bench.dataset.classes if name not in decisions.columns],
        "mean": classifier.preprocessing.mean,
        "std": classifier.preprocessing.std,
        "trained_on": bench.trained_on,
        "head": classifier.head and classifier.head.name,
    }


def describe_data(bench: Bench) -> dict[str, Any]:
    splits = Counter(photo.sample.split for photo in bench.photos)
    repeats = Notes()
    for index in np.flatnonzero(bench.exposure.repeated):
        cause = "Photos kept out of the test figures: they, or their group, are in an earlier split too"
        repeats.add(cause, bench.photos[index].name)
    return {
        "format": bench.work.config.data.format,
        "digest": digest_of(
            sorted((path.name, bench.file_digests[path]) for path in bench.dataset.files),
            sorted(photo.digest for photo in bench.photos),
        ),
        "splits": {split: splits[split] for split in SPLITS if splits[split]},
        "splits_were_made": bench.dataset.splits_were_made,
        "objects": list(bench.dataset.objects),
        "made": bench.made.names,
        "attributes": list(attribute_names(bench.dataset.samples)),
        "notes": bench.dataset.notes.as_records() + repeats.as_records(),
    }


def measure_accuracy(
    bench: Bench, answers: Answers, answered: np.ndarray | None = None, scoring: np.ndarray | None = None
) -> dict[str, Any]:
    """On the scoring photos, or on all where none is known to be unseen. `answered` flags the photos in `answers`."""
    answered = np.ones(len(bench.photos), dtype=bool) if answered is None else answered
    scoring = (bench.exposure.scoring if scoring is None else scoring)[answered]
    unseen = bool(scoring.any())
    chosen = scoring if unseen else ~scoring
    labels, probability, detected = (
        bench.labels[answered][chosen],
        answers.probability[chosen],
        answers.detected[chosen],
    )
    classes = [
        {
            "name": name,
            "images": int(truth.sum()),
            "ap": float(average_precision_score(truth, probability[:, column])),
            "recall": float(detected[truth, column].mean()),
            "false_alarm_rate": None if truth.all() else float(detected[~truth, column].mean()),
        }
        for column, (name, truth) in enumerate(zip(bench.decisions.classes, labels.T, strict=True))
        if truth.any()
    ]
    precisions = np.array([each["ap"] for each in classes])
    labelled = labels.any(axis=1)
    top_right = np.where(labelled, (labels & detected).any(axis=1), ~detected.any(axis=1))
    # A softmax's one spare output means "none of these". With none or many, a photo of no class has no right answer.
    spare = bench.decisions.output_count - sum(len(bench.decisions.columns[name]) for name in bench.decisions.classes)
    scored = labelled if bench.task == "multiclass" and spare != 1 else np.ones_like(labelled)
    return {
        "on_unseen": unseen,
        "images": int(scored.sum()),
        "mean_ap": float(precisions.mean()) if classes else None,
        "top_1": float(top_right[scored].mean()) if bench.task == "multiclass" and labelled.any() else None,
        "classes": classes,
    }
