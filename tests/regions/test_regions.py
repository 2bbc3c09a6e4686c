"""A scan with no annotations: regions."""

import json
import shutil

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import bystander
import bystander_app
import plain_worlds
from bystander import BystanderError
from bystander.inference import patches
from bystander.models.downloads import downloading
from bystander.slices import embedding
from bystander.verdicts import Topic
from dashboard import Tab
from plain_worlds import blue_cast, figure, plain_audit, sticker, write_photos
from stand_ins import ColourDescriber
from worlds import change_settings, make_audit, pair

PLANTED = {sticker: (0.9, 0.1), figure: (0.4, 0.4)}


pytestmark = pytest.mark.usefixtures("stand_in_models")


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    folder = plain_audit(tmp_path_factory.mktemp("regions"), "by_sticker", PLANTED, {"train": 100, "test": 140})
    # Its model loses the sticker in the dark, which would be a finding too.
    bystander.open(folder).scan(looks=False)
    return folder


@pytest.fixture
def audit(scanned, tmp_path):
    return bystander.open(shutil.copytree(scanned, tmp_path / "audit"))


def offline(*_):
    with downloading("a model"):
        raise OSError("no network")


def findings(patterns):
    return list(patterns.query("significant")[["main", "spurious", "probe"]].itertuples(index=False, name=None))


def page(audit, name, monkeypatch):
    monkeypatch.setenv("BYSTANDER_SERVED", str(audit.path))
    app = AppTest.from_file(f"{bystander_app.__path__[0]}/main.py", default_timeout=60).run()
    return app.switch_page(f"views/{name}.py").run()


def test_a_sticker_is_found_named_and_exported_and_the_classes_are_protected(audit, tmp_path):
    assert findings(audit.patterns()) == [("kind0", "sticker", "transplant")]
    objects = audit.objects().set_index("name")
    assert objects["class_itself"][["kind0", "kind1", "sticker", "person"]].tolist() == [True, True, False, False]
    exported = json.loads(audit.export_masks(tmp_path / "masks.json").read_text())
    (category,) = (each["id"] for each in exported["categories"] if each["name"] == "sticker")
    boxes = [each["bbox"] for each in exported["annotations"] if each["category_id"] == category]
    assert (
        len(boxes)
        == pair(audit.patterns(), "kind0", "sticker", "transplant")[["both_images", "just_spurious_images"]].sum()
    )
    # It is 10 pixels each way, at the top. The stand-in blurs it by two patches.
    assert np.mean([y <= 1 and 10 <= width <= 32 and 10 <= height <= 22 for _, y, width, height in boxes]) > 0.9
    assert "of the other training photos" in audit.report().read_text()


@pytest.mark.parametrize("factory", ["by_subject", "by_seams_and_grey"])
def test_a_model_that_does_not_use_it_gives_no_finding(audit, factory):
    change_settings(audit.path, source=f"python:plain.py:{factory}")
    patterns = audit.scan()
    assert pair(patterns, "kind0", "sticker", "transplant").status == "tested" and not findings(patterns)


def test_a_cast_is_not_put_down_to_the_regions_that_carry_it(tmp_path):
    plants = {sticker: (0.9, 0.1), blue_cast: (0.85, 0.05)}
    patterns = bystander.open(plain_audit(tmp_path, "by_cast", plants)).scan()
    assert findings(patterns)[0] == ("kind0", "blue cast", "look")
    assert patterns.query("probe == 'transplant'")["significant"].value_counts().to_dict().keys() == {False}


def test_a_region_is_repaired_and_gated_and_travels_with_the_verdicts(audit, tmp_path):
    audit.label("kind0", "sticker", "spurious")
    assert audit.check()["result"] == "fail"
    audit.mitigate()
    weights, verdicts = audit.export(tmp_path / "repaired.safetensors"), audit.export_verdicts(tmp_path / "v.jsonl")
    bare = shutil.ignore_patterns("audit.sqlite*", "results", "cache", "jobs")
    elsewhere = bystander.open(shutil.copytree(audit.path, tmp_path / "elsewhere", ignore=bare))
    elsewhere.import_verdicts(verdicts)
    assert [each.check(own)["result"] for each in (audit, elsewhere) for own in (None, weights)] == ["fail", "pass"] * 2
    assert elsewhere.objects().equals(audit.objects())


