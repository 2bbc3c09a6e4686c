"""YOLO boxes and polygons, with the YAML file that names their classes and splits."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from bystander.config import DataConfig
from bystander.data.dataset import Instance
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import SPLIT_WORDS
from bystander.data.masks import Polygons
from bystander.data.photos import upright_size
from bystander.errors import BystanderError
from bystander.files import MB, read_lines, read_text

YAML_SUFFIXES = (".yaml", ".yml")
# Boxes may stick out of the photo, but numbers beyond this are pixels.
MAX_FRACTION = 3


def read_yolo(config: DataConfig, builder: DatasetBuilder) -> None:
    path = find_yaml(config.path) if config.path else None
    if path is None:
        raise BystanderError("YOLO data needs its YAML file, with `names`. Set `path` under [data] to that file.")
    settings, root = read_yaml(path), config.images or path.parent
    names = _names(settings.get("names"), path)
    builder.files.append(path)
    builder.index(root)
    base = settings["path"] if isinstance(settings.get("path"), str) else ""
    seen, labelled = set(), False
    for split in ("train", "val", "test"):
        entries = [settings[word] for word, meaning in SPLIT_WORDS.items() if meaning == split and word in settings]
        for photo in (photo for entry in entries for photo in _photos(entry, base, split, root, path, builder)):
            # Data with one split often lists it as both train and val.
            if photo not in seen:
                seen.add(photo)
                size, labels = upright_size(photo), _label_file(photo, root)
                labelled = labelled or labels is not None
                builder.files += [labels] if labels else []
                instances = _instances(labels, names, size, "kpt_shape" in settings) if labels else []
                builder.add_objects(photo, split, size, instances)
    if seen and not labelled:
        raise BystanderError(f"No photo that {path} lists has a label file. Put them in `labels` beside `images`.")


def find_yaml(path: Path) -> Path | None:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = [each for each in files if each.suffix.lower() in YAML_SUFFIXES and not each.name.startswith(".")]
    return found[0] if len(found) == 1 else next((each for each in found if "names" in read_yaml(each)), None)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # Every value stays text, so that a class called `no` or `007` keeps its name.
        document = yaml.load(read_text(path, MB), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())
        raise BystanderError(f"{path} is not valid YAML: {cause}. Mend it.") from error
    return {key.strip().lower(): value for key, value in document.items()} if isinstance(document, dict) else {}


def _names(listed: Any, path: Path) -> dict[int, str]:
    pairs = list(listed.items() if isinstance(listed, dict) else enumerate(listed) if isinstance(listed, list) else ())
    if not pairs or not all(str(number).isdecimal() and isinstance(name, str) and name for number, name in pairs):
        raise BystanderError(f"{path} needs `names`: a list of classes, or a table from numbers to classes.")
    return {int(number): " ".join(name.split()) for number, name in pairs}


def _photos(entry: Any, base: str, split: str, root: Path, yaml_path: Path, builder: DatasetBuilder) -> Iterator[Path]:
    for typed in entry if isinstance(entry, list) else [entry]:
        if not isinstance(typed, str):
            raise BystanderError(f"{yaml_path}: `{split}` must be a path, or a list of paths.")
        if typed in ("", "null", "~"):
            continue
        place = _under(root, PureWindowsPath(base, typed)) or _under(root, PureWindowsPath(typed))
        if place is None and split == "test":
            builder.notes.add("Splits left out: the YAML file names them, and they are not there", typed)
        elif place is None:
            raise BystanderError(
                f"{yaml_path}: `{split}` is {typed!r}, and nothing like it is under {root}. "
                "Set `images` in audit.toml to the data set's folder."
            )
        elif place.is_dir():
            yield from (photo for photo in builder.index(root).paths if photo.is_relative_to(place))
        else:
            builder.files.append(place)
            yield from filter(None, (builder.find_photo(root, name, split) for name in read_lines(place)))


def _under(root: Path, path: PureWindowsPath) -> Path | None:
    """The longest end of a path, perhaps another machine's, that exists under the root."""
    parts = [part for part in path.parts if part not in ("..", path.anchor)]
    ends = [parts[start:] for start in range(len(parts))] or [[]]
    # `valid/images` is missing, and must not be taken for the `images` that holds another split.
    ends = [end for end in ends if end != ["images"] or not set(parts[-2:]) & set(SPLIT_WORDS)]
    return next((place for end in ends if (place := root.joinpath(*end)).exists()), None)


def _label_file(photo: Path, root: Path) -> Path | None:
    parts = photo.with_suffix(".txt").relative_to(root.parent).parts
    swapped = [(*parts[:at], "labels", *parts[at + 1 :]) for at, part in enumerate(parts) if part.lower() == "images"]
    return next((path for each in (*reversed(swapped), parts) if (path := root.parent.joinpath(*each)).is_file()), None)


def _instances(path: Path, names: dict[int, str], size: tuple[int, int], has_keypoints: bool) -> list[Instance]:
    instances = []
    for line in read_lines(path):
        try:
            number, *values = map(float, line.split())
            name = names[int(number) if number.is_integer() else -1]
            # A box may be followed by a confidence, or by keypoints.
            is_box = has_keypoints or len(values) in (4, 5)
            points = np.array(values[:4] if is_box else values).reshape(-1, 2)
            if len(points) < 2 or not np.abs(points).max() <= MAX_FRACTION:
                raise ValueError(line)
        except (ValueError, KeyError, OverflowError) as error:
            raise BystanderError(
                f"{path}: cannot read {line[:60]!r}. A line is a class number from `names`, then a box or a "
                "polygon in fractions of the photo."
            ) from error
        points *= size
        corners = [points[0] - points[1] / 2, points[0] + points[1] / 2] if is_box else [points.min(0), points.max(0)]
        x0, y0, x1, y1 = np.concatenate(corners).tolist()
        mask = None if is_box else Polygons((points.round(3).astype(np.float32).ravel(),))
        instances.append(Instance(name, (x0, y0, x1, y1), mask))
    return instances
