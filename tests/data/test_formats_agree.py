"""The format of the annotations makes no difference to a scan."""

import shutil

import pytest
from pandas.testing import assert_frame_equal
from test_readers import write

import bystander
from bystander.data.formats.recognise import recognise
from bystander.files import read_json
from worlds import NAMES, make_audit, pair, write_audit

WIDTH, HEIGHT = 90, 70
SCORES = ["images", "flip_rate", "control_rate", "lost_rate", "gained_rate", "unseen_flip_rate", "significant"]


def mostly_together(rng, split):
    return {"person"} | {name for name in ("racket", "ball") if rng.random() < 0.85}


def photos_of(folder):
    for split in ("train", "test"):
        document = read_json(folder / f"{split}.json")
        for image in document["images"]:
            own = [each for each in document["annotations"] if each["image_id"] == image["id"]]
            yield split, image["file_name"].removesuffix(".png"), [(each["category_id"], *each["bbox"]) for each in own]


def as_yolo(split, stem, objects):
    lines = [
        f"{number} {(x + w / 2) / WIDTH:.6f} {(y + h / 2) / HEIGHT:.6f} {w / WIDTH:.6f} {h / HEIGHT:.6f}\n"
        for number, x, y, w, h in objects
    ]
    settings = f"train: train\ntest: test\nnames: {NAMES}"
    return {f"{split}/{stem}.txt": "".join(lines), "data.yaml": settings}


def as_voc(split, stem, objects):
    elements = [
        f"<object><name>{NAMES[number]}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
        for number, x, y, w, h in objects
    ]
    return {f"{split}/{stem}.xml": f"<annotation>{''.join(elements)}</annotation>"}


def scores(folder):
    return bystander.open(folder).scan().set_index(["main", "spurious", "probe"]).sort_index()[SCORES]


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    return make_audit(folder, "shortcut", mostly_together, {"train": 26, "test": 14}, (WIDTH, HEIGHT), resize="crop")


@pytest.mark.parametrize(("kind", "files_of"), [("yolo", as_yolo), ("voc", as_voc)])
def test_another_format_gives_the_scores_of_coco(tmp_path, coco, kind, files_of):
    for split, stem, objects in photos_of(coco):
        write(tmp_path / "data", files_of(split, stem, objects))
        shutil.copy(coco / "images" / f"{stem}.png", tmp_path / "data" / split)
    data = {key: str(value) for key, value in recognise(tmp_path / "data").items()}
    assert data["format"] == kind
    expected = scores(coco)
    assert 0 < expected.loc[("racket", "person", "hide"), "flip_rate"] < 1
    assert_frame_equal(scores(write_audit(tmp_path, data, "shortcut", resize="crop")), expected)


def test_a_scene_classifier_is_audited_against_objects(tmp_path, coco):
    rows = [(stem, any(NAMES[each[0]] == "racket" for each in objects)) for _, stem, objects in photos_of(coco)]
    write(tmp_path, {"scenes.csv": "image,label\n" + "".join(f"{s},{'court' if r else 'park'}\n" for s, r in rows)})
    data = {"format": "coco", "path": str(coco), "labels": "scenes.csv"}
    write_audit(tmp_path, data, "scene", classes=["court", "park"], task="multiclass")
    with (tmp_path / "models.py").open("a") as file:
        file.write("def scene():\n    return Rule(lambda seen, _: torch.stack([seen[:, 0], 1 - seen[:, 0]], 1) * 8)\n")
    patterns = bystander.open(tmp_path).scan()
    racket, person = pair(patterns, "court", "racket"), pair(patterns, "court", "person")
    assert (racket.images, racket.flip_rate, racket.significant) == (sum(has for _, has in rows), 1, True)
    assert (person.flip_rate, person.significant) == (0, False)
