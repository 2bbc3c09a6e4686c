"""Which photos to add, the search of a pool, and likely wrong labels."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bystander
from bystander import BystanderError
from bystander.inference import patches
from bystander.loading import unlabelled
from bystander_app import SERVED_VARIABLE
from dashboard import Tab
from plain_worlds import checkpoint, has_sticker, sticker, table_audit, write_photos


class CoarsePatches:
    """In place of DINOv2. It sees the subject's colour, and enough noise to tell any two photos apart."""

    seen = 0

    def __init__(self, device, half):
        pass

    def features(self, frames):
        CoarsePatches.seen += len(frames)
        noise = [np.diff(frame[180:, ::7, 0].astype(float)).ravel()[::9][:80] / 60 for frame in frames]
        rows = [np.r_[frame[112, 112, :2] / 255, own] for frame, own in zip(frames, noise, strict=True)]
        return np.repeat(np.array(rows, np.float32)[:, None], 256, axis=1)


@pytest.fixture(autouse=True)
def coarse_patches(monkeypatch):
    monkeypatch.setattr(patches, "PatchModel", CoarsePatches)


def labelled(folder, factory="by_sticker", counts=None):
    audit = bystander.open(table_audit(folder, factory, counts or {"train": 200, "test": 60}, share=0.9))
    audit.label("kind0", "source", "spurious")
    return audit


def pool_of(folder, count):
    write_photos(folder, {sticker: (0.9, 0.1)}, {"week": count}, seed=1)
    return folder / "data"


def is_unusual(path):
    return ("kind0" in str(path)) != has_sticker(path)


def test_following_the_advice_takes_the_gate_from_inconclusive_to_a_verdict(tmp_path, cli):
    table_audit(tmp_path, "hazy_by_sticker", {"train": 100, "test": 1500}, share=0.5)
    table = pd.read_csv(tmp_path / "labels.csv")
    usual = (table["label"] == "kind0") == (table["source"] == "a")
    place = table.groupby(["split", "label", usual]).cumcount()
    kept = place < np.where(usual, 30, 3)
    table[kept].to_csv(tmp_path / "labels.csv", index=False)
    audit, twin = bystander.open(tmp_path), checkpoint(tmp_path / "twin.pt")
    audit.label("kind0", "source", "spurious")
    code, out, _ = cli("check", tmp_path, "--weights", twin)
    assert code == 3 and "bystander collect" in out

    needs = audit.collect()["needs"]
    assert [(each["label"], each["has_cause"], each["train"], each["val"]) for each in needs] == [
        ("kind0", True, 3, 3),
        ("kind1", False, 3, 3),
    ]
    assert {each["cause"] for each in needs} == {"source=b"}
    for need in needs:
        wanted = np.where(usual, 30 + need["add_usual_to_val"], need["val"] + need["add_to_val"])
        kept |= (table["split"] == "test") & (table["label"] == need["label"]) & (place < wanted)
    table[kept].to_csv(tmp_path / "labels.csv", index=False)
    assert [audit.check(twin)["result"], audit.check()["result"]] == ["pass", "fail"]


def test_a_pool_s_unusual_photos_come_first_once_each(tmp_path, cli):
    audit, pool = labelled(tmp_path / "audit"), pool_of(tmp_path / "pool", 150)
    unusual = [each for each in sorted(pool.rglob("*.png")) if is_unusual(each)]
    Image.open(unusual[0]).save(unusual[0].with_name("again.bmp"))
    (pool / "notes.txt").write_text("no photo")
    (pool / "cut.png").write_bytes(unusual[0].read_bytes()[:200])
    code, out, _ = cli("collect", audit.path, "--pool", pool, "--out", tmp_path / "found.csv")
    assert code == 0 and "The pool has 151 photos. Skipped as no photo: 2 files. Near-duplicates left out: 1." in out
    assert "have source=b" in out and "says kind0 for 0% of those, and for 100% of the rest" in out
    first = pd.read_csv(tmp_path / "found.csv").head(len(unusual))
    assert all(map(is_unusual, first["path"]))
    assert all(label in path for path, label in zip(first["path"], first["label"], strict=True))

    code, out, _ = cli("predict", audit.path, "--pool", pool, "--json")
    rows = json.loads(out)
    assert len(rows) == 151 and all((row["kind0"] > 0.5) == has_sticker(row["path"]) for row in rows)


def test_a_stopped_search_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "CHUNK", 20)
    audit, pool = labelled(tmp_path / "audit"), pool_of(tmp_path / "pool", 100)

    def stop_halfway(stage, done, total):
        if stage == "Searching the pool" and done >= 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        audit.collect(pool, progress=stop_halfway)
    CoarsePatches.seen = 0
    assert audit.collect(pool)["pool"]["photos"] == 100 and CoarsePatches.seen == 40


def test_a_pool_needs_a_verdict_and_photos(tmp_path):
    audit = labelled(tmp_path / "audit")
    (tmp_path / "empty").mkdir()
    for name, message in (("missing", "is no folder"), ("empty", "no folder with photos")):
        with pytest.raises(BystanderError, match=message):
            audit.collect(tmp_path / name)
    audit.label("kind0", "source", "valid")
    assert audit.collect()["needs"] == []
    with pytest.raises(BystanderError, match="Nothing is labelled spurious"):
        audit.collect(pool_of(tmp_path / "pool", 4))


def test_flipped_labels_are_listed_and_unusual_photos_with_the_right_label_are_not(tmp_path):
    audit = labelled(tmp_path)
    table = pd.read_csv(tmp_path / "labels.csv")
    flipped = table.sample(10, random_state=0).index
    table.loc[flipped, "label"] = table.loc[flipped, "label"].map({"kind0": "kind1", "kind1": "kind0"})
    table.to_csv(tmp_path / "labels.csv", index=False)
    listed = [each["path"] for each in audit.collect()["wrong_labels"]]
    assert set(listed[:10]) == {str(tmp_path / each) for each in table.loc[flipped, "image"]}


def test_the_page_shows_the_needs_the_pool_and_the_photos_of_a_confusion(tmp_path, monkeypatch):
    audit = labelled(tmp_path / "audit")
    monkeypatch.setenv(SERVED_VARIABLE, str(audit.path))
    assert "This says which, and how many" in Tab("collect").text
    audit.collect(pool_of(tmp_path / "pool", 40))
    tab = Tab("collect")
    assert "unusual photos to train" in tab.text and "Probably kind" in tab.text
    assert tab.field("Show the photos of").value in (("kind0", "kind1"), ("kind1", "kind0"))
    audit.label("kind0", "source", "valid")
    assert "The verdicts have changed" in Tab("collect").text
