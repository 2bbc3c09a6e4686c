"""What the routes to a made mask share: cached model calls, and the stored form."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from bystander.blobs import blob_key
from bystander.data.masks import Mask, RunLengths, bounds_xyxy
from bystander.data.names import NameIndex
from bystander.data.photos import Photo, decode_photo
from bystander.edits.cast import BACKGROUND
from bystander.errors import BystanderError
from bystander.files import digest_of
from bystander.loading.model import Bench
from bystander.loading.provenance import write_provenance
from bystander.models.helpers.detection import DETECTOR, SEGMENTER, Detector, Segmenter
from bystander.store.made import MASK_TYPES
from bystander.store.results import Results

# Neither model sees more than this, so masks are made no larger.
MAX_SIDE = 1024
Row = dict[str, Any]


class MaskMakers:
    """Each model is loaded only if something is not in the cache."""

    def __init__(self, bench: Bench) -> None:
        self._cache, self._device = bench.work.folder.features, bench.features.runner.device

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._device)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._device)

    def boxes(self, photo: Photo, names: Sequence[str]) -> list[np.ndarray]:
        keys = [blob_key(DETECTOR, photo.digest, name) for name in names]
        if len(known := self._cache.get(keys)) < len(keys):
            found = self._detector.boxes(_decoded(photo), names)
            self._cache.put(known := {key: each.tobytes() for key, each in zip(keys, found, strict=True)})
        return [np.frombuffer(known[key], np.float32).reshape(-1, 5) for key in keys]

    def outlined(self, photo: Photo, rows: list[Row]) -> list[Row]:
        """The rows with a mask for each box. One that SAM leaves empty keeps its box."""
        boxes = [[row[edge] for edge in ("x0", "y0", "x1", "y1")] for row in rows]
        if not boxes:
            return []
        key = blob_key(SEGMENTER, photo.digest, boxes)
        if (content := self._cache.get([key]).get(key)) is None:
            masks = self._segmenter.masks(_decoded(photo), np.array(boxes))
            self._cache.put(
                {key: (content := json.dumps([mask_fields(each) if each.any() else {} for each in masks]).encode())}
            )
        return [row | fields for row, fields in zip(rows, json.loads(content), strict=True)]


def _decoded(photo: Photo) -> Image.Image:
    image = decode_photo(photo.sample.path, photo.digest, MAX_SIDE)
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return image


def box_row(photo: Photo, name: str, box: Sequence[float], score: float = 1.0, refines: str = "") -> Row:
    identity = digest_of(photo.digest, name, [round(edge, 2) for edge in box])[:12]
    row = {"id": identity, "photo": photo.digest, "name": name, "score": score, "refines": refines}
    return row | dict(zip(("x0", "y0", "x1", "y1"), box, strict=True)) | {"counts": "", "width": 0, "height": 0}


def mask_fields(mask: Mask) -> Row:
    return {"counts": RunLengths.of(mask).counts, "width": mask.shape[1], "height": mask.shape[0]}


def box_of(mask: Mask) -> list[float]:
    return (np.array(bounds_xyxy(mask)) / (mask.shape[::-1] * 2)).tolist()


def new_names(bench: Bench, typed: Sequence[str]) -> list[str]:
    """Spelt as the class of that name is, so that it becomes that class's region."""
    classes, annotated = (
        NameIndex(bench.dataset.classes),
        NameIndex({*bench.dataset.objects, BACKGROUND} - set(bench.made.searched)),
    )
    names = list(dict.fromkeys(classes.match(name) or name for name in typed))
    if taken := [name for name in names if annotated.match(name)]:
        raise BystanderError(
            f"{taken[0]!r} is taken: the data annotates it, or it is the background. Use another name; "
            "`bystander refine` turns annotated boxes into masks."
        )
    return names


def publish_masks(results: Results, bench: Bench, photos: Sequence[Photo], rows: list[Row], summary: Row) -> None:
    searched = [(photo.digest, *photo.size) for photo in photos]
    with results.publishing() as result:
        result.write_table(
            "masks", pd.DataFrame(rows, columns=list(MASK_TYPES)).astype(MASK_TYPES).drop_duplicates("id")
        )
        result.write_table(
            "searched", pd.DataFrame(searched, columns=["digest", "width", "height"]).drop_duplicates("digest")
        )
        write_provenance(result, bench, {"subject": False} | summary)
