"""One cause gives one finding, with its cost in accuracy."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bystander
from bystander import BystanderError
from bystander.causes.cause import Cause
from bystander.findings.sources import SOURCES
from bystander.inference.patches import Patches
from bystander.presentation import finding_wording
from bystander.regions import naming
from bystander.slices import pooling
from bystander.slices.partitions import Partition, Value
from bystander_app.server.launch import SERVED_VARIABLE
from dashboard import Tab
from plain_worlds import (
    blue_cast,
    checkpoint,
    has_sticker,
    plain_audit,
    sticker,
    sticker_and_figure,
    stripes,
    table_audit,
    write_photos,
)
from stand_ins import ColourDescriber, write_tiny_clip
from worlds import change_settings, correlated, make_audit, pair

pytestmark = pytest.mark.usefixtures("stand_in_models")
BIASED, COUNTS = (0.93, 0.07), {"train": 160, "test": 160}


def major(audit):
    return audit.findings().query("major")


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    """A figure comes with every sticker, and the model reads the sticker alone."""
    folder = plain_audit(tmp_path_factory.mktemp("findings"), "by_sticker", {sticker_and_figure: BIASED}, COUNTS)
    bystander.open(folder).scan(looks=False)
    return folder


@pytest.fixture
def audit(scanned, tmp_path):
    return bystander.open(shutil.copytree(scanned, tmp_path / "audit"))


def test_one_cause_is_one_finding_with_its_cost_and_its_photos(audit, cli):
    (row,) = (each for each in json.loads(cli("findings", audit.path, "--json")[1]) if each["major"])
    assert (row["name"], row["classes"], row["also"], row["verdict"]) == ("sticker", ["kind0"], ["person"], None)
    assert (row["accuracy_usual"], row["accuracy_unusual"], row["accuracy_unusual_low"]) == (1, 0, 0)
    assert 0 < row["accuracy_unusual_high"] < 0.5
    assert set(row["photos"]) == {str(path) for path in audit.path.glob("data/*/*/*") if has_sticker(path)}


def test_the_command_the_overview_and_the_report_open_with_the_same_sentence(audit, cli, monkeypatch):
    monkeypatch.setenv(SERVED_VARIABLE, str(audit.path))
    opening = cli("findings", audit.path)[1].splitlines()[0]
    assert "unseen photos, but would be right on about 0% where sticker does not go with kind0" in opening
    assert opening in Tab().text and opening in audit.report().read_text()


def test_among_many_classes_one_class_s_cost_is_not_given_as_the_model_s(audit):
    listed = audit.results.current_findings()
    accuracy, first = listed.source.summary.accuracy, listed.major[0]
    many = accuracy.model_copy(update={"classes": accuracy.classes * 2})
    one_side = first.model_copy(update={"cost": first.cost.model_copy(update={"sides": (first.cost.gap, None)})})
    assert "its accuracy for kind0 would fall from 100% to about 0%" in finding_wording.opening(many, one_side)


def test_the_page_shows_real_and_edited_photos_and_takes_the_verdict(audit, monkeypatch):
    monkeypatch.setenv(SERVED_VARIABLE, str(audit.path))
    tab = Tab("findings")
    assert tab.heading == "Takes sticker as a sign of kind0"
    assert all(words in tab.text for words in ("kind0, without it", "kind1, with it", "sticker moved in"))
    assert major(audit)["verdict"].tolist() == [None]
    tab.click("Spurious")
    assert major(audit)["verdict"].tolist() == ["spurious"]
    tab.click("Undo")
    assert major(audit)["verdict"].tolist() == [None]


def test_one_verdict_stands_for_its_pairs_and_overrides_earlier_ones(audit, cli):
    audit.label("kind0", "person", "valid", author="other")
    finding = major(audit).iloc[0]["id"]
    assert cli("label", audit.path, "--finding", finding, "spurious")[0] == 0
    assert set(audit.patterns().query("spurious in ('sticker', 'person')")["verdict"]) == {"spurious"}
    audit.label_finding(finding, None)
    assert audit.review.standing().keys() == {bystander.verdicts.Topic.pair("kind0", "person")}
    with pytest.raises(BystanderError, match="no finding 'nothing'"):
        audit.label_finding("nothing", "valid")


def test_its_id_and_verdict_survive_a_rescan_new_photos_and_a_rename(audit):
    audit.label_finding(finding := major(audit).iloc[0]["id"], "spurious")
    write_photos(audit.path, {sticker_and_figure: BIASED}, {"train": 60, "test": 20}, seed=1)
    audit.regions.rename("sticker", "price tag")
    audit.regions.rename("person", "figure")
    assert set(audit.scan().query("spurious in ('price tag', 'figure')")["verdict"]) == {"spurious"}
    assert major(audit)[["id", "name", "verdict"]].values.tolist() == [[finding, "price tag", "spurious"]]


def test_a_model_that_leans_on_nothing_has_no_major_finding(audit):
    change_settings(audit.path, source="python:plain.py:by_subject")
    audit.scan()
    assert major(audit).empty


def test_two_causes_are_two_findings(tmp_path):
    plants = {sticker: (0.7, 0.3), blue_cast: (0.7, 0.3)}
    audit = bystander.open(plain_audit(tmp_path, "by_sticker_and_cast", plants, {"train": 160, "test": 300}))
    audit.scan()
    assert sorted(major(audit)["name"]) == ["blue cast", "sticker"]


@pytest.mark.parametrize(("word", "name"), [("hat", "hat"), ("toy", "toy (may be the class itself)")])
def test_a_central_thing_is_not_hidden_as_the_class_itself(tmp_path, monkeypatch, word, name):
    # The stand-in for DINOv2 cannot part two things in the middle, so everything counts as central.
    monkeypatch.setattr(naming, "CENTRAL", 0)
    monkeypatch.setattr(naming, "AROUND", 0)
    monkeypatch.setattr(ColourDescriber, "WORDS", ("kind0", "person", "kind1", word, "bench", "wall"))
    audit = bystander.open(plain_audit(tmp_path, "by_sticker", {sticker: BIASED}, COUNTS))
    audit.scan()
    (row,) = major(audit).itertuples()
    assert (row.name, row.accuracy_unusual) == (name, 0)
    audit.label_finding(row.id, "spurious")
    assert audit.check()["result"] == "fail"


def test_a_cause_that_no_list_names_is_one_finding_and_travels_with_its_verdict(tmp_path, monkeypatch):
    def means(_, photos):
        rows = (np.asarray(Image.open(photo.sample.path), dtype=np.float32) for photo in photos)
        return np.array([[(each[1::2] - each[::2]).mean(), *each[0, :3, 0] / 30] for each in rows])

    monkeypatch.setattr(Patches, "means", means)
    audit = bystander.open(plain_audit(tmp_path / "audit", "by_stripes", {stripes: (0.93, 0.07)}, COUNTS))
    change_settings(
        audit.path,
        source="python:plain.py:Reader",
        weights=str(checkpoint(tmp_path / "own.pt", subject=0.4, stripes=3)),
    )
    audit.scan(looks=False, force=True)
    (row,) = major(audit).itertuples()
    assert row.name.startswith("unnamed pattern") and row.accuracy_unusual < 0.6
    audit.label_finding(row.id, "spurious")
    bare = shutil.ignore_patterns("audit.sqlite*", "results", "cache", "jobs")
    elsewhere = bystander.open(shutil.copytree(audit.path, tmp_path / "elsewhere", ignore=bare))
    elsewhere.import_verdicts(audit.export_verdicts(tmp_path / "verdicts.jsonl"))
    (held,) = elsewhere.check()["patterns"]
    assert (held["result"], held["cost"]["unusual"]["value"]) == ("fail", pytest.approx(row.accuracy_unusual))


def test_a_column_that_predicts_the_class_is_named_in_the_preflight_and_measured_on_few_photos(tmp_path):
    audit = bystander.open(table_audit(tmp_path, "by_sticker", COUNTS))
    assert any("The column source predicts the class in train" in each for each in audit.preflight().sentences())
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"))
    (row,) = major(audit).itertuples()
    assert (row.kind, row.accuracy_unusual) == ("column", 0) and row.unusual_photos < 12
    audit.label("kind0", "source", "valid")
    assert major(audit)["verdict"].tolist() == ["valid"]


def test_a_facet_is_pooled_over_the_classes_judged_and_gated(tmp_path, monkeypatch):
    audit = bystander.open(table_audit(tmp_path, "by_sticker", COUNTS, share=0.9))
    table = pd.read_csv(tmp_path / "labels.csv")
    table.drop(columns="source").to_csv(tmp_path / "labels.csv", index=False)
    is_drawn = np.array([has_sticker(path) for path in audit.photos()["path"]])
    style = Partition("facet", [Value(None), Value("as a cartoon")], is_drawn.astype(int), np.zeros(len(is_drawn)))
    monkeypatch.setattr(pooling, "facet_partitions", lambda *_: [style])
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"))
    (row,) = major(audit).itertuples()
    assert (row.name, row.kind, row.classes) == ("as a cartoon", "facet", ["kind0"])
    audit.label_finding(row.id, "spurious")
    (held,) = audit.check()["patterns"]
    assert held["result"] == "fail", held


def test_a_column_that_is_added_after_the_scan_can_be_labelled(tmp_path):
    audit = bystander.open(table_audit(tmp_path, "by_sticker", {"train": 60, "test": 40}))
    audit.scan(looks=True)
    table = pd.read_csv(tmp_path / "labels.csv")
    table.assign(site=table.index % 2).to_csv(tmp_path / "labels.csv", index=False)
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"))
    audit.label("kind0", "site", "spurious")
    assert audit.verdicts()["spurious"].tolist() == ["site"]


def test_one_model_cause_and_set_of_photos_give_one_figure_everywhere(tmp_path):
    audit = bystander.open(make_audit(tmp_path, "shortcut", correlated, {"train": 200, "val": 100, "test": 200}))
    audit.scan()
    (row,) = (each for each in audit.findings().itertuples() if (each.name, each.classes) == ("person", ["racket"]))
    audit.label_finding(row.id, "spurious")
    audit.mitigate(budget=0.3)
    audit.compare()
    gated = audit.jobs.run("check", lambda *_: None).of_pattern("racket", "person")
    mitigated, compared = (
        each.summary.check.of_pattern("racket", "person") for each in (audit.repairs()[0], audit.comparisons()[0])
    )
    assert gated.cost == mitigated.audited_cost == compared.audited_cost and mitigated.cost == compared.cost
    assert (gated.cost.usual.value, gated.cost.unusual.value) == (row.accuracy_usual, row.accuracy_unusual)
    assert gated.measured == mitigated.audited == compared.audited


def test_an_edit_gives_one_figure_in_the_scan_the_gate_and_compare(tmp_path):
    audit = bystander.open(make_audit(tmp_path, "shortcut", correlated, {"test": 200}))
    row = pair(audit.scan())
    audit.label("racket", "person", "spurious")
    grey = audit.jobs.run("check", lambda *_: None).of_pattern("racket", "person").measured[0]
    compared = pair(audit.compare(audit.path))
    assert (grey.shift.value, grey.flip_rate) == pytest.approx((row["shift"], row.flip_rate))
    assert (compared["shift"], compared.other_shift) == pytest.approx((row["shift"],) * 2, abs=0.01)


def test_a_kind_of_cause_from_outside_is_listed_judged_gated_and_repaired(tmp_path, monkeypatch):
    def night_shift(search):
        present = np.array([has_sticker(photo.sample.path) for photo in search.model.data.photos])
        return [Cause("night shift", "rota", present, ~present)]

    monkeypatch.setitem(SOURCES, "rota", night_shift)
    audit = bystander.open(plain_audit(tmp_path, "by_sticker", {sticker: (0.8, 0.2)}, {"train": 200, "test": 500}))
    change_settings(tmp_path, "scan", regions=False, looks=False)
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"))
    (row,) = major(audit).itertuples()
    assert (row.name, row.kind) == ("night shift", "rota") and audit.check()["result"] == "fail"
    audit.label_finding(row.id, "spurious")
    assert [(each["verdict"], each["result"]) for each in audit.check()["patterns"]] == [("spurious", "fail")]
    audit.mitigate()
    assert audit.check(audit.export(tmp_path / "repaired.safetensors"))["result"] == "pass"


@pytest.mark.parametrize("name", ["stored_audit", "stored_audit_2"])
def test_the_verdicts_of_an_older_audit_decide_its_findings(tmp_path, name):
    stored = bystander.open(shutil.copytree(Path(__file__).parents[1] / "store" / name, tmp_path / name))
    found = {(row.classes[0], row.name): row for row in stored.findings().itertuples()}
    assert (found["racket", "person"].verdict, found["racket", "person"].major) == ("spurious", True)
    assert found["ball", "person"].verdict == "valid"
    stored.label_finding(found["racket", "person"].id, "valid")
    assert pair(stored.patterns()).verdict == "valid"
