"""The gate never passes what it has not looked at, and a pass is never shown for anything else."""

import json
import shutil

import pytest
from PIL import Image

import bystander
from bystander.inference import patches
from bystander.models.downloads import downloading
from bystander_app.server.launch import ROOTS_VARIABLE, SERVED_VARIABLE
from dashboard import Tab
from plain_worlds import blue_cast, checkpoint, figure, plain_audit, sticker
from worlds import change_settings

pytestmark = pytest.mark.usefixtures("stand_in_models")
PLANTED, COUNTS = {sticker: (0.9, 0.1)}, {"train": 100, "test": 120}


def offline(*_):
    with downloading("a model"):
        raise OSError("no network")


@pytest.fixture(scope="module")
def passed_folder(tmp_path_factory, stand_in_models):
    folder = plain_audit(tmp_path_factory.mktemp("passed"), "by_subject", PLANTED, COUNTS)
    audit = bystander.open(folder)
    audit.scan(looks=False)
    audit.label("kind0", "sticker", "valid")
    assert audit.check()["result"] == "pass"
    return folder


@pytest.fixture
def passed(passed_folder, tmp_path, monkeypatch):
    monkeypatch.setenv(SERVED_VARIABLE, str(tmp_path / "audit"))
    monkeypatch.setenv(ROOTS_VARIABLE, json.dumps([str(tmp_path)]))
    return bystander.open(shutil.copytree(passed_folder, tmp_path / "audit"))


def test_class_folders_that_were_never_scanned(tmp_path, cli):
    code, out, _ = cli("check", plain_audit(tmp_path, "by_subject", PLANTED, COUNTS))
    assert code == 3 and "never been searched for regions" in out


@pytest.mark.parametrize("verdict", ["valid", "spurious"])
def test_a_fresh_folder_that_cannot_load_the_region_model(passed, tmp_path, monkeypatch, cli, verdict):
    passed.label("kind0", "sticker", verdict)
    bare = shutil.ignore_patterns("audit.sqlite*", "results", "cache", "jobs")
    elsewhere = shutil.copytree(passed.path, tmp_path / "ci", ignore=bare)
    monkeypatch.setattr(patches, "PatchModel", offline)
    code, out, _ = cli("check", elsewhere, "--verdicts", passed.export_verdicts(tmp_path / "verdicts.jsonl"))
    assert code == 3 and "no network" in out


@pytest.mark.parametrize("is_offline", [False, True])
def test_looks_are_tried_though_there_are_no_regions(tmp_path, monkeypatch, is_offline):
    audit = bystander.open(plain_audit(tmp_path, "by_cast", {blue_cast: (1, 0), figure: (0.4, 0.4)}, COUNTS))
    monkeypatch.setattr(patches, "PatchModel", offline)
    audit.scan(regions=None if is_offline else False)
    assert [(each["spurious"], each["result"]) for each in audit.check()["patterns"]] == [("blue cast", "fail")]


@pytest.mark.parametrize("has_verdicts", [True, False])
@pytest.mark.parametrize("fate", ["deleted", "pointers", "cut"])
def test_test_photos_that_are_gone(passed, fate, has_verdicts):
    if not has_verdicts:
        change_settings(passed.path, "scan", regions=False)
        for path in passed.path.glob("audit.sqlite*"):
            path.unlink()
        shutil.rmtree(passed.path / "results")
    photos = sorted(passed.path.glob("data/test/*/*" if fate == "cut" else "data/test/kind1/*"))
    for path in photos[1:-1] if fate == "cut" else photos:
        path.write_text("version https://git-lfs.github.com/spec/v1\n") if fate == "pointers" else path.unlink()
    judgement = bystander.open(passed.path).check()
    doubted = {each["name"] for each in judgement["whole_model"] if each["result"] == "inconclusive"}
    assert judgement["result"] == "inconclusive" and ("Photos" if fate == "cut" else "kind1") in doubted


def test_a_top_finding_with_no_verdict_never_passes(passed):
    change_settings(passed.path, source="python:plain.py:by_sticker")
    passed.label("kind0", "sticker", None)
    passed.scan()
    (held,) = passed.check()["patterns"]
    assert (held["spurious"], held["verdict"], held["result"]) == ("sticker", None, "fail")
    passed.label_finding(passed.findings().iloc[0]["id"], "valid")
    assert passed.check()["result"] == "pass"


def add_photo(audit, name):
    (path := audit.path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 64)).save(path)


CHANGES = {
    "withdrawn": lambda audit: audit.label("kind0", "sticker", None),
    "tightened": lambda audit: change_settings(audit.path, "check", recall_drop=0.01),
    "suffix": lambda audit: add_photo(audit, "test/kind0/new.jpg"),
    "subfolder": lambda audit: add_photo(audit, "test/kind0/more/new.png"),
    "class": lambda audit: add_photo(audit, "test/kind2/new.png"),
    "split": lambda audit: add_photo(audit, "val/kind0/new.png"),
    "moved": lambda audit: (audit.path / "data" / "test").rename(audit.path / "data" / "val"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_pass_goes_out_of_date(passed, change):
    assert passed.checks()[["result", "out_of_date"]].values.tolist() == [["pass", False]]
    CHANGES[change](passed)
    assert passed.checks()["out_of_date"].tolist() == [True]


def test_results_are_kept_by_the_weights_hash_and_shown_only_for_those_weights(passed, tmp_path, cli):
    good, bad, cut = (tmp_path / run / "best.pt" for run in ("good", "bad", "cut"))
    for path, subject in ((good, 2), (bad, -1), (cut, 1)):
        path.parent.mkdir()
        checkpoint(path, subject=subject)
    cut.write_bytes(cut.read_bytes()[:200])
    for path in (good, bad, good):
        passed.check(path)
    listed = json.loads(cli("checks", passed.path, "--json")[1])
    assert [(each["name"], each["result"]) for each in listed] == [
        ("best.pt", "pass"),
        ("best.pt", "fail"),
        ("The audited model", "pass"),
    ]
    tab = Tab("release")
    for path, words in ((bad, "fails the gate"), (good, "passes the gate"), (cut, "Not checked yet")):
        text = tab.set("Hold these weights to your verdicts", str(path)).text
        assert words in text and ("passes the gate" in text) == (path == good)