def test_regions_stay_the_same_as_photos_come_and_new_things_are_added(tmp_path):
    def bench(pixels, at):
        pixels[at : at + 12, 52:] = (255, 0, 255)

    audit = bystander.open(plain_audit(tmp_path, "by_subject", {bench: (0.08, 0.08)}, {"train": 60}))
    audit.scan(looks=False)
    before = audit.regions.by_name()
    write_photos(audit.path, {bench: (0.6, 0.6)}, {"train": 40}, seed=1)
    audit.scan()
    after = audit.regions.by_name()
    assert {name: after[name] for name in before} == before and "bench" in set(after) - set(before)
    assert set(audit.objects()["searched"]) == {100}


def test_a_verdict_follows_its_region_through_renaming_and_merging(audit):
    audit.label("kind0", "sticker", "spurious", note="why", author="ann")
    shift = pair(audit.patterns(), "kind0", "sticker", "transplant")["shift"]
    audit.regions.rename("Sticker", "price tag")
    with pytest.raises(BystanderError, match="out of date"):
        audit.patterns()
    row = pair(audit.scan(), "kind0", "price tag", "transplant")
    assert (row.verdict, row["shift"]) == ("spurious", shift)
    assert [(each.topic.names, each.note) for (each,) in audit.review.standing().values()] == [
        (("kind0", "price tag"), "why")
    ]
    audit.label("kind0", "person", "valid")
    for taken, problem in (("person", "Make the two agree"), ("blur", "is taken")):
        with pytest.raises(BystanderError, match=problem):
            audit.regions.rename("price tag", taken)
    audit.label("kind0", "person", None)
    before = audit.objects()
    audit.regions.rename("person", "price tag")
    assert audit.objects()["masks"].sum() == before["masks"].sum() and len(audit.objects()) == len(before) - 1
    audit.regions.split("price tag")
    assert audit.objects().equals(before)


def test_a_scan_that_has_a_region_s_former_name_shows_and_takes_its_verdicts(audit, monkeypatch):
    monkeypatch.setenv("BYSTANDER_SERVED", str(audit.path))
    Tab("patterns").click("Spurious")
    audit.review.set_note(Topic.pair("kind1", "sticker"), "later", "first")
    audit.regions.rename("sticker", "price tag")
    assert "1 labelled spurious." in Tab().text and "1 of 1 significant pair judged" in Tab("patterns").text
    Tab("patterns").click("Valid")
    assert [(each.topic.names, each.verdict) for (each,) in audit.review.standing().values()] == [
        (("kind0", "price tag"), "valid")
    ]
    assert audit.review.note_of(Topic.pair("kind1", "price tag"), "first") == "later"


def test_renaming_the_region_of_a_class_takes_no_verdict_on_that_class_along(audit):
    audit.label("kind0", "kind1", "spurious")
    audit.regions.rename("kind1", "its outline")
    audit.label("kind0", "kind1", "valid")
    assert [topic.names for topic in audit.review.standing()] == [("kind0", "kind1")]


def test_a_merge_keeps_both_notes_and_a_split_gives_each_part_its_verdicts_back(audit):
    def said():
        return {each.topic.names: each.note for (each,) in audit.review.standing().values()}

    for names in (("kind0", "sticker"), ("kind0", "person"), ("kind1", "person")):
        audit.label(*names, "spurious", note=names[1])
    before = said()
    audit.regions.rename("person", "sticker")
    assert said() == {("kind0", "sticker"): "sticker; person", ("kind1", "sticker"): "person"}
    audit.regions.split("sticker")
    assert said() == before


@pytest.mark.parametrize(("do", "undo"), [("--reject", "--restore"), ("--protect", "--unprotect")])
def test_a_region_that_is_set_aside_is_not_tested_until_it_is_taken_back(audit, cli, do, undo):
    for option, expected in ((do, 0), (undo, 1)):
        assert cli("objects", audit.path, option, "sticker")[0] == 0
        assert len(findings(audit.scan())) == expected


def test_without_the_region_model_looks_still_run_and_it_says_so(tmp_path, monkeypatch, cli):
    folder = plain_audit(tmp_path, "by_cast", {blue_cast: (0.9, 0.1), figure: (0.4, 0.4)})
    with monkeypatch.context() as patch:
        patch.setattr(patches, "PatchModel", offline)
        code, out, _ = cli("scan", folder)
    assert code == 0 and "blue cast" in out and "Regions were skipped" in out and "no network" in out
    assert "Regions were skipped" not in cli("scan", folder)[1] and len(bystander.open(folder).objects())


