"""Small audits of coloured squares, written as a user's files would be."""

import json
import shutil
from pathlib import Path

import numpy as np
import tomlkit
from PIL import Image

from hand_built import COLOURS

SIZE = 64
NAMES = list(COLOURS)


def together(rng, split):
    return {"racket", "person"}


def correlated(rng, split):
    """Everything follows the person in training, and nothing does in the test split."""
    person = rng.random() < 0.5
    chance = 0.5 if split == "test" else 0.8 if person else 0.1
    return {name for name in NAMES if (person if name == "person" else rng.random() < chance)}


def draw(rng, names, width, height):
    pixels = rng.integers(0, 60, (height, width, 3), dtype=np.uint8)
    cells = rng.permutation(9)
    boxes = {}
    for name, cell in zip(sorted(names), cells, strict=False):
        x, y = int(width // 2 - 27 + cell % 3 * 20), int(height // 2 - 27 + cell // 3 * 20)
        pixels[y : y + 12, x : x + 12] = COLOURS[name]
        boxes[name] = [x, y, 12, 12]
    return pixels, boxes


def write_data(folder, contents, counts, width=SIZE, height=SIZE):
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    for split, count in counts.items():
        images, annotations = [], []
        for number in range(count):
            pixels, boxes = draw(rng, contents(rng, split), width, height)
            Image.fromarray(pixels).save(folder / "images" / f"{split}{number}.png")
            images.append({"id": number, "file_name": f"{split}{number}.png", "width": width, "height": height})
            annotations += [
                {"id": 0, "image_id": number, "category_id": NAMES.index(name), "bbox": box}
                for name, box in boxes.items()
            ]
        categories = [{"id": index, "name": name} for index, name in enumerate(NAMES)]
        document = {"images": images, "annotations": annotations, "categories": categories}
        (folder / f"{split}.json").write_text(json.dumps(document))
    return {"format": "coco", "images": "images"} | {split: f"{split}.json" for split in counts}


def write_audit(folder, data, factory, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("hand_built.py"), folder / "models.py")
    model = {
        "source": f"python:models.py:{factory}",
        "classes": NAMES,
        "task": "multilabel",
        "trained_on": ["train"],
        "size": SIZE,
        "resize": "pad",
        "mean": [0, 0, 0],
        "std": [1, 1, 1],
    } | settings
    model = {key: value for key, value in model.items() if value is not None}
    (folder / "audit.toml").write_text(tomlkit.dumps({"data": data, "model": model}))
    return folder


def make_audit(folder, factory="needs_person", contents=together, counts=None, shape=(SIZE, SIZE), **settings):
    data = write_data(folder, contents, counts or {"train": 30, "test": 15}, *shape)
    return write_audit(folder, data, factory, **settings)


def shortcut_audit(folder, **settings):
    return make_audit(folder, "shortcut", correlated, {"train": 300, "test": 200}, **settings)


def scene_audit(folder, test=300):
    """A court is a photo with a racket. The column `crowded` says whether there is a person, but for ten photos."""
    counts = {"train": 400, "test": test}
    data, lines = write_data(folder, correlated, counts), ["image,label,crowded"]
    for split, count in counts.items():
        annotations = json.loads((folder / f"{split}.json").read_text())["annotations"]
        for number in range(count):
            names = {NAMES[each["category_id"]] for each in annotations if each["image_id"] == number}
            crowded = "" if number < 5 else int("person" in names)
            lines.append(f"{split}{number}.png,{'court' if 'racket' in names else 'street'},{crowded}")
    (folder / "scenes.csv").write_text("\n".join(lines))
    return write_audit(
        folder, data | {"labels": "scenes.csv"}, "court_or_street", classes=["court", "street"], task=None
    )


def unannotated_audit(folder):
    """The photos of a 120-photo `correlated` audit, with their classes and no boxes."""
    write_data(folder, correlated, {"train": 120})
    present = {
        (each["image_id"], each["category_id"])
        for each in json.loads((folder / "train.json").read_text())["annotations"]
    }
    rows = [
        [f"train{number}.png", "train", *(int((number, at) in present) for at in range(5))] for number in range(120)
    ]
    (folder / "labels.csv").write_text(
        "\n".join(",".join(map(str, row)) for row in [["image", "split", *NAMES], *rows])
    )
    return write_audit(folder, {"format": "csv", "path": "labels.csv"}, "needs_person")


def change_settings(folder, table="model", **settings):
    document = tomlkit.parse((folder / "audit.toml").read_text())
    document.setdefault(table, {}).update(settings)
    (folder / "audit.toml").write_text(tomlkit.dumps(document))


def change_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def pair(patterns, main="racket", spurious="person", probe="hide"):
    rows = patterns[(patterns["main"] == main) & (patterns["spurious"] == spurious) & (patterns["probe"] == probe)]
    return rows.iloc[0]
