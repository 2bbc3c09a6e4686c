"""Annotation files as tools and people write them."""

import base64
import io
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bystander import BystanderError
from bystander.config import DataConfig
from bystander.data.captions import own_captions
from bystander.data.formats.readers import read_dataset
from bystander.data.formats.recognise import recognise
from bystander.data.masks import RunLengths

WIDTH, HEIGHT = 40, 20
BOX = (4, 2, 14, 12)
SQUARE = [4, 2, 14, 2, 14, 12, 4, 12]
SQUARE_MASK = np.zeros((HEIGHT, WIDTH), dtype=bool)
SQUARE_MASK[2:12, 4:14] = True
SQUARE_RUNS = [82, *[10, 10] * 9, 10, 528]
YOLO_LINE = "0 0.225 0.35 0.25 0.5\n"
PHOTO = None


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is PHOTO:
            Image.new("RGB", (WIDTH, HEIGHT)).save(path)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder


def read(path):
    return read_dataset(DataConfig(**recognise(path)))


def notes(dataset):
    return {note["cause"]: note["examples"] for note in dataset.notes.as_records()}


def noted(dataset, words):
    return [example for cause, examples in notes(dataset).items() if words in cause for example in examples]


def found(dataset):
    return {sample.path.stem: (sample.split, *sorted(sample.labels)) for sample in dataset.samples}


def image(identifier, file_name="a.jpg"):
    return {"id": identifier, "file_name": file_name, "width": WIDTH, "height": HEIGHT}


def annotation(**changes):
    return {"id": 1, "image_id": 1, "category_id": 1, "bbox": [4, 2, 10, 10]} | changes


def coco(file_name="a.jpg", name="cat", **changes):
    categories = [{"id": 1, "name": name}]
    return {"images": [image(1, file_name)], "annotations": [annotation()], "categories": categories} | changes


def read_coco(folder, **changes):
    return read(write(folder, {"a.jpg": PHOTO, "all.json": coco(**changes)}))


def voc(name="cat", extra=""):
    edges = "<xmin>5</xmin><ymin>3</ymin><xmax>14</xmax><ymax>12</ymax>"
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>{size}<object><name>{name}</name>{extra}<bndbox>{edges}</bndbox></object></annotation>"


def labelme(path="a.jpg", name="cat", **shape):
    shapes = [{"label": name, "points": [[14, 12], [4, 2]], "shape_type": "rectangle"} | shape]
    return {"shapes": shapes, "imagePath": path, "imageWidth": WIDTH, "imageHeight": HEIGHT}


def yolo(settings="train: images/train\nval: images/val\nnames: [cat, dog]\n", under=""):
    photos = {f"{under}images/train/a.jpg": PHOTO, f"{under}images/val/b.jpg": PHOTO}
    labels = {f"{under}labels/train/a.txt": YOLO_LINE, f"{under}labels/val/b.txt": "1" + YOLO_LINE[1:]}
    return {"data.yaml": settings} | photos | labels


def voc_layout(lists, under=""):
    files = {"JPEGImages/a.jpg": PHOTO, "JPEGImages/b.jpg": PHOTO, "Annotations/a.xml": voc()}
    files |= {"Annotations/b.xml": voc("dog")} | {f"ImageSets/Main/{name}.txt": text for name, text in lists.items()}
    return {under + name: content for name, content in files.items()}


