"""Labelme: a JSON file beside each photo."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from bystander.config import DataConfig
from bystander.data.dataset import Instance, Notes
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import NO_SPLIT, files_under, split_named_in
from bystander.data.masks import Polygons, RunLengths, bounds_xyxy
from bystander.data.photos import MAX_PIXELS
from bystander.errors import BystanderError
from bystander.files import read_json

NOT_OBJECTS = ("__ignore__", "_background_")
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError, Image.DecompressionBombError)
STROKES = ("line", "linestrip", "point", "points")
STROKE_WIDTH = 10
CIRCLE = np.linspace(0, 2 * np.pi, 48, endpoint=False)


def read_labelme(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, folder in config.split_paths.items() or [(NO_SPLIT, config.path or Path())]:
        for path in files_under(folder, {".json"}):
            document = read_json(path)
            if not is_labelme(document):
                builder.notes.add("JSON files left out: they are not Labelme's", path.name)
                continue
            builder.files.append(path)
            own = split or split_named_in(str(path.parent.relative_to(folder))) or NO_SPLIT
            try:
                _read_file(document, path, own, config.images or folder, builder)
            except MALFORMED as error:
                raise BystanderError(f"{path} has a shape that cannot be read ({error!r}). Save it again.") from error


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document and "imagePath" in document


def _read_file(document: dict, path: Path, split: str, root: Path, builder: DatasetBuilder) -> None:
    # Renaming photos leaves imagePath behind, so the photo beside the file comes first.
    beside = [
        each for each in builder.index(root).matches(str(path.with_suffix("")), split) if each.parent == path.parent
    ]
    photo = beside[0] if len(beside) == 1 else builder.find_photo(root, str(document["imagePath"]), split)
    if photo is None:
        return
    size = int(document.get("imageWidth") or 0), int(document.get("imageHeight") or 0)
    size = size if min(size) > 0 else builder.size_of(photo)
    shapes = [shape for shape in document["shapes"] if shape["label"] not in NOT_OBJECTS]
    found = (_instance(shape, size, path.name, builder.notes) for shape in shapes)
    builder.add_objects(photo, split, size, filter(None, found))


def _instance(shape: dict, size: tuple[int, int], file_name: str, notes: Notes) -> Instance | None:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], dtype=float).reshape(-1, 2)
    name = "" if shape["label"] is None else str(shape["label"]).strip()
    if not name:
        raise ValueError("it has no label")
    if kind in STROKES and size[0] * size[1] <= MAX_PIXELS and (stroke := _stroke(points, kind, size)).any():
        return Instance(name, bounds_xyxy(stroke), RunLengths.of(stroke))
    if kind == "circle":
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.stack([np.cos(CIRCLE), np.sin(CIRCLE)], 1)
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "mask") or len(points) < 2:
        notes.add("Objects dropped: their shape is unknown, or has no area inside the photo", file_name)
        return None
    x0, y0, x1, y1 = np.concatenate([points.min(axis=0), points.max(axis=0)]).tolist()
    mask: Polygons | RunLengths | None = None
    if kind == "mask" and size[0] * size[1] <= MAX_PIXELS:
        whole = Image.new("L", size)
        whole.paste(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L"), (int(x0), int(y0)))
        mask = RunLengths.of(np.asarray(whole) > 0)
    elif kind != "rectangle" and len(points) >= 3:
        mask = Polygons((points.astype(np.float32).ravel(),))
    return Instance(name, (x0, y0, x1, y1), mask)


def _stroke(points: np.ndarray, kind: str, size: tuple[int, int]) -> np.ndarray:
    """Lines and points get the width that Labelme gives them in its own masks."""
    canvas = Image.new("1", size)
    pen, reach = ImageDraw.Draw(canvas), 2 * max(size)
    places = [(x, y) for x, y in np.nan_to_num(points).clip(-reach, reach).tolist()]
    if kind.startswith("line") and len(places) > 1:
        pen.line(places, fill=1, width=STROKE_WIDTH)
    else:
        for place in places:
            pen.circle(place, STROKE_WIDTH / 2, fill=1)
    return np.asarray(canvas)
