"""Pascal VOC: an XML file for each photo, with masks where SegmentationObject has them."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from bystander.config import SPLITS, DataConfig
from bystander.data.dataset import Instance
from bystander.data.formats.builder import DatasetBuilder
from bystander.data.formats.locate import NO_SPLIT, PHOTO_SUFFIXES, SPLIT_WORDS, files_under, split_named_in
from bystander.data.masks import IndexedPng
from bystander.errors import BystanderError
from bystander.files import MB, read_bytes, read_lines

MAX_XML_BYTES = 16 * MB


def read_voc(config: DataConfig, builder: DatasetBuilder) -> None:
    for split, xml_path in _annotation_files(config, builder):
        builder.files.append(xml_path)
        try:
            document = ElementTree.fromstring(read_bytes(xml_path, MAX_XML_BYTES))
            _read_file(document, xml_path, split, config.images, builder)
        except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
            raise BystanderError(f"{xml_path} is not Pascal VOC XML: {error}. Mend or remove it.") from error


def _annotation_files(config: DataConfig, builder: DatasetBuilder) -> Iterator[tuple[str, Path]]:
    if config.path:
        yield from _whole_folder(config.path, builder)
    for split, path in config.split_paths.items():
        if path.is_dir():
            yield from ((split, xml_path) for xml_path in files_under(path, {".xml"}))
            continue
        folder = next((up / "Annotations" for up in path.parents if (up / "Annotations").is_dir()), path.parent)
        available = {xml_path.stem: xml_path for xml_path in files_under(folder, {".xml"})}
        for stem in _listed(path, builder):
            if stem in available:
                yield split, available[stem]
            else:
                builder.notes.add("Photos skipped: a split lists them, and they have no XML file", stem)


def _whole_folder(root: Path, builder: DatasetBuilder) -> Iterator[tuple[str, Path]]:
    lists: dict[Path, dict[str, str]] = {}
    for xml_path in files_under(root, {".xml"}):
        base = _base(xml_path)
        if base not in lists:
            lists[base] = _split_lists(base / "ImageSets" / "Main", builder)
        by_folder = split_named_in(str(xml_path.parent.relative_to(root)))
        yield lists[base].get(xml_path.stem) or by_folder or NO_SPLIT, xml_path


def _split_lists(folder: Path, builder: DatasetBuilder) -> dict[str, str]:
    lists = {path: SPLIT_WORDS[path.stem.lower()] for path in folder.glob("*.txt") if path.stem.lower() in SPLIT_WORDS}
    # Later lists win, so that train and val divide trainval, and a photo that was trained on is never held out.
    order = sorted(lists, key=lambda path: (path.stem.lower() != "trainval", -SPLITS.index(lists[path]), path))
    return {stem: lists[path] for path in order for stem in _listed(path, builder)}


def _listed(path: Path, builder: DatasetBuilder) -> list[str]:
    builder.files.append(path)
    # Lists are often made from a listing of the photos, with their folders and suffixes.
    names = (PureWindowsPath(line) for line in read_lines(path))
    return list(
        dict.fromkeys(name.stem if name.suffix.lower() in {".xml", *PHOTO_SUFFIXES} else name.name for name in names)
    )


def _base(xml_path: Path) -> Path:
    return xml_path.parent.parent if xml_path.parent.name.lower() == "annotations" else xml_path.parent


def _read_file(
    document: ElementTree.Element, xml_path: Path, split: str, images: Path | None, builder: DatasetBuilder
) -> None:
    if document.tag == "annotations":
        raise BystanderError(f"{xml_path} is CVAT's own XML, which is not read. Export the task as COCO or Pascal VOC.")
    base = _base(xml_path)
    root = images or base
    # Renaming photos leaves <filename> behind, so the XML file's own name comes first.
    by_stem = builder.index(root).matches(xml_path.stem, split)
    name = xml_path.stem if len(by_stem) == 1 else document.findtext("filename") or xml_path.stem
    photo = builder.find_photo(root, name, split)
    if photo is None:
        return
    mask_path = base / "SegmentationObject" / f"{xml_path.stem}.png"
    has_masks = mask_path.is_file()
    if has_masks:
        builder.files.append(mask_path)
    elements = document.findall("object")
    boxes = tuple(map(_box, elements))
    instances = [
        Instance(_text(element, "name"), boxes[place], IndexedPng(mask_path, boxes, place) if has_masks else None)
        for place, element in enumerate(elements)
    ]
    width, height = (int(float(document.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    builder.add_objects(photo, split, (width, height), instances)


def _box(element: ElementTree.Element) -> tuple[float, float, float, float]:
    x0, y0, x1, y1 = (float(_text(element, f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax"))
    # VOC counts pixels from 1 and includes both ends.
    return x0 - 1, y0 - 1, x1, y1


def _text(element: ElementTree.Element, tag: str) -> str:
    if not (text := (element.findtext(tag) or "").strip()):
        raise ValueError(f"an object has no <{tag}>")
    return text