STANDARD_COCO = {
    "annotations/instances_train2017.json": coco(),
    "annotations/instances_val2017.json": coco("b.jpg", "dog"),
    "annotations/person_keypoints_val2017.json": coco("b.jpg", "person"),
    "annotations/captions_val2017.json": {
        "images": [image(1, "b.jpg")],
        "annotations": [{"image_id": 1, "caption": "A dog. "}],
    },
    "train2017/a.jpg": PHOTO,
    "val2017/b.jpg": PHOTO,
}
CLASS_FOLDERS = {"train/cat/a.jpg": PHOTO, "valid/dog/b.JPG": PHOTO, "train/.DS_Store": "", "train/cat/Thumbs.db": ""}
LAYOUTS = {
    "coco standard": STANDARD_COCO,
    "coco Roboflow": {
        "train/_annotations.coco.json": coco(),
        "train/a.jpg": PHOTO,
        "valid/_annotations.coco.json": coco("b.jpg", "dog"),
        "valid/b.jpg": PHOTO,
        "README.roboflow.txt": "",
    },
    "coco CVAT": {
        "annotations/instances_Train.json": coco(),
        "annotations/instances_Validation.json": coco("b.jpg", "dog"),
        "images/Train/a.jpg": PHOTO,
        "images/Validation/b.jpg": PHOTO,
    },
    "voc": voc_layout({"train": "a\n", "val": "b\n", "trainval": "a\nb\n", "cat_val": "a 1\n"}),
    "voc devkit": voc_layout({"trainval": "a\r\nb\r\n", "val": "\ufeffb\r\n"}, "VOCdevkit/VOC2007/"),
    "voc CVAT": voc_layout({"Train": "a\n", "Validation": "b\n"}),
    "voc with lists of paths": voc_layout({"train": "JPEGImages/a.jpg\n", "val": "C:\\voc\\b.JPG\n"}),
    "voc Roboflow": {"train/a.jpg": PHOTO, "train/a.xml": voc(), "valid/b.jpg": PHOTO, "valid/b.xml": voc("dog")},
    "yolo": yolo(),
    "yolo from another machine": yolo("path: /x/y\ntrain: D:\\y\\images\\train\nval: ../images/val\nnames: [cat, dog]"),
    "yolo under its path": yolo("path: pets\ntrain: images/train\nval: images/val\nnames: {1: dog, 0: cat}", "pets/"),
    "yolo in UTF-16": yolo() | {"labels/train/a.txt": YOLO_LINE.encode("utf-16")},
    "yolo with lists": yolo("train: train.txt\nval: [images/val]\ntest:\nnames: [cat, dog]")
    | {"train.txt": "data/images/train/a.jpg\n"},
    "labelme": {"train/a.jpg": PHOTO, "train/a.json": labelme("old name.jpg")}
    | {"val/photos/b.jpg": PHOTO, "val/json/b.json": labelme("..\\photos\\b.jpg", "dog")},
    "folders": CLASS_FOLDERS,
    "folders from an archive": {f"pets/{name}": content for name, content in CLASS_FOLDERS.items()},
    "csv": {"x/a.jpg": PHOTO, "x/b.jpg": PHOTO, "labels.csv": "image,label,split\nx/a.jpg,cat,train\nb,dog,val\n"},
    "csv by split": {"a.jpg": PHOTO, "b.jpg": PHOTO, "train.csv": "id,class\na,cat", "val.csv": "id,class\nb,dog"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognised_and_read(tmp_path, layout):
    assert recognise(write(tmp_path, LAYOUTS[layout]))["format"] == layout.split()[0]
    dataset = read(tmp_path)
    assert found(dataset) == {"a": ("train", "cat"), "b": ("val", "dog")}
    boxes = [each.box_xyxy for sample in dataset.samples for each in sample.instances]
    assert boxes == ([] if layout.startswith(("folders", "csv")) else [pytest.approx(BOX)] * 2)


def test_coco_with_the_photos_of_one_split_only(tmp_path):
    many = coco(images=[image(number, f"{number}.jpg") for number in range(5)])
    write(tmp_path, STANDARD_COCO | {"annotations/instances_train2017.json": many})
    config = DataConfig(**recognise(tmp_path))
    dataset = read_dataset(config)
    assert found(dataset) == {"b": ("val", "dog")}
    assert noted(dataset, "none of their photos") == ["instances_train2017.json"]
    assert own_captions(config, dataset.samples) == ["A dog."]


def test_splits_that_are_made_outlast_new_photos(tmp_path):
    write(tmp_path, {f"{name}/{name}_{number}.png": PHOTO for name in ("2", "10") for number in range(20)})
    first = read(tmp_path)
    assert (first.classes, first.splits_were_made) == (("10", "2"), True)
    assert {sample.split for sample in first.samples} == {"train", "val", "test"}
    assert found(first).items() < found(read(write(tmp_path, {"2/0.png": PHOTO}))).items()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": PHOTO}, "Cannot tell what kind"),
        ({"train/a.jpg": PHOTO, "test/b.jpg": PHOTO}, "Cannot tell what kind"),
        ({"a.jpg": PHOTO, "x.csv": "", "y.csv": ""}, "several tables"),
        ({"a.jpg": PHOTO, "annotations.xml": "<annotations><image/></annotations>"}, "CVAT's own XML"),
        ({"a.jpg": PHOTO, "a.xml": voc()[:-5]}, r"a\.xml is not Pascal VOC XML"),
        ({"a.jpg": PHOTO, "a.xml": voc("")}, "no <name>"),
        ({"a.jpg": PHOTO, "a.json": json.dumps(coco())[:-5]}, r"a\.json is not valid JSON"),
        ({"a.jpg": PHOTO, "a.json": coco(categories=[])}, "category 1 is used but not in"),
        ({"a.jpg": PHOTO, "a.json": coco(images=[image(1), image("1", "b.jpg")])}, "'a.jpg' and 'b.jpg' share the id"),
        ({"a.jpg": PHOTO, "a.json": coco(images=[image(n, f"{c}.jpg") for n, c in enumerate("abc")])}, "2 of the 3"),
        ({"a.jpg": PHOTO, "a.json": labelme(points=[1, 2, 3])}, r"a\.json has a shape"),
        (yolo() | {"labels/val/b.txt": "0 9 7 10 10"}, "fractions of the photo"),
        (yolo() | {"labels/val/b.txt": "2 0.5 0.5 0.1 0.1"}, "class number from `names`"),
        (yolo() | {"labels/val/b.txt": "0.5 0.5 0.1 0.1 1"}, "class number from `names`"),
        (yolo() | {"labels/val/b.txt": "0 0,5 0,5 0,1 0,1"}, r"b\.txt: cannot read"),
        ({"a.jpg": PHOTO, "a.json": coco(name=None)}, "category 1 is used, and has no name"),
        ({"a.jpg": PHOTO, "a.json": labelme(name=None)}, "it has no label"),
        (yolo("train: valid/images\nnames: [cat]"), "nothing like it is under"),
        (yolo("train: images\nnames:\n\t0: cat"), "not valid YAML"),
        ({"data.yaml": "train: images\nnames: [cat]", "images/a.jpg": PHOTO}, "has a label file"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, files, message):
    with pytest.raises(BystanderError, match=message):
        read(write(tmp_path, files))


@pytest.mark.parametrize(("listed", "used"), [("x-1", "x-1"), ("2", 2), (2, "2"), (2.0, 2)])
def test_image_ids_are_opaque(tmp_path, listed, used):
    assert read_coco(tmp_path, images=[image(listed)], annotations=[annotation(image_id=used)]).classes == ("cat",)


@pytest.mark.parametrize(
    "changes",
    [
        {"segmentation": [SQUARE]},
        {"segmentation": SQUARE},
        {"segmentation": [[0, 0, 30, 15], SQUARE, [0, 0, 30, 0, 30, 15, 0]]},
        {"segmentation": [SQUARE], "bbox": []},
        *(
            {"segmentation": {"size": [HEIGHT, WIDTH], "counts": counts}, "iscrowd": crowd}
            for counts in (SQUARE_RUNS, RunLengths.of(SQUARE_MASK).counts)
            for crowd in (0, 1)
        ),
    ],
)
def test_each_form_of_a_mask(tmp_path, changes):
    (instance,) = read_coco(tmp_path, annotations=[annotation(**changes)]).samples[0].instances
    assert instance.box_xyxy == BOX
    assert (instance.mask.decode(WIDTH, HEIGHT) == SQUARE_MASK).all()


@pytest.mark.parametrize(
    "segmentation",
    [None, [], [[]], [[4, 2, 10, 10]], [SQUARE[:-1]], *({"size": [20, 40], "counts": each} for each in ([5], "5"))],
)
def test_the_box_stands_in_for_an_absent_or_malformed_mask(tmp_path, segmentation):
    dataset = read_coco(tmp_path, annotations=[annotation(segmentation=segmentation), annotation(segmentation=SQUARE)])
    assert [(each.box_xyxy, each.mask is None) for each in dataset.samples[0].instances] == [(BOX, True), (BOX, False)]
    assert noted(dataset, "a box and no mask") == ["a.jpg"]


def test_categories_go_by_name_and_an_unused_parent_is_dropped(tmp_path):
    def split(file_name, names):
        categories = [{"id": number, "name": name} for number, name in names.items()]
        return coco(file_name, categories=categories, annotations=[annotation(category_id=90)])

    files = {"train.json": split("a.jpg", {0: "pets", 7: "dog", 90: "cat"}), "a.jpg": PHOTO, "b.jpg": PHOTO}
    dataset = read(write(tmp_path, files | {"test.json": split("b.jpg", {0: "dog", 7: "cat", 90: "dog"})}))
    assert (found(dataset), dataset.classes) == ({"a": ("train", "cat"), "b": ("test", "dog")}, ("cat", "dog"))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("one\\a.jpg", "one/a.jpg"),
        ("C:\\Users\\me\\two\\a.jpg", "two/a.jpg"),
        ("/data/upload/3/0a1b2c3d-b%20c.jpg", "one/b c.jpg"),
        ("s3://bucket/x/B C.JPG", "one/b c.jpg"),
        ("../images/top.jpg", "top.jpg"),
        ("caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("a.jpg", None),
        ("two/b c.jpg", None),
        ("test/cat/d.jpg", None),
        ("../outside.jpg", None),
    ],
)
def test_a_file_name_leads_to_its_one_photo_under_the_root(tmp_path, typed, expected):
    photos = ["one/a", "two/a", "one/b c", "top", "cafe\u0301", "train/cat/d", "test/cat/e", "../outside"]
    write(tmp_path, {f"images/{name}.jpg": PHOTO for name in photos})
    write(tmp_path, {"all.json": coco(images=[image(1, "e.jpg"), image(2, typed)])})
    dataset = read_dataset(DataConfig(format="coco", path=tmp_path / "all.json", images=tmp_path / "images"))
    assert [sample.path for sample in dataset.samples[1:]] == ([tmp_path / "images" / expected] if expected else [])
    assert noted(dataset, "Photos skipped") == ([] if expected else [typed])


def test_boxes_are_clipped_or_dropped_and_empty_photos_kept(tmp_path):
    write(tmp_path, {"b.jpg": PHOTO, "unlisted.jpg": PHOTO})
    boxes = [[-5, 10, 60, 60], [5, 5, 0, 3], [50, 5, 3, 3]]
    images = [image(1), image(2, "b.jpg"), image(3, "gone.jpg")]
    dataset = read_coco(tmp_path, images=images, annotations=[annotation(bbox=box) for box in boxes])
    assert [[each.box_xyxy for each in sample.instances] for sample in dataset.samples] == [[(0, 10, 40, 20)], []]
    assert noted(dataset, "no area") == ["a.jpg"] * 2
    assert (noted(dataset, "missing"), noted(dataset, "do not list")) == (["gone.jpg"], ["unlisted.jpg"])


def test_an_empty_or_absent_yolo_label_file_is_a_negative(tmp_path):
    write(tmp_path, yolo() | {"labels/val/b.txt": "\n", "images/val/c.jpg": PHOTO})
    assert found(read(tmp_path)) == {"a": ("train", "cat"), "b": ("val",), "c": ("val",)}


def test_yolo_files_saved_on_windows_and_names_that_look_like_values(tmp_path):
    write(tmp_path, yolo("\ufeffTrain: images\\train\r\nval: images\\val\r\nnames:\r\n  0: no\r\n  1: 007\r\n"))
    write(tmp_path, {"labels/train/a.txt": "\ufeff\r\n0.0\t0.225  0.35 0.25 0.5 0.9 \r\n\r\n"})
    assert found(read(tmp_path)) == {"a": ("train", "no"), "b": ("val", "007")}


def test_a_difficult_voc_object_is_present_with_its_mask(tmp_path):
    write(tmp_path, {"JPEGImages/a.jpg": PHOTO, "Annotations/a.xml": voc(extra="<difficult>1</difficult>")})
    numbers = SQUARE_MASK * np.uint8(255)
    numbers[3:11, 5:13] = 1
    (tmp_path / "SegmentationObject").mkdir()
    Image.fromarray(numbers).save(tmp_path / "SegmentationObject" / "a.png")
    (sample,) = read(tmp_path).samples
    assert sample.labels == {"cat"}
    assert (sample.instances[0].mask.decode(WIDTH, HEIGHT) == SQUARE_MASK).all()


@pytest.mark.parametrize("in_colour", [False, True])
def test_voc_masks_go_to_the_boxes_that_they_overlap(tmp_path, in_colour):
    box = "<xmin>21</xmin><ymin>5</ymin><xmax>30</xmax><ymax>14</ymax>"
    others = f"<object><name>dog</name><bndbox>{box}</bndbox></object></annotation>"
    write(tmp_path, {"JPEGImages/a.jpg": PHOTO, "Annotations/a.xml": voc().replace("</annotation>", others)})
    numbers = SQUARE_MASK * np.uint8(2)
    numbers[4:14, 20:30] = 1
    (tmp_path / "SegmentationObject").mkdir()
    colours = np.array([(0, 0, 0), (0, 128, 0), (128, 0, 0)], dtype=np.uint8)
    Image.fromarray(colours[numbers] if in_colour else numbers).save(tmp_path / "SegmentationObject" / "a.png")
    cat, dog = (each.mask.decode(WIDTH, HEIGHT) for each in read(tmp_path).samples[0].instances)
    assert (cat == SQUARE_MASK).all() and (dog == (numbers == 1)).all()


WITH_TEST = yolo("train: images/train\nval: images/val\ntest: images/test\nnames: [cat, dog]") | {
    "images/test/c.jpg": PHOTO
}
UNLISTED = {"images": [image(1, "c.jpg")], "categories": []}


@pytest.mark.parametrize(
    "files",
    [
        WITH_TEST,
        WITH_TEST | {"labels/test/c.txt": ""},
        STANDARD_COCO | {"annotations/instances_test.json": UNLISTED, "test/c.jpg": PHOTO},
        STANDARD_COCO | {"annotations/instances_test.json": UNLISTED | {"annotations": []}, "test/c.jpg": PHOTO},
    ],
)
def test_a_test_split_with_no_labels_is_not_scored_as_negatives(tmp_path, files):
    dataset = read(write(tmp_path, files))
    assert found(dataset) == {"a": ("train", "cat"), "b": ("val", "dog")}
    assert noted(dataset, "their split has no labels") == ["c.jpg"]


@pytest.mark.parametrize(
    "places",
    [
        "path: ../real\ntrain: images/train\nval: images/val",
        "path: {}\ntrain: images/train\nval: images/val",
        "train: {0}/images/train\nval: {0}/images/val",
    ],
)
def test_yolo_paths_are_followed_past_another_data_set(tmp_path, places):
    write(tmp_path / "real", yolo())
    write(tmp_path / "own", yolo(f"{places.format(tmp_path / 'real')}\nnames: [cat, dog]"))
    for config in (recognise(tmp_path / "own"), {"format": "yolo", "path": tmp_path / "own" / "data.yaml"}):
        dataset = read_dataset(DataConfig(**config))
        assert (dataset.root, len(dataset.objects)) == (tmp_path / "real" / "images", 2)


def test_yolo_with_a_count_and_no_names(tmp_path):
    write(tmp_path, yolo("train: images/train\nval: images/val\nnc: 2"))
    assert found(read(tmp_path)) == {"a": ("train", "class_0"), "b": ("val", "class_1")}


def white_png():
    Image.new("1", (10, 10), 1).save(content := io.BytesIO(), "png")
    return base64.b64encode(content.getvalue()).decode()


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ({"shape_type": "polygon", "points": np.reshape(SQUARE, (4, 2)).tolist()}, 100),
        ({"shape_type": "circle", "points": [[10, 10], [10, 18]]}, np.pi * 64),
        ({"shape_type": "linestrip", "points": [[5, 10], [20, 10], [34, 10]]}, 300),
        ({"shape_type": "mask", "points": [[4, 2], [13, 11]], "mask": white_png()}, 100),
    ],
)
def test_labelme_shapes(tmp_path, shape, area):
    (instance,) = read(write(tmp_path, {"a.jpg": PHOTO, "a.json": labelme(**shape)})).samples[0].instances
    assert instance.mask.decode(WIDTH, HEIGHT).sum() == pytest.approx(area, rel=0.04)


