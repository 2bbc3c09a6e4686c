"""Working out [data] from one path."""

from itertools import islice
from pathlib import Path
from typing import Any

from bystander.data.formats.coco import annotation_files_in
from bystander.data.formats.labelme import is_labelme
from bystander.data.formats.locate import PHOTO_SUFFIXES, files_under, split_named_in
from bystander.data.formats.yolo import YAML_SUFFIXES, find_yaml, read_yaml
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.files import first_bytes, read_json

TABLE_SUFFIXES = {".csv", ".tsv"}
FILE_FORMATS = {".json": "coco"} | dict.fromkeys(YAML_SUFFIXES, "yolo") | dict.fromkeys(TABLE_SUFFIXES, "csv")
FILES_LOOKED_AT = 5


def recognise(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise BystanderError(f"{path} does not exist. Check the path of the data.")
    found = _folder(path) if path.is_dir() else _file(path)
    if found is None:
        raise BystanderError(
            f"Cannot tell what kind of data {path} holds. Point at COCO JSON, VOC XML, a YOLO YAML file, Labelme "
            "files, a folder for each class, or a CSV of image and label."
        )
    return found


def _file(path: Path) -> dict[str, Any] | None:
    kind = FILE_FORMATS.get(path.suffix.lower())
    if kind == "coco" and _is_labelme(path):
        return {"format": "labelme", "path": path.parent}
    return {"format": kind, "path": path} if kind else None


def _folder(path: Path) -> dict[str, Any] | None:
    if (settings := find_yaml(path)) and "names" in read_yaml(settings):
        return {"format": "yolo", "path": settings}
    documents = list(islice(files_under(path, {".json"}), FILES_LOOKED_AT))
    if any(map(_is_labelme, documents)):
        return {"format": "labelme", "path": path}
    if documents and annotation_files_in(path):
        captions = sorted(path.glob("annotations/captions*.json"))
        return {"format": "coco", "path": path} | ({"captions": captions} if captions else {})
    if any(b"<annotation" in first_bytes(each) for each in islice(files_under(path, {".xml"}), FILES_LOOKED_AT)):
        return {"format": "voc", "path": path}
    tables = [each for each in sorted(path.iterdir()) if each.suffix.lower() in TABLE_SUFFIXES and each.name[0] != "."]
    folders = {photo.parent for photo in files_under(path, PHOTO_SUFFIXES)}
    classes = {each.name for each in folders if each != path and not split_named_in(each.name)}
    if tables and (len(classes) < 2 or any("label" in each.stem.lower() for each in tables)):
        return {"format": "csv"} | _tables(tables, path)
    has_classes = classes and len({each.name for each in folders - {path}}) > 1
    return {"format": "folders", "path": path} if has_classes else None


def _tables(tables: list[Path], folder: Path) -> dict[str, Path]:
    by_split = [(split, each) for each in tables if (split := split_named_in(each.stem))]
    if len(by_split) > 1 and len(dict(by_split)) == len(by_split):
        return dict(by_split)
    named = [each for each in tables if "label" in each.stem.lower()] or tables
    if len(named) > 1:
        raise BystanderError(f"{folder} has several tables ({listing(each.name for each in named)}). Point at one.")
    return {"path": named[0]}


def _is_labelme(path: Path) -> bool:
    return b'"shapes"' in first_bytes(path) and is_labelme(read_json(path))
