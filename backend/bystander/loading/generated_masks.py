"""Joining model-made masks to the photos, as if they had been annotated."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from bystander.data.dataset import Instance
from bystander.data.generated_masks import CLASS_ITSELF, FROM_BOXES, MadeRun, box_key
from bystander.data.masks import RunLengths, bounds_xyxy
from bystander.data.photos import QUARTER_TURNS, Photo
from bystander.loading.data import LoadedData, MadeObjects
from bystander.regions.naming import SUBJECT
from bystander.store.generated_masks import MadeMasks, Part, searched_in
from bystander.store.regions import Regions

UNDOING = {Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270, Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90}


def with_made_objects(data: LoadedData, store: MadeMasks) -> LoadedData:
    """`data` has none yet. A region joins in where masks were made under its name."""
    runs = {name: [run.summary(MadeRun) for run in own] for name, own in store.runs().items()}
    current, by_photo = store.current(), defaultdict(list)
    for name in runs:
        for row in store.masks(name, current[name]).query("not rejected").itertuples():
            by_photo[row.photo].append(row)
    photos = [_joined(photo, by_photo[photo.digest]) if photo.digest in by_photo else photo for photo in data.photos]
    found = [name for name, own in runs.items() if own[0].route != FROM_BOXES]
    searched = {name: set(searched_in(current[name]).index) for name in found}
    subject = next((name for name in found if any(run.subject for run in runs[name])), None)
    dataset = replace(data.dataset, objects=tuple(sorted({*data.dataset.objects, *found})))
    return replace(data, dataset=dataset, photos=photos, made=MadeObjects(None, sorted(runs), searched, subject))


def with_region_masks(data: LoadedData, store: MadeMasks, regions: Regions) -> LoadedData:
    """In place of any that it has."""
    if (located := regions.located.latest()) is None:
        return data
    standing = {region.id: region for region in regions.standing() if region.id in located.summary(MadeRun).names}
    if not standing:
        return data
    part = Part(located, tuple(standing))
    by_photo: dict[object, dict[str, list[RunLengths]]] = defaultdict(dict)
    guessed: dict[str, tuple[str, set[str]]] = {
        key: (region.own_name, set()) for key, region in standing.items() if region.is_class and region.name == SUBJECT
    }
    for row in store.masks("", [part]).query("not rejected").itertuples():
        region = standing[str(row.key)]
        if row.key in guessed:
            guessed[str(row.key)][1].add(str(row.photo))
        by_photo[row.photo].setdefault(CLASS_ITSELF if region.is_class else region.name, []).append(_outline(row))
    made = replace(
        data.made,
        names=sorted({*data.made.names, *(region.name for region in standing.values())}),
        regions=sorted({region.name for region in standing.values() if not region.is_class}),
        searched_for_regions=set(searched_in([part]).index),
        region_keys={region.name: key for key, region in sorted(standing.items(), reverse=True)},
        guessed_parts=guessed,
    )
    return replace(data, photos=[replace(photo, regions=by_photo[photo.digest]) for photo in data.photos], made=made)


def _outline(row: Any) -> RunLengths:
    return RunLengths(row.counts, row.width, row.height)


def _joined(photo: Photo, rows: list[Any]) -> Photo:
    refined = {(row.name, row.refines): _instance(photo, row).mask for row in rows if row.refines}
    own = [replace(each, mask=each.mask or refined.get((each.name, box_key(each)))) for each in photo.sample.instances]
    instances = (*own, *(_instance(photo, row) for row in rows if not row.refines))
    return replace(photo, sample=replace(photo.sample, instances=instances))


def _instance(photo: Photo, row: Any) -> Instance:
    """In the pixels that the photo's own annotations use."""
    mask = _outline(row) if row.counts else None
    width, height = photo.sample.size or photo.size
    if (turn := photo.annotation_turn) is None:
        return Instance(row.name, (row.x0 * width, row.y0 * height, row.x1 * width, row.y1 * height), mask)
    across, down = (height, width) if turn in QUARTER_TURNS.values() else (width, height)
    upright = Image.fromarray(mask.decode(across, down)) if mask else Image.new("1", (across, down))
    if mask is None:
        upright.paste(1, (int(row.x0 * across), int(row.y0 * down), int(row.x1 * across) + 1, int(row.y1 * down) + 1))
    pixels = np.asarray(upright.transpose(UNDOING.get(turn, turn)))
    return Instance(row.name, bounds_xyxy(pixels), RunLengths.of(pixels) if mask else None)