@pytest.mark.parametrize(
    ("name", "kind", "splits", "objects", "masks"),
    [
        ("formats/roboflow-coco", "coco", {"val": 28, "test": 18}, 1179, 0),
        ("formats/yolo-seg", "yolo", {"train": 4, "val": 4}, 30, 30),
        ("formats/labelme", "labelme", None, 16, 16),
    ],
)
def test_real_exports(real_data, name, kind, splits, objects, masks):
    assert recognise(real_data / name)["format"] == kind
    dataset = read(real_data / name)
    instances = [(sample, each) for sample in dataset.samples for each in sample.instances]
    drawn = [each.mask.decode(*sample.size).any() for sample, each in instances if each.mask]
    assert (len(instances), sum(drawn), noted(dataset, "Photos")) == (objects, masks, [])
    assert (None if dataset.splits_were_made else Counter(sample.split for sample in dataset.samples)) == splits


def test_a_real_export_without_its_photos_says_so(tmp_path, real_data):
    with pytest.raises(BystanderError, match=r"have no single match.*Set `images`"):
        read(Path(shutil.copy(real_data / "formats" / "cvat-coco-no-images.json", tmp_path)))


@pytest.fixture(scope="module")
def one_photo(tmp_path_factory):
    return write(tmp_path_factory.mktemp("photo"), {"a.jpg": PHOTO})


