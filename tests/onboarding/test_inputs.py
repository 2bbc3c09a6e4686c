"""The objects, packed files and layouts that people have in hand give what plain files would."""

import io
import shutil
import tarfile
from collections import Counter

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Subset
from torchvision import transforms
from torchvision.datasets import ImageFolder

import bystander
from bystander import BystanderError
from bystander.data.class_list import class_names

KINDS, SPLITS = ("fern", "moss"), ("train", "train", "train", "val", "test")
ROWS = [(f"{split}/{kind}/{kind}_{at}.png", kind, split) for at, split in enumerate(SPLITS) for kind in KINDS]
EVERY_PHOTO = Counter((kind, split) for _, kind, split in ROWS)


def draw(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(list(path.name.encode())).integers(0, 255, (24, 32, 3), np.uint8)).save(path)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, *_ in ROWS:
        draw(tmp_path / "data" / name)
    return tmp_path / "data"


def read(data, **settings):
    photos = bystander.init("audit", data, **settings).photos()
    return Counter((row.labels[0], row.split) for row in photos.itertuples())


def hugging_face(data):
    kinds = {"image": datasets.Image(), "label": datasets.ClassLabel(names=list(KINDS))}
    rows = [({"bytes": (data / name).read_bytes()}, KINDS.index(kind), split) for name, kind, split in ROWS]
    table = pd.DataFrame(rows, columns=["image", "label", "split"])
    parts = {split: own[["image", "label"]].to_dict("list") for split, own in table.groupby("split")}
    return datasets.DatasetDict(
        {key: datasets.Dataset.from_dict(own, datasets.Features(kinds)) for key, own in parts.items()}
    )


class Plants:
    def __init__(self, data, split, transform=None):
        self.rows, self.transform = [(data / name, kind) for name, kind, own in ROWS if own == split], transform

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, at):
        photo = np.asarray(Image.open(self.rows[at][0]))
        return self.transform(photo) if self.transform else photo, torch.tensor(KINDS.index(self.rows[at][1]))


