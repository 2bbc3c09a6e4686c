"""Joining model-made masks to the photos, as if they had been annotated."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from bystander.data.dataset import Instance
from bystander.data.made import FROM_BOXES, MadeRun, box_key
from bystander.data.masks import RunLengths, bounds_xyxy
from bystander.data.photos import QUARTER_TURNS, Photo
from bystander.loading.data import MadeObjects
from bystander.store.made import MadeMasks

UNDOING = {Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270, Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90}


def with_made_masks(photos: list[Photo], store: MadeMasks) -> tuple[list[Photo], MadeObjects]:
    fingerprint, current = store.fingerprint(), store.current()
    by_photo: dict[str, list[Any]] = {}
    for name, result in current.items():
        for row in store.masks(name, result).query("not rejected").itertuples():
            by_photo.setdefault(str(row.photo), []).append(row)
    found = {name: result for name, result in current.items() if result.summary(MadeRun).route != FROM_BOXES}
    searched = {name: set(result.table("searched")["digest"]) for name, result in found.items()}
    subject = next((name for name, result in found.items() if result.summary(MadeRun).subject), None)
    joined = [_joined(photo, by_photo[photo.digest]) if photo.digest in by_photo else photo for photo in photos]
    return joined, MadeObjects(fingerprint, list(current), searched, subject)


def _joined(photo: Photo, rows: list[Any]) -> Photo:
    refined = {(row.name, row.refines): _instance(photo, row).mask for row in rows if row.refines}
    own = [replace(each, mask=each.mask or refined.get((each.name, box_key(each)))) for each in photo.sample.instances]
    instances = (*own, *(_instance(photo, row) for row in rows if not row.refines))
    return replace(photo, sample=replace(photo.sample, instances=instances))


def _instance(photo: Photo, row: Any) -> Instance:
    """In the pixels that the photo's own annotations use."""
    mask = RunLengths(row.counts, row.width, row.height) if row.counts else None
    width, height = photo.sample.size or photo.size
    if (turn := photo.annotation_turn) is None:
        return Instance(row.name, (row.x0 * width, row.y0 * height, row.x1 * width, row.y1 * height), mask)
    across, down = (height, width) if turn in QUARTER_TURNS.values() else (width, height)
    upright = Image.fromarray(mask.decode(across, down)) if mask else Image.new("1", (across, down))
    if mask is None:
        upright.paste(1, (int(row.x0 * across), int(row.y0 * down), int(row.x1 * across) + 1, int(row.y1 * down) + 1))
    pixels = np.asarray(upright.transpose(UNDOING.get(turn, turn)))
    return Instance(row.name, bounds_xyxy(pixels), RunLengths.of(pixels) if mask else None)
