"""Files beyond the stated limits are refused before they can use up the memory."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from PIL import Image
from test_readers import PHOTO, annotation, coco, image, write, yolo

from bystander.data.formats.voc import MAX_XML_BYTES
from bystander.data.photos import MAX_ASPECT, MAX_PHOTO_BYTES
from bystander.files import MAX_JSON_BYTES, MAX_TEXT_BYTES, MB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")

# Reads each data set, its photos and its masks, with 900 MB more than the imports took.
READ_UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
from bystander import BystanderError
from bystander.config import load_config
from bystander.data.geometry import Geometry
from bystander.data.photos import inspect_photo
from bystander.data.formats.readers import read_dataset

cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 900 * 1024**2
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
outcomes = {}
for folder in Path(sys.argv[1]).iterdir():
    try:
        for sample in read_dataset(load_config(folder).data).samples:
            for resize in ("pad", "crop"):
                Geometry(224, 224, resize).read_frame(sample.path, inspect_photo(sample, "").digest)
            for each in sample.instances:
                each.mask and each.mask.decode(*sample.size)
        outcomes[folder.name] = "was read"
    except (BystanderError, MemoryError) as error:
        outcomes[folder.name] = repr(error)
print(json.dumps(outcomes))
"""


def png(width, height):
    Image.new("1", (width, height)).save(content := io.BytesIO(), "png")
    return content.getvalue()


def png_that_claims(width, height):
    small, header = png(1, 1), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def zip_that_claims(size):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = size
    return content.getvalue()


def with_photo(**changes):
    return {"a.jpg": PHOTO, "a.json": coco(**changes)}


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 9}">' for n in range(12))
# A number stands for an empty file of that many bytes.
CASES = {
    "pixels": ("folders", ".", {"cat/a.png": png_that_claims(11_000, 11_000)}, "limit of 120 megapixels"),
    "far more pixels": ("folders", ".", {"cat/a.png": png_that_claims(10**5, 10**5)}, "limit of 120 megapixels"),
    "a thin strip": ("folders", ".", {"cat/a.png": png(10**5, 1)}, "limit of 100 times"),
    "a panorama": ("folders", ".", {"cat/a.png": png(300 * MAX_ASPECT, 300)}, "was read"),
    "photo bytes": ("folders", ".", {"cat/a.jpg": MAX_PHOTO_BYTES + 1}, "over 512 MB"),
    "JSON bytes": ("coco", "a.json", {"a.json": MAX_JSON_BYTES + 1}, "limit of 4,096 MB"),
    "table bytes": ("csv", "a.csv", {"a.csv": MAX_TEXT_BYTES + 1}, "limit of 512 MB"),
    "a packed workbook": ("csv", "a.xlsx", {"a.xlsx": zip_that_claims(MAX_TEXT_BYTES + 1)}, "once unpacked"),
    "XML bytes": ("voc", ".", {"a.xml": MAX_XML_BYTES + 1}, "limit of 16 MB"),
    "YAML bytes": ("yolo", "a.yaml", {"a.yaml": MB + 1}, "limit of 1 MB"),
    "TOML bytes": ("csv", ".", {"audit.toml": MB + 1}, "limit of 1 MB"),
    "JSON nesting": ("coco", "a.json", {"a.json": "[" * 10**6}, "nested too deeply"),
    "YAML nesting": ("yolo", "a.yaml", {"a.yaml": "- " * 10**5}, "nested too deeply"),
    "TOML nesting": ("csv", ".", {"audit.toml": "a = " + "[" * 10**5}, "not valid TOML"),
    "XML nesting": ("voc", ".", {"a.xml": "<a>" * 10**5}, "not Pascal VOC XML"),
    "YAML aliases": ("yolo", ".", yolo(ALIASES + "train: *a12\nnames: [cat]"), "must be a path"),
    "XML entities": ("voc", ".", {"a.xml": f'<!DOCTYPE a [<!ENTITY a0 "x">{ENTITIES}]><a>&a12;</a>'}, "not Pascal"),
    "a long cell": ("csv", "a.csv", {"a.csv": "image,label\na," + "x" * MB}, "field larger than"),
    "a declared size": ("coco", ".", with_photo(images=[image(1) | {"width": 10**9}]), "limit of 120 megapixels"),
    "a far point": ("coco", ".", with_photo(annotations=[annotation(segmentation=[0, 0, 9, 0, 1e9, 1e9])]), "was read"),
    "a vast mask": (
        "coco",
        ".",
        with_photo(annotations=[annotation(segmentation={"size": [60_000] * 2, "counts": [60_000**2]})]),
        "was read",
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    for case, (kind, path, files, _) in CASES.items():
        sizes = {name: size for name, size in files.items() if isinstance(size, int)}
        settings = {"audit.toml": f"[data]\nformat = '{kind}'\npath = '{path}'"}
        write(root / case, settings | files | dict.fromkeys(sizes, ""))
        for name, size in sizes.items():
            os.truncate(root / case / name, size)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, root]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("case", CASES)
def test_under_a_cap_on_memory(outcomes, case):
    assert CASES[case][-1] in outcomes[case]
