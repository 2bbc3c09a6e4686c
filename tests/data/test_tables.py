"""Label tables as spreadsheets save them."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bystander import BystanderError
from bystander.config import DataConfig, TableOptions
from bystander.data.attributes import presence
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
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "names of no known kind": CLEAN.replace("image,label,split", "Bild,Finding Labels,Teil"),
    "splits as numbers": CLEAN.replace("train", "0").replace("val", "1").replace("test", "2"),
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
        ("image,cat,dog,note,\na,1,TRUE,x,\nb,0.0,no,y,\nc,1,n/a,z,", [{"cat", "dog"}, set(), {"cat"}]),
        ("image,tags\na,cat dog\nb,cat\nc,dog", [{"cat", "dog"}, {"cat"}, {"dog"}]),
        ("id,target\na,16 0\nb,7", [{"16", "0"}, {"7"}]),
        ("image,label\na,sea lion\nb,lion\nc,polar bear", [{"sea lion"}, {"lion"}, {"polar bear"}]),
        (
            "image,label\na,red oak\nb,red elm\nc,old oak\nd,old elm",
            [{"red oak"}, {"red elm"}, {"old oak"}, {"old elm"}],
        ),
        ("image;label\na;['sea lion', 'cat']\nb;['cat' 'dog']\nc;[]", [{"sea lion", "cat"}, {"cat", "dog"}, set()]),
        ('image,label\na,"[3, 1]"\nb,[2]', [{"3", "1"}, {"2"}]),
        ("image,label\na,0\nb,1\nc,-1", [{"0"}, {"1"}, None]),
        ("image,label\na,-1\nb,1", [{"-1"}, {"1"}]),
        ("image,hat,tie\na,1,-1\nb,-1,-1", [{"hat"}, set()]),
        ("image,hat,tie\na,1,\nb,,", [{"hat"}, set()]),
        ("image,hat,tie\na,1,0\nb,,", [{"hat"}, None]),
        ("image,A,X,Y\na,1,0,1\nb,0,1,0", [{"A", "Y"}, {"X"}]),
        ("image,wall,target,group\na,0,1,0\nb,0,0,1", [{"target"}, {"group"}]),
        ("image,animal\na.jpg,cat", [{"cat"}]),
        ("image,level\na,0\nb,0\nc,2", [{"0"}, {"0"}, {"2"}]),
        ("a.jpg,cat\nb.jpg,dog", [{"cat"}, {"dog"}]),
        ("image,class_id,class_title\na,0,cat\nb,1,dog", [{"cat"}, {"dog"}]),
        ("image,dx,dx_type,age\na,nv,histo,40.5\nb,mel,histo,50", [{"nv"}, {"mel"}]),
        ("image,cat,5 µm\na,1.00,0\nb,0.00,1", [{"cat"}, {"5 µm"}]),
        ("image,cat,remarks\na,1,\nb,0,", [{"cat"}, set()]),
    ],
)
def test_each_way_to_write_classes(tmp_path, content, labels):
    assert [row.labels for row in read_label_table(table(tmp_path, content)).rows] == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,labels\na,horse person\nb,person", "'horse person' may be one class or several.*label_separator"),
        ('image,label\na,"[0, 1, 0]"\nb,"[1, 0, 0]"', "rows of ones and zeros"),
        ("image,breed,home\na,pug,in\nb,pug,out\nc,lab,in\nd,lab,out", "could be in 'breed', 'home'.*label_column"),
        ("image,breed,indoor\na,pug,1\nb,pug,0\nc,lab,1\nd,lab,0", "'breed'.*each of 'indoor'.*class_columns"),
        ("image,cat,dog\na,1,0\nb,1,1\nc,0,1\nTotal,2,2", "line 5: '2' stands among the ones and zeros"),
        ("image,label,split\na,x,1\nb,x,1\nc,x,0", "the split '1' is unknown.*split_names"),
        ("", "no header row"),
        ("a.jpg,cat,1\nb.jpg,dog,0", "no header row"),
        ("image,price\na.jpg,2.5", "no `label` column"),
        ("image,label\na.jpg,cat,dog", "line 2: the cells do not line up"),
        ('image,label\na.jpg,"cat\nb.jpg,dog', "line 3: the cells do not line up"),
        ("image,label,split\na.jpg,cat,2", "line 2: the split '2' is unknown"),
        ("image,cat,dog\na,1,0\nb,l,1\nc,0,0", "line 3: 'l' stands among the ones and zeros of the class 'cat'"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, message):
    with pytest.raises(BystanderError, match=rf"labels\.csv.*{message}"):
        read_label_table(table(tmp_path, content))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "xlsx"])
def test_other_kinds_of_file_read_as_the_csv(tmp_path, suffix):
    frame, path = pd.read_csv(io.StringIO(CLEAN)), tmp_path / f"labels.{suffix}"
    if suffix == "jsonl":
        path.write_text("\n".join(json.dumps(row.dropna().to_dict()) for _, row in frame.iterrows()))
    elif suffix == "parquet":
        frame.to_parquet(path)
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["Labels"], "By": ["March"]}).to_excel(book, sheet_name="Notes", index=False)
            frame.to_excel(book, sheet_name="Labels", startrow=2)
    assert read_label_table(path).rows == ROWS


def test_a_workbook_with_a_sheet_for_each_split_is_not_half_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "labels.xlsx") as book:
        for split in ("train", "test"):
            pd.read_csv(io.StringIO(CLEAN)).to_excel(book, sheet_name=split)
    with pytest.raises(BystanderError, match="Several sheets"):
        read_label_table(tmp_path / "labels.xlsx")


FINDINGS = "Path,Sex,Edema,Lesion\na,F,1.0,\nb,M,-1.0,0.0\nc,F,,\nd,M,0.0,1.0"


@pytest.mark.parametrize(
    ("options", "unknown"),
    [
        ({}, [{"Lesion"}, {"Edema"}, {"Edema", "Lesion"}, set()]),
        ({"blank": "no"}, [set(), {"Edema"}, set(), set()]),
        ({"minus_one": "no"}, [{"Lesion"}, set(), {"Edema", "Lesion"}, set()]),
    ],
)
def test_an_unknown_class_does_not_cost_the_photo(tmp_path, options, unknown):
    rows = read_label_table(table(tmp_path, FINDINGS), options=TableOptions(**options)).rows
    assert [row.labels for row in rows] == [{"Edema"}, set(), set(), {"Lesion"}]
    assert [row.unknown for row in rows] == unknown


def test_every_guess_can_be_overridden(tmp_path):
    path = table(tmp_path, "image,scan,label,kind,split,fold,patient,site\nx,a.jpg,no,red oak,train,2,p,s")
    columns = {"image_column": "scan", "label_column": "Kind", "split_column": "fold", "group_column": "site"}
    options = TableOptions(**columns, split_names="2=test", label_separator="space")
    (row,) = read_label_table(path, options=options).rows
    assert (row.image, row.labels, row.split, row.group) == ("a.jpg", {"red", "oak"}, "test", "s")
    (row,) = read_label_table(path, options=TableOptions(split_column="", group_column="", class_columns="label")).rows
    assert (row.labels, row.split, row.group) == (set(), "", None)
    with pytest.raises(BystanderError, match="Did you mean 'kind'"):
        read_label_table(path, options=TableOptions(label_column="kinds"))


def test_what_is_not_stated_is_unknown(tmp_path):
    for name in "abcde":
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg")
    dataset = read_dataset(DataConfig(format="csv", path=table(tmp_path, CLEAN + "d.jpg,,test,1\nTotal,,,2\n")))
    known = presence(dataset.samples, "sticker")["sticker"]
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
