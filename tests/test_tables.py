"""Label tables as spreadsheets save them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bystander import BystanderError
from bystander.config import DataConfig
from bystander.data.attributes import attribute_names, presence
from bystander.data.formats.label_table import Row, read_label_table
from bystander.data.formats.readers import read_dataset

CLEAN = "image,label,split,sticker\na.jpg,sea lion,train,1\nb.jpg,café,val,0\nc.jpg,sea lion,test,\n"
ROWS = [
    Row("a.jpg", frozenset({"sea lion"}), "train", None, {"sticker": "1"}),
    Row("b.jpg", frozenset({"café"}), "val", None, {"sticker": "0"}),
    Row("c.jpg", frozenset({"sea lion"}), "test", None, {}),
]
SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "other names and case": CLEAN.replace("image,label,split", "File Name,CLASS,Subset").replace("val", "Validation"),
    "a class in another case": CLEAN.replace("c.jpg,sea lion", "c.jpg,Sea Lion"),
    "stray spaces": CLEAN.replace(",", " , ").replace("sea lion", "sea\u00a0 lion"),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,,\n\n"),
    "a title": "Image labels, March,,\n\n" + CLEAN,
    "formatted numbers": CLEAN.replace(",1\n", ",1.00\n").replace(",0\n", ",0.0E+00\n"),
    "two files joined": CLEAN + CLEAN,
    "R's missing value": CLEAN.replace("test,", "test,NA"),
    "a failed lookup": CLEAN.replace("test,", "test,#N/A"),
}


def table(folder, content):
    (folder / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "labels.csv"


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_reads_as_the_clean_one(tmp_path, way):
    assert read_label_table(table(tmp_path, SAVED[way])).rows == ROWS


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("image,labels\na,cat;dog\nb,cat | bird\nc,", [{"cat", "dog"}, {"cat", "bird"}, None]),
        ('image,labels\na,"cat, dog"\nb,cat', [{"cat", "dog"}, {"cat"}]),
        ('image,label\na,"racket, racquet"\nb,cat', [{"racket, racquet"}, {"cat"}]),
        ("image,label\na,cat\nb,cat\na,dog", [{"cat", "dog"}, {"cat"}]),
        ("image,label\na,1.0\nb,1\nc,nan", [{"1"}, {"1"}, None]),
        ("image,cat,dog,note,\na,1,TRUE,x,\nb,0.0,no,y,\nc,1,n/a,z,", [{"cat", "dog"}, set(), None]),
        ("image,cat,5 µm\na,1.00,0\nb,0.00,1", [{"cat"}, {"5 µm"}]),
        ("image,cat,remarks\na,1,\nb,0,", [{"cat"}, set()]),
    ],
)
def test_each_way_to_write_classes(tmp_path, content, labels):
    assert [row.labels for row in read_label_table(table(tmp_path, content)).rows] == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "no header row"),
        ("a.jpg,cat\nb.jpg,dog", "no header row"),
        ("image,animal\na.jpg,cat", "no `label` column"),
        ("image,label\na.jpg,cat,dog", "line 2: the cells do not line up"),
        ('image,label\na.jpg,"cat\nb.jpg,dog', "line 3: the cells do not line up"),
        ("image,label,split\na.jpg,cat,2", "line 2: the split '2' is unknown"),
        ("image,cat,dog\na,1,0\nb,l,1\nc,0,0", "line 3: 'l' stands among the ones and zeros of the class 'cat'"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, message):
    with pytest.raises(BystanderError, match=rf"labels\.csv.*{message}"):
        read_label_table(table(tmp_path, content))


def test_what_is_not_stated_is_unknown(tmp_path):
    for name in "abcde":
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg")
    dataset = read_dataset(DataConfig(format="csv", path=table(tmp_path, CLEAN + "d.jpg,,test,1\nTotal,,,2\n")))
    known = presence(dataset.samples, *attribute_names(dataset.samples)["sticker"])
    np.testing.assert_array_equal(known, [1, 0, np.nan])
    assert {note["cause"]: note["examples"] for note in dataset.notes.as_records()} == {
        "Photos left out: their label is empty": ["d.jpg"],
        "Photos skipped: the file is missing": ["Total"],
        "Photos left out: the annotations do not list them": ["e.jpg"],
    }


def test_a_group_stays_in_one_made_split(tmp_path):
    for number in range(40):
        Image.new("RGB", (8, 8)).save(tmp_path / f"{number}.png")
    path = table(tmp_path, "image,label,Patient ID\n" + "".join(f"{n},x,p{n // 2}\n" for n in range(40)))
    splits = [sample.split for sample in read_dataset(DataConfig(format="csv", path=path)).samples]
    assert splits[::2] == splits[1::2] and len(set(splits)) > 1


@given(
    st.lists(st.from_regex(r"[a-f]([a-f'\" é]{0,5}[a-f])?", fullmatch=True), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
)
def test_any_written_table_reads_back(tmp_path_factory, labels, delimiter, quoting, order):
    rows = [("image", "label"), *((f"a,;{number}.jpg", label) for number, label in enumerate(labels))]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(row[::order] for row in rows)
    found = read_label_table(table(tmp_path_factory.getbasetemp(), text.getvalue())).rows
    assert [(row.image, *row.labels) for row in found] == [(name, " ".join(label.split())) for name, label in rows[1:]]