NUMBERS = st.integers(-50, 90) | st.floats() | st.integers()
VALUES = st.recursive(
    st.none() | NUMBERS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=8) | st.fixed_dictionaries({"size": inner, "counts": inner}),
    max_leaves=10,
)


def is_sound_or_refused(config):
    try:
        samples = read_dataset(config).samples
    except BystanderError as error:
        return config.path.name in str(error) or "a." in str(error)
    return all(
        0 <= each.box_xyxy[0] < each.box_xyxy[2] <= sample.size[0]
        and 0 <= each.box_xyxy[1] < each.box_xyxy[3] <= sample.size[1]
        and (each.mask is None or each.mask.decode(WIDTH, HEIGHT).shape == (HEIGHT, WIDTH))
        for sample in samples
        for each in sample.instances
    )


@given(st.dictionaries(st.sampled_from(["bbox", "segmentation", "image_id", "category_id"]), VALUES, max_size=2))
def test_any_coco_annotation_is_sound_or_refused(one_photo, changes):
    write(one_photo, {"a.json": coco(annotations=[annotation(**changes)])})
    assert is_sound_or_refused(DataConfig(format="coco", path=one_photo / "a.json"))


@given(
    st.dictionaries(st.sampled_from(["points", "shape_type", "label"]), VALUES | st.sampled_from(["circle", "mask"]))
)
def test_any_labelme_shape_is_sound_or_refused(one_photo, changes):
    write(one_photo, {"a.json": labelme(**changes)})
    assert is_sound_or_refused(DataConfig(format="labelme", path=one_photo))


@given(st.lists(st.floats(-0.5, 1.5) | NUMBERS, max_size=9))
def test_any_yolo_line_is_sound_or_refused(one_photo, values):
    write(one_photo, {"a.yaml": "train: .\nnames: [cat]", "a.txt": " ".join(map(str, [0, *values]))})
    assert is_sound_or_refused(DataConfig(format="yolo", path=one_photo / "a.yaml"))


@given(st.integers(0, 2**32), st.floats(0, 1))
def test_any_mask_survives_run_length_encoding(one_photo, seed, share):
    mask = np.random.default_rng(seed).random((HEIGHT, WIDTH)) < share
    segmentation = {"size": [HEIGHT, WIDTH], "counts": RunLengths.of(mask).counts}
    write(one_photo, {"a.json": coco(annotations=[annotation(segmentation=segmentation)])})
    assert (read(one_photo / "a.json").samples[0].instances[0].mask.decode(WIDTH, HEIGHT) == mask).all()
