"""YOLO boxes and polygons, with the YAML file that names their classes and splits."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

import numpy as np
import yaml

from bystander.config import SPLITS, DataConfig, resolve_path
from bystander.data.dataset import Instance
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import SPLIT_WORDS, folder_holding
from bystander.data.masks import Polygons
from bystander.errors import BystanderError
from bystander.files import MB, read_lines, read_text

YAML_SUFFIXES = (".yaml", ".yml")
# Boxes may stick out of the photo, but numbers beyond this are pixels.
MAX_FRACTION = 3
MAX_CLASSES = 100_000
NOTHING = ("", "null", "~")

Settings: TypeAlias = dict[str, object]


def read_yolo(config: DataConfig, builder: DatasetBuilder) -> None:
    path = find_yaml(config.path) if config.path else None
    if path is None:
        raise BystanderError("YOLO data needs its YAML file, with `names`. Set `path` under [data] to that file.")
    settings = read_yaml(path)
    root, names = config.images or data_folder(settings, path), _names(settings, path)
    builder.files.append(path)
    builder.index(root)
    if _base(settings) and not os.path.isdir(resolve_path(path.parent, _base(settings))):  # noqa: PTH112
        builder.choices.append(f"The `path` in {path.name} leads nowhere, so the photos were looked for in {root}.")
    # Fractions fit a photo either way up, and Ultralytics turns it upright.
    builder.annotated_on = config.annotated_on or "upright"
    seen, labelled = set(), set()
    for split in SPLITS:
        for photo in _photos(settings, split, root, path, builder):
            # Data with one split often lists it as both train and val.
            if photo not in seen:
                seen.add(photo)
                size, labels, instances = builder.size_of(photo), _label_file(photo, root), []
                if labels:
                    labelled.add(split)
                    builder.files.append(labels)
                    instances = _instances(labels, names, size, "kpt_shape" in settings)
                builder.add_objects(photo, split, size, instances)
    if seen and not labelled:
        raise BystanderError(f"No photo that {path} lists has a label file. Put them in `labels` beside `images`.")
    # Exporters write empty files for a test split whose labels are withheld.
    builder.empty_splits = labelled - {"test"}


def describes_data(settings: Settings) -> bool:
    return "names" in settings or ("nc" in settings and "train" in settings)


def data_folder(settings: Settings, yaml_path: Path) -> Path:
    """Where the YAML file's paths lead. Those of another machine lead nowhere, and then it is the file's own folder."""
    places = [
        place if place.is_dir() else place.parent
        for split in SPLITS
        for typed in _entries(settings, split, yaml_path)
        if (place := _as_written(settings, typed, yaml_path))
    ]
    common = None if all(place.is_relative_to(yaml_path.parent) for place in places) else folder_holding(places)
    if common is None:
        return yaml_path.parent
    # The labels lie beside `images`.
    return next((each.parent for each in (common, common.parent) if each.name.lower() == "images"), common)


def find_yaml(path: Path) -> Path | None:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = [each for each in files if each.suffix.lower() in YAML_SUFFIXES and not each.name.startswith(".")]
    return found[0] if len(found) == 1 else next((each for each in found if describes_data(read_yaml(each))), None)


def read_yaml(path: Path) -> Settings:
    try:
        # Every value stays text, so that a class called `no` or `007` keeps its name.
        document = yaml.load(read_text(path, MB), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else " ".join(str(error).split())
        raise BystanderError(f"{path} is not valid YAML: {cause}. Mend it.") from error
    return {key.strip().lower(): value for key, value in document.items()} if isinstance(document, dict) else {}


def _names(settings: Settings, path: Path) -> dict[int, str]:
    listed, count = settings.get("names"), settings.get("nc")
    if not listed and isinstance(count, str) and count.isdecimal() and 0 < float(count) <= MAX_CLASSES:
        # As Ultralytics names them.
        return {number: f"class_{number}" for number in range(int(count))}
    pairs = list(listed.items() if isinstance(listed, dict) else enumerate(listed) if isinstance(listed, list) else ())
    if not pairs or not all(str(number).isdecimal() and isinstance(name, str) and name for number, name in pairs):
        raise BystanderError(f"{path} needs `names`: a list of classes, or a table from numbers to classes.")
    return {int(number): " ".join(name.split()) for number, name in pairs}


def _entries(settings: Settings, split: str, yaml_path: Path) -> Iterator[str]:
    for entry in (settings[word] for word, meaning in SPLIT_WORDS.items() if meaning == split and word in settings):
        for typed in entry if isinstance(entry, list) else [entry]:
            if not isinstance(typed, str):
                raise BystanderError(f"{yaml_path}: `{split}` must be a path, or a list of paths.")
            if typed not in NOTHING:
                yield typed


def _base(settings: Settings) -> str:
    base = settings.get("path")
    return base if isinstance(base, str) and base not in NOTHING else ""


def _as_written(settings: Settings, typed: str, yaml_path: Path) -> Path | None:
    base = _base(settings)
    # Roboflow writes `../train/images` for a folder that lies beside the file.
    if not base and typed.startswith("../") and resolve_path(yaml_path.parent, typed[3:]).exists():
        return None
    place = resolve_path(resolve_path(yaml_path.parent, base), typed)
    return place if os.path.exists(place) else None  # noqa: PTH110 - Path.exists raises for a name that is too long


def _photos(settings: Settings, split: str, root: Path, yaml_path: Path, builder: DatasetBuilder) -> Iterator[Path]:
    for typed in _entries(settings, split, yaml_path):
        place = _as_written(settings, typed, yaml_path)
        if place is None or not place.is_relative_to(root):
            place = _under(root, PureWindowsPath(_base(settings), typed)) or _under(root, PureWindowsPath(typed))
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
