"""Time and peak memory where inputs are large in one way: many polygons in one photo, and many classes and objects."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from PIL import Image

import bystander
from common import audit_of, report
from speed import in_fresh_process

MODEL = """
from torch import nn

def model():
    head = nn.Linear(12, {})
    # With no false alarms, only the two objects that meet are tested.
    nn.init.constant_(head.bias, -10)
    return nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), head)
"""


def write_audit(folder: Path, size: tuple[int, int], objects: list[list[tuple[int, list]]], count: int) -> None:
    """`objects` has each photo's categories and polygons."""
    (folder / "images").mkdir(parents=True)
    rng, images, annotations = np.random.default_rng(0), [], []
    for number, own in enumerate(objects):
        Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize(size).save(folder / f"images/{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "width": size[0], "height": size[1]})
        annotations += [
            {
                "image_id": number,
                "category_id": kind,
                "bbox": [x, y, 12, 12],
                "segmentation": [[x, y, x + 12, y, x, y + 12]],
            }
            for kind, (x, y) in own
        ]
    categories = [{"id": number, "name": f"thing {number}"} for number in range(count)]
    (folder / "train.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    (folder / "model.py").write_text(MODEL.format(count))
    names = [each["name"] for each in categories]
    model = {"source": "python:model.py:model", "classes": names, "task": "multilabel", "size": 224, "resize": "pad"}
    audit_of(folder, {"format": "coco", "images": "images", "train": "train.json"}, model)


def timed(folder: Path, verb: str, options: dict) -> dict:
    began = time.perf_counter()
    getattr(bystander.open(folder), verb)(**options)
    return {"seconds": round(time.perf_counter() - began, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audit", type=Path, required=True, help="a new scratch folder")
    root, draw = parser.parse_args().audit.resolve(), np.random.default_rng(0)
    places = draw.integers(0, (3980, 2980), (2000, 2)).tolist()
    write_audit(root / "polygons", (4000, 3000), [[(at % 2, place) for at, place in enumerate(places)]], 2)
    alone = [[(number, [4, 4])] for number in range(1000)]
    write_audit(root / "classes", (64, 48), [*alone, *[[(0, [4, 4]), (1, [30, 20])]] * 40], 1000)
    report(
        polygons=in_fresh_process(timed, root / "polygons", "preflight", {}),
        classes=in_fresh_process(timed, root / "classes", "scan", {"force": True}),
        listing=in_fresh_process(timed, root / "classes", "patterns", {}),
    )
