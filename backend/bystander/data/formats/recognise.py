"""Working out [data] from one path."""

from codecs import BOM_UTF8
from itertools import islice
from pathlib import Path
from typing import Any

from bystander.config import DataConfig
from bystander.data.formats.coco import annotation_files_in
from bystander.data.formats.file_names import file_name_advice
from bystander.data.formats.labelme import is_labelme
from bystander.data.formats.locate import files_under
from bystander.data.formats.sheets import TABLE_SUFFIXES
from bystander.data.formats.tables_or_folders import photos_elsewhere, tables_or_folders
from bystander.data.formats.yolo import YAML_SUFFIXES, data_folder, describes_data, find_yaml, read_yaml
from bystander.errors import BystanderError
from bystander.files import first_bytes, read_json

FILE_FORMATS = {".json": "coco", ".txt": "csv"} | dict.fromkeys(YAML_SUFFIXES, "yolo")
FILE_FORMATS |= dict.fromkeys(TABLE_SUFFIXES, "csv")
FILES_LOOKED_AT = 5
AS_DATASET = "Write the photos out as files, or give `bystander.init` a Dataset that reads it."
PACKED_AS = {
    **dict.fromkeys((".npz", ".npy", ".h5", ".hdf5", ".mat"), f"a file of arrays. {AS_DATASET}"),
    **dict.fromkeys(
        (".tfrecord", ".tfrecords", ".tfrec", ".mdb", ".rec", ".beton"), f"a file of records. {AS_DATASET}"
    ),
    **dict.fromkeys((".pkl", ".pickle", ".pt"), f"a pickle, which Bystander never opens. {AS_DATASET}"),
    **dict.fromkeys((".7z", ".rar", ".zip", ".gz"), "an archive. Unpack it, and point at the folder."),
}
NOTHING_STATED = DataConfig(format="")


def recognise(path: Path, stated: DataConfig = NOTHING_STATED) -> dict[str, Any]:
    """`stated` is what the user has set already. Its format is empty where that is to be worked out."""
    if not path.exists():
        raise BystanderError(f"{path} does not exist. Check the path of the data.")
    kind = stated.format or (_folder_format(path) if path.is_dir() else _file_format(path))
    try:
        if path.is_dir() and kind in (None, "csv") and (found := tables_or_folders(path, stated)):
            return found
    except BystanderError as error:
        if (advice := file_name_advice(path)) in str(error):
            raise
        raise BystanderError(f"{error}{advice}") from error
    if kind is None or (kind == "csv" and path.is_dir()):
        raise BystanderError(
            f"Cannot tell what kind of data {path} holds. Point at COCO JSON, VOC XML, a YOLO YAML file, Labelme "
            "files, a folder for each class, or a table of image and label." + _advice(path)
        )
    return {"format": kind, "path": path} | _companions(kind, path, stated)


def _advice(path: Path) -> str:
    files = [path] if path.is_file() else list(files_under(path, {*PACKED_AS, ".json"}))
    if packed := next((each for each in files if each.suffix.lower() in PACKED_AS), None):
        return f" {packed.name} is {PACKED_AS[packed.suffix.lower()]}"
    if path.is_dir() and files:
        return f" If {files[0].name} has the classes, save them as a CSV table.{file_name_advice(path)}"
    return file_name_advice(path) if path.is_dir() else ""


def _companions(kind: str, path: Path, stated: DataConfig) -> dict[str, Path | list[Path]]:
    """A folder of photos that the files lead to is written down, so that it is plain where Bystander reads."""
    if kind == "labelme" and path.is_file():
        return {"path": path.parent}
    if kind == "coco" and (captions := sorted(path.glob("annotations/captions*.json"))):
        return {"captions": captions}
    if kind == "yolo" and (settings := find_yaml(path)):
        folder = stated.images or data_folder(read_yaml(settings), settings)
        return {"path": settings} if folder == settings.parent else {"path": settings, "images": folder}
    if kind == "csv" and not stated.images and (elsewhere := photos_elsewhere([path], path.parent, stated)):
        return {"images": elsewhere}
    return {}


def _file_format(path: Path) -> str | None:
    kind = FILE_FORMATS.get(path.suffix.lower())
    if kind == "coco" and first_bytes(path).removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        raise BystanderError(
            f"{path} is a list, as Label Studio and COCO's detections are, and no COCO annotations. "
            "Export the classes as a CSV table, or the objects as COCO."
        )
    return "labelme" if kind == "coco" and _is_labelme(path) else kind


def _folder_format(path: Path) -> str | None:
    if (settings := find_yaml(path)) and describes_data(read_yaml(settings)):
        return "yolo"
    documents = list(islice(files_under(path, {".json"}), FILES_LOOKED_AT))
    if any(map(_is_labelme, documents)):
        return "labelme"
    if documents and annotation_files_in(path):
        return "coco"
    if any(b"<annotation" in first_bytes(each) for each in islice(files_under(path, {".xml"}), FILES_LOOKED_AT)):
        return "voc"
    return None


def _is_labelme(path: Path) -> bool:
    return b'"shapes"' in first_bytes(path) and is_labelme(read_json(path))
