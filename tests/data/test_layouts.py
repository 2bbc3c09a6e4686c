"""Folders and tables as data sets lay them out."""

import io

import numpy as np
import pytest
from PIL import Image
from test_readers import PHOTO, SQUARE_MASK, found, noted, read, write

from bystander import BystanderError
from bystander.config import DataConfig
from bystander.data.formats.readers import read_dataset
from bystander.data.formats.recognise import recognise


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "png")
    return content.getvalue()


MASK, NOISE = png(SQUARE_MASK), png(np.random.default_rng(0).integers(0, 256, (20, 40), dtype=np.uint8))
TRUTH = {"a": ("train", "cat"), "b": ("train", "dog"), "c": ("val", "cat"), "d": ("val", "dog")}


def photos(pattern, content=PHOTO):
    return {pattern.format(name=name, split=split, label=label): content for name, (split, label) in TRUTH.items()}


def table(header, pattern, only=None):
    rows = [
        pattern.format(name=name, split=split, label=label, valid=split == "val", number=int(label == "dog"))
        for name, (split, label) in TRUTH.items()
        if only in (None, split)
    ]
    return "\n".join([header, *rows])


SORTED, FLAT, BY_CLASS = photos("{split}/{label}/{name}.jpg"), photos("images/{name}.jpg"), photos("{label}/{name}.jpg")
BY_SPLIT = photos("{split}/{name}.jpg")
LAYOUTS = {
    "doubled splits": photos("seg_{split}/seg_{split}/{label}/{name}.jpg") | {"seg_pred/seg_pred/e.jpg": PHOTO},
    "splits inside classes": photos("pets/{label}/{split}/{name}.jpg"),
    "a folder of images in each split": photos("{split}/images/{label}/{name}.jpg"),
    "test photos in a folder that is no class": SORTED | {"test/unknown/e.jpg": PHOTO},
    "masks beside photos": SORTED | photos("{split}/{label}/{name}_mask.png", MASK),
    "masks under the photos' names": SORTED | photos("{split}/{label}/{name}.png", MASK),
    "masks among the classes": SORTED | photos("{split}/masks/{name}.png", MASK),
    "masks in each class": photos("{split}/{label}/images/{name}.jpg") | photos("{split}/{label}/GT/{name}.png", MASK),
    "a list for a flat split": {
        name: PHOTO for name in [*SORTED, *BY_SPLIT] if name.count("/") == 1 + ("train" in name)
    }
    | {"val/val_annotations.txt": "c.jpg\tcat\t0\t9\nd.jpg\tdog\t0\t9"},
    "a training log beside folders": SORTED | {"log.csv": "epoch,loss\n1,0.5,stray"},
    "answers beside folders": SORTED | {"predictions.csv": table("image,label", "{name}.jpg,cat")},
    "a table that numbers the folders": SORTED | {"meta.csv": table("image,y", "{name}.jpg,{number}")},
    "a table of splits beside folders": BY_CLASS | {"meta.csv": table("image,split", "{name}.jpg,{split}")},
    "noisy labels beside folders": BY_CLASS
    | {"noisy.csv": table("path,noisy_5,noisy_0,is_valid", "{label}/{name}.jpg,cat,{label},{valid}")},
    "photos in parts": photos("images_part_{label}/{name}.jpg")
    | {"labels.csv": table("lesion,dx,phase", "{name},{label},{split}")},
    "splits in the paths": BY_SPLIT | {"metadata.csv": table("file_name,label", "{split}/{name}.jpg,{label}")},
    "a table in each split": BY_SPLIT
    | {f"{split}/meta.csv": table("Bild,Tier", "{name}.jpg,{label}", split) for split in ("train", "val")},
    "tables in a folder of their own": FLAT
    | {f"lists/{split}.txt": table("", "{name}.jpg {label}", split) for split in ("train", "val")},
    "an unlabelled test table": FLAT
    | {"train.csv": table("fname,labels,is_valid", "{name}.jpg,{label},{valid}"), "images/e.jpg": PHOTO}
    | {"test.csv": "fname,site\ne.jpg,arm"},
    "a column of masks": FLAT
    | photos("masks/{name}.png", MASK)
    | {"all.csv": table("mask,scan,label,set", "{name}.png,{name},{label},{split}")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_photos(tmp_path, layout):
    dataset = read(write(tmp_path, LAYOUTS[layout]))
    assert (found(dataset), {sample.path.suffix for sample in dataset.samples}) == (TRUTH, {".jpg"})


@pytest.mark.parametrize("names", [("mask", "no_mask"), ("train", "car"), ("photo", "drawing"), ("test_tube", "flask")])
@pytest.mark.parametrize("splits", [[""], ["train/", "test/"]])
def test_a_class_may_be_called_as_other_folders_are(tmp_path, names, splits):
    dataset = read(write(tmp_path, {f"{split}{name}/{name}_1.png": NOISE for name in names for split in splits}))
    assert (set(dataset.classes), len(dataset.samples)) == (set(names), 2 * len(splits))


def test_a_table_and_folders_that_disagree_are_both_named(tmp_path):
    write(tmp_path, BY_CLASS | {"metadata.csv": table("img_filename,y", "{label}/{name}.jpg,{valid}")})
    with pytest.raises(BystanderError, match=r"metadata\.csv gives the classes False, True.*give cat, dog.*--format"):
        read(tmp_path)
    by_folders = read_dataset(DataConfig(**recognise(tmp_path, DataConfig(format="folders"))))
    assert (by_folders.classes, by_folders.choices) == (("cat", "dog"), ("Tables passed over: metadata.csv.",))
    by_table = read(tmp_path / "metadata.csv")
    assert by_table.classes == ("False", "True") and "not the folders cat, dog" in by_table.choices[-1]


def test_photos_and_masks_are_not_two_classes(tmp_path):
    with pytest.raises(BystanderError, match="photos and their masks, and no classes"):
        read(write(tmp_path, photos("{split}/images/{name}.jpg") | photos("{split}/masks/{name}.png", MASK)))


def test_a_row_number_is_not_taken_for_the_photo(tmp_path):
    files = {"0.jpg": PHOTO, "1.jpg": PHOTO, "all.csv": "id,source,label,split\n0,1.jpg,cat,val\n1,0.jpg,dog,val"}
    assert found(read(write(tmp_path, files))) == {"1": ("val", "cat"), "0": ("val", "dog")}
    with pytest.raises(BystanderError, match=r"'left', 'right' each name photos.*image_column"):
        read(write(tmp_path, {"all.csv": "left,right,label\n0.jpg,1.jpg,cat"}))


@pytest.mark.parametrize("start", ["..", None], ids=["relative", "absolute"])
def test_paths_may_lead_out_of_the_tables_folder(tmp_path, start):
    rows = table("where,label,split", f"{start or tmp_path}/images/{{name}}.jpg,{{label}},{{split}}")
    write(tmp_path, FLAT | {"lists/all.csv": rows})
    assert found(read(tmp_path / "lists" / "all.csv")) == found(read(tmp_path / "lists")) == TRUTH


def test_a_small_table_is_read_as_the_training_one_was(tmp_path):
    tables = {"train.csv": "image,label\na,cat\nb,dog\nc,cat dog", "val.csv": "image,label\nd,dog cat"}
    assert found(read(write(tmp_path, FLAT | tables)))["d"] == ("val", "cat", "dog")


def test_photos_that_all_have_one_name_are_still_drawn_into_splits(tmp_path):
    names = [f"patient{number}/study1/view.jpg" for number in range(20)]
    rows = "".join(f"chest/{name},{number % 2}\n" for number, name in enumerate(names))
    dataset = read(write(tmp_path, dict.fromkeys(names, PHOTO) | {"all.csv": f"Path,label\n{rows}"}))
    assert len(dataset.samples) == 20 and len({sample.split for sample in dataset.samples}) > 1


def test_every_file_that_is_not_read_is_counted(tmp_path):
    others = {"val/cat/e.CR2": "", "val/cat/f.cr2": "", "notes.txt": "", "val/g.jpg": PHOTO, "Thumbs.db": ""}
    dataset = read(write(tmp_path, SORTED | others | {"audit/audit.toml": "", "audit/results/a.json": "{}"}))
    assert dataset.choices == ("Other files that were not read, 3 in all: .cr2 (2), .txt (1).",)
    assert noted(dataset, "in no class's folder") == ["val/g.jpg"]