OBJECTS = {
    "frame": lambda _: pd.DataFrame([(f"data/{name}", *rest) for name, *rest in ROWS], columns=["path", "y", "split"]),
    "folders": lambda data: {split: ImageFolder(data / split, transforms.ToTensor()) for split in set(SPLITS)},
    "subsets": lambda data: (
        {"train": Subset(ImageFolder(data / "train"), range(6))}
        | {"validation": ImageFolder(data / "val"), "test": ImageFolder(data / "test")}
    ),
    "own": lambda data: {split: Plants(data, split, transforms.ToTensor()) for split in set(SPLITS)},
    "hugging face": hugging_face,
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_python_objects(data, kind):
    assert read(OBJECTS[kind](data), classes=np.array(KINDS)) == EVERY_PHOTO
    paths = bystander.open("audit").photos()["path"]
    assert {Image.open(path).tobytes() for path in paths} == {Image.open(data / name).tobytes() for name, *_ in ROWS}


def test_objects_that_cannot_be_read_say_why(data):
    with pytest.raises(BystanderError, match="DataLoader's `dataset`"):
        read(DataLoader(ImageFolder(data / "train")))
    with pytest.raises(BystanderError, match="normalised already"):
        read([(torch.zeros(3, 8, 8), 0)])
    with pytest.raises(BystanderError, match="the splits 'extra'"):
        read({"extra": ImageFolder(data / "train")})


def as_parquet(data, folder):
    for split, own in hugging_face(data).items():
        own.to_parquet(folder / "data" / f"{split}-00000-of-00001.parquet")
    return folder


def as_webdataset(data, folder):
    folder.mkdir()
    for name, kind, split in ROWS:
        with tarfile.open(folder / f"{split}-000.tar", "a") as shard:
            for suffix, content in ((".png", (data / name).read_bytes()), (".cls", b"%d" % KINDS.index(kind))):
                (member := tarfile.TarInfo((data / name).stem + suffix)).size = len(content)
                shard.addfile(member, io.BytesIO(content))
    return folder


PACKED = {
    "saved": lambda data, folder: hugging_face(data).save_to_disk(folder) or folder,
    "parquet": as_parquet,
    # `datasets` takes a folder of that name in place of the hub's repository.
    "hub": lambda data, _: as_parquet(data, data.parent / "team" / "plants") and "hf:team/plants",
    "zip": lambda data, folder: shutil.make_archive(folder, "zip", data),
    "tar": lambda data, folder: shutil.make_archive(folder, "gztar", data),
}


@pytest.mark.parametrize("kind", PACKED)
def test_packed_data(data, kind, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", data.parent / "cache")
    packed = PACKED[kind](data, data.parent / "packed")
    assert read(packed) == read(packed) == EVERY_PHOTO


def test_a_webdataset_has_numbered_classes(data):
    numbered = {(str(KINDS.index(kind)), split): count for (kind, split), count in EVERY_PHOTO.items()}
    assert read(as_webdataset(data, data.parent / "shards")) == numbered


@pytest.mark.parametrize(
    ("name", "said"), [("a.npz", "file of arrays"), ("a.7z", "Unpack it"), ("a.zip", "Cannot unpack")]
)
def test_other_packed_files_say_the_way_out(data, name, said):
    (data.parent / name).write_bytes(b"x")
    with pytest.raises(BystanderError, match=said):
        read(name)


@pytest.fixture
def unsplit(data):
    for name, kind, _ in ROWS:
        draw(data.parent / "flat" / "images" / kind / (data / name).name)
    return data.parent / "flat"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_lists_of_splits_as_food_101_has_them(unsplit, newline):
    (unsplit / "meta").mkdir()
    for split in set(SPLITS):
        names = [name.partition("/")[2].removesuffix(".png") for name, _, own in ROWS if own == split]
        (unsplit / "meta" / f"{split}.txt").write_text(newline.join(names), "utf-8-sig")
    assert read(unsplit) == EVERY_PHOTO
    (unsplit / "meta" / "train.txt").write_text("")
    with pytest.raises(BystanderError, match=r"train\.txt is empty"):
        read(unsplit, force=True)


def test_lists_of_splits_as_cub_has_them(unsplit):
    lines = {
        "images.txt": [name.partition("/")[2] for name, *_ in ROWS],
        "train_test_split.txt": [int(split == "train") for *_, split in ROWS],
        "image_class_labels.txt": [KINDS.index(kind) + 1 for _, kind, _ in ROWS],
    }
    for name, own in lines.items():
        (unsplit / name).write_text("\n".join(f"{at} {each}" for at, each in enumerate(own, 1)))
    assert read(unsplit) == {(kind, split): count for kind in KINDS for split, count in (("train", 3), ("test", 2))}


def test_classes_in_file_names_are_offered_and_never_assumed(data):
    for name, _, split in ROWS:
        draw(data.parent / "flat" / split / (data / name).name)
    with pytest.raises(BystanderError, match=r"file names give the classes \(fern, moss\)"):
        read("flat")
    assert read("flat", format="names") == EVERY_PHOTO


def test_class_folders_one_level_further_down_are_not_guessed_at(unsplit):
    shutil.copytree(unsplit / "images", unsplit / "grey")
    (unsplit / "images").rename(unsplit / "colour")
    with pytest.raises(BystanderError, match="colour, grey each hold the folders fern, moss"):
        read(unsplit)


def test_merged_cells_hold_for_each_of_their_rows(data):
    table = pd.DataFrame(
        [(f"p{at // 5}", name, kind) for at, (name, kind, _) in enumerate(ROWS)], columns=["patient", "image", "label"]
    )
    table.set_index(["patient", "image"]).to_excel(data / "labels.xlsx")
    assert bystander.init("audit", data / "labels.xlsx").photos()["group"].tolist() == table["patient"].tolist()
    pd.read_excel(data / "labels.xlsx").to_csv(data / "unmerged.csv", index=False)
    with pytest.raises(BystanderError, match="blank in the rows between"):
        read(data / "unmerged.csv", force=True)
    assert sum(read(data / "unmerged.csv", group_column="", force=True).values()) == len(ROWS)


@pytest.mark.parametrize(
    "given", [KINDS, np.array(KINDS), pd.Index(KINDS), {"moss": np.int64(1), "fern": 0}, {1: "moss", 0: "fern"}]
)
def test_classes_in_any_sequence_or_table(given):
    assert class_names(given) == list(KINDS)
