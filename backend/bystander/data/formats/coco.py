"""COCO JSON: polygons, run lengths, crowds and box-only objects."""

from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from bystander.config import DataConfig
from bystander.data.dataset import Instance, Notes
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import NO_SPLIT, files_under, split_named_in
from bystander.data.masks import Polygons, RunLengths
from bystander.data.photos import MAX_PIXELS
from bystander.errors import BystanderError
from bystander.files import first_bytes, read_json

OTHER_COCO_TASKS = ("captions", "person_keypoints", "image_info", "stuff", "panoptic")
COCO_MARKS = (b'"images"', b'"annotations"', b'"categories"')


def read_coco(config: DataConfig, builder: DatasetBuilder) -> None:
    files = _annotation_files(config)
    for at, (split, path) in enumerate(files):
        document = read_json(path)
        builder.files.append(path)
        beside = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
        root = config.images or beside
        try:
            # COCO ships the annotations of all its splits in one archive, and people fetch the photos of one.
            is_optional = config.path and (builder.samples or at + 1 < len(files))
            if is_optional and not any(
                builder.index(root).matches(each["file_name"], split) for each in document["images"]
            ):
                builder.notes.add("Annotation files left out: none of their photos is there", path.name)
            else:
                _read_file(document, path, split, root, builder)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
            raise BystanderError(
                f"{path} is not COCO object annotations: {cause}. "
                "It needs lists of `images`, `annotations` and `categories`."
            ) from error


def _annotation_files(config: DataConfig) -> list[tuple[str, Path]]:
    if not config.path:
        return list(config.split_paths.items())
    if not config.path.is_dir():
        return [(NO_SPLIT, config.path)]
    return annotation_files_in(config.path)


def annotation_files_in(folder: Path) -> list[tuple[str, Path]]:
    found = [
        (split_named_in(str(path.relative_to(folder))) or NO_SPLIT, path)
        for path in files_under(folder, {".json"})
        if not path.name.startswith(OTHER_COCO_TASKS) and any(mark in first_bytes(path) for mark in COCO_MARKS)
    ]
    return [(split, path) for split, path in found if split] or found


def _key(identifier: Any) -> str:
    """Ids are opaque, and tools write the same one as 2, 2.0 and "2"."""
    return str(int(identifier) if isinstance(identifier, float) and identifier.is_integer() else identifier)


def _read_file(document: Any, path: Path, split: str, root: Path, builder: DatasetBuilder) -> None:
    names = {_key(category["id"]): category["name"] for category in document["categories"]}
    names = {key: "" if name is None else str(name).strip() for key, name in names.items()}
    images: dict[str, dict] = {}
    for image in document["images"]:
        first = images.setdefault(_key(image["id"]), image)
        if first is not image:
            raise BystanderError(
                f"{path}: {first['file_name']!r} and {image['file_name']!r} share the id {image['id']!r}, "
                "so their objects cannot be told apart. Give each image its own id."
            )
    instances: dict[str, list[Instance]] = {key: [] for key in images}
    # The file of a split whose labels are withheld may lack the list.
    for annotation in (document.get("annotations") or []) if split in ("val", "test") else document["annotations"]:
        image_key, category_key = _key(annotation["image_id"]), _key(annotation["category_id"])
        if category_key not in names:
            raise BystanderError(f"{path}: category {category_key} is used but not in `categories`. Add it.")
        if not names[category_key]:
            raise BystanderError(f"{path}: category {category_key} is used, and has no name. Give it one.")
        if image_key not in images:
            builder.notes.add("Objects dropped: their image is not listed", image_key)
            continue
        file_name = images[image_key]["file_name"]
        instances[image_key].append(_instance(annotation, names[category_key], file_name, builder.notes))
    for key, image in images.items():
        if photo := builder.find_photo(root, image["file_name"], split):
            size = int(image.get("width") or 0), int(image.get("height") or 0)
            group = image.get("group", image.get("video_id"))
            builder.add_objects(photo, split, size, instances[key], None if group is None else _key(group))


def _instance(annotation: dict, name: str, file_name: str, notes: Notes) -> Instance:
    x, y, width, height = map(float, annotation.get("bbox") or (0, 0, 0, 0))
    segmentation = annotation.get("segmentation")
    mask: Polygons | RunLengths | None = None
    if segmentation:
        mask = _run_lengths(segmentation) if isinstance(segmentation, dict) else _polygons(segmentation)
        if mask is None:
            notes.add("Masks that are malformed; the box is used", file_name)
    if mask is not None and (width <= 0 or height <= 0):
        return Instance(name, _box_of(mask), mask)
    return Instance(name, (x, y, x + width, y + height), mask)


def _polygons(segmentation: list) -> Polygons | None:
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    arrays = (np.asarray(part, dtype=np.float32).ravel() for part in parts)
    kept = tuple(part for part in arrays if len(part) >= 6 and len(part) % 2 == 0 and np.isfinite(part).all())
    return Polygons(kept) if kept else None


def _run_lengths(segmentation: dict) -> RunLengths | None:
    height, width = map(int, segmentation["size"])
    counts = segmentation["counts"]
    if not 0 < width * height <= MAX_PIXELS:
        return None
    if isinstance(counts, list):
        if sum(counts) != width * height or min(counts) < 0:
            return None
        encoded = coco_mask.frPyObjects({"size": [height, width], "counts": counts}, height, width)
        counts = encoded["counts"].decode()
    # pycocotools trusts the runs to fill the mask exactly, and returns stray memory where they do not.
    return RunLengths(counts, width, height) if _pixels_covered(counts) == width * height else None


def _pixels_covered(counts: str) -> int:
    """The sum of compressed runs: 5 bits a character, and from the fourth on, relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in counts:
        code = ord(character) - 48
        value |= (code & 0x1F) << shift
        shift += 5
        if not 0 <= code < 64 or shift > 35:
            return -1
        if not code & 0x20:
            value -= (code & 0x10) and 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return sum(runs) if runs and not shift and min(runs) >= 0 else -1


def _box_of(mask: Polygons | RunLengths) -> tuple[float, float, float, float]:
    if isinstance(mask, Polygons):
        points = np.concatenate(mask.parts).reshape(-1, 2)
        (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return x0, y0, x1, y1
    x, y, width, height = coco_mask.toBbox({"size": [mask.height, mask.width], "counts": mask.counts}).tolist()
    return x, y, x + width, y + height