def test_regions_are_off_for_annotated_data_and_change_nothing_else_there(tmp_path):
    audit = bystander.open(make_audit(tmp_path))
    before = pair(audit.scan())
    assert audit.objects().empty
    assert pair(audit.scan(regions=True, looks=True)).equals(before) and len(audit.objects())
    assert audit.config.scan.regions and audit.config.scan.looks


@pytest.mark.parametrize(
    ("words", "spurious", "probe"),
    [
        ("a man", "person", "transplant"),
        ("Stickers", "sticker", "transplant"),
        ("in dim light", "darkness", "look"),
        ("a net", "net", "hide"),
    ],
)
def test_a_suspected_cause_ends_on_its_pair(audit, words, spurious, probe):
    if spurious == "net":
        # The stand-in detector knows the sticker's colour by this word, which is also one for scenery.
        audit.find("net", limit=80)
    change_settings(audit.path, "scan", looks=probe == "look")
    rows = audit.test_cause("kind0", words)
    row = pair(rows, "kind0", spurious, probe)
    assert (row.status, row.significant) == ("tested", spurious in ("sticker", "net"))
    assert pair(audit.scan(), "kind0", spurious, probe).status == "tested"


def test_scenery_goes_to_a_region_and_a_thing_to_the_detector(audit, monkeypatch):
    monkeypatch.setattr(ColourDescriber, "WORDS", ("kind0", "on a pier", "kind1", "sticker", "bench", "wall"))
    assert set(audit.test_cause("kind0", "on a pier")["spurious"]) == {"person"}
    assert set(audit.test_cause("kind0", "a racket")["spurious"]) == {"racket"}
    searched = audit.objects().set_index("name").at["racket", "searched"]
    audit.test_cause("kind1", "a racket")
    assert (searched, audit.objects().set_index("name").at["racket", "searched"]) == (120, 240)


def test_masks_made_under_a_regions_name_add_to_it(audit):
    audit.find("person", limit=20)
    assert set(audit.test_cause("kind0", "person")["probe"]) >= {"hide", "transplant"}


def test_the_objects_page_opens_on_the_regions(audit, monkeypatch):
    app = page(audit, "objects", monkeypatch)
    app.text_input(key="rename:sticker").set_value("*tag*").run()
    app.button(key="reject:person").click().run()
    assert not app.exception and {"*tag*", "person"} & set(audit.regions.by_name()) == {"*tag*"}
    app.button(key="restore:person").click().run()
    assert "person" in audit.regions.by_name()


def test_run_does_it_all_in_one_command_and_can_be_run_again(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(embedding, "Clip", offline)
    write_photos(tmp_path, PLANTED, {"train": 60, "test": 40})
    words = "run", tmp_path / "audit", "--data", tmp_path / "data", "--no-serve", "--classes", "kind0,kind1"
    words += "--model", f"python:{plain_worlds.__file__}:by_sticker", "--size", 64, "--trained-on", "train"
    code, out, _ = cli(*words, "--scaling", "0..1")
    assert code == 0 and "sticker" in out and "Slicing was skipped" in out
    change_settings(tmp_path / "audit", "scan", looks=False)
    first = json.loads(cli(*words, "--scaling", "0..1", "--json")[1])["patterns"][0]
    assert (first["spurious"], first["significant"]) == ("sticker", True)
    assert cli(*words, "--scaling", "imagenet")[0] == 2


def test_the_regions_of_a_running_scan_do_not_outdate_its_first_findings(tmp_path):
    audit, changes = bystander.open(plain_audit(tmp_path, "by_sticker", PLANTED, {"train": 60, "test": 40})), []

    def watch(*_):
        if audit.pages.masks_stamp() and (early := audit.pages.scan()) and not early.summary.made:
            changes.append(early.changes())

    audit.scan(progress=watch)
    assert changes and not any(changes)


def test_a_region_is_one_link_from_being_renamed(audit, monkeypatch):
    links = page(audit, "patterns", monkeypatch).get("page_link")
    assert [each.proto.page for each in links if "rename" in each.proto.label] == ["objects"]
