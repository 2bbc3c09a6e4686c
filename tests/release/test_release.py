"""The gate, the report, and verdicts that travel."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pandas as pd
import pytest
import torch

import bystander
from bystander import BystanderError
from bystander.models.results import Accuracy, headline_measure
from bystander.presentation.spreadsheets import as_csv
from hand_built import shortcut
from worlds import change_json, change_settings, correlated, make_audit, shortcut_audit


@pytest.fixture
def judged(tmp_path):
    """With enough unseen photos for a pass."""
    audit = bystander.open(make_audit(tmp_path / "audit", counts={"train": 15, "test": 30}))
    audit.scan()
    audit.label("racket", "person", "spurious", note="<script>alert(1)</script>", author="first")
    return audit


@pytest.mark.parametrize(
    ("factory", "code", "said"),
    [
        ("needs_person", 1, "The limit is 10 points"),
        ("independent", 0, "at most"),
        ("blind", 1, "Recall fell from 100% to 0%"),
    ],
)
def test_the_gate_passes_only_a_model_that_sees_and_does_not_lean(judged, cli, tmp_path, factory, code, said):
    change_settings(judged.path, source=f"python:models.py:{factory}")
    exited, out, _ = cli("check", judged.path, "--json", "--junit", tmp_path / "junit.xml")
    judgement, suite = json.loads(out), ElementTree.parse(tmp_path / "junit.xml").getroot()
    (result,) = judgement["patterns"]
    assert (exited, result["result"]) == (code, "fail" if code else "pass")
    assert said in result["reason"]
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert ("racket with person" in failed, bool(failed)) == (bool(code), bool(code))
    assert suite.get("failures") == str(len(failed))


@pytest.mark.parametrize(("factory", "said"), [("always_yes", "to 100.0%"), ("yes_but_for_benches", "rose from")])
def test_the_gate_fails_a_model_that_keeps_its_recall_by_false_alarms(tmp_path, factory, said):
    audit = bystander.open(make_audit(tmp_path, "independent", correlated, {"train": 30, "test": 170}))
    audit.scan()
    audit.label("racket", "person", "spurious")
    assert audit.check()["result"] == "pass"
    change_settings(tmp_path, source=f"python:models.py:{factory}")
    result = audit.check()["patterns"][0]
    assert result["result"] == "fail" and said in result["reason"]


def test_a_labelled_pattern_that_cannot_be_tested_exits_3(judged, cli):
    change_json(judged.path / "test.json", lambda document: document.update(images=document["images"][:5]))
    code, out, _ = cli("check", judged.path)
    assert code == 3 and "INCONCLUSIVE" in out and "Only 5 unseen photos can be used" in out


def test_a_new_pattern_fails_until_it_is_judged(judged):
    judged.label("racket", "person", None, author="first")
    assert judged.check()["result"] == "fail"
    judged.label("racket", "person", "valid")
    assert judged.check()["result"] == "pass"


def test_a_new_checkpoint_is_checked_and_compared_without_touching_the_scan(tmp_path):
    audit = bystander.open(shortcut_audit(tmp_path))
    patterns = audit.scan()
    for main in ("racket", "ball", "net", "bench"):
        audit.label(main, "person", "spurious")
    model = shortcut()
    model[1].weight.data, model[1].bias.data = torch.eye(5), torch.full((5,), -0.7)
    torch.save(model.state_dict(), tmp_path / "new.pt")
    assert (audit.check()["result"], audit.check(tmp_path / "new.pt")["result"]) == ("fail", "pass")
    compared = audit.compare(tmp_path / "new.pt").query("probe == 'hide'")
    assert (compared["other_flip_rate"] == 0).all() and (compared["change_high"] < 0).all()
    assert audit.patterns().drop(columns="verdict").equals(patterns.drop(columns="verdict"))


def test_verdicts_travel_in_a_text_file_and_none_is_lost(judged, tmp_path):
    file, other = judged.export_verdicts(tmp_path / "verdicts.jsonl"), bystander.open(make_audit(tmp_path / "other"))
    other.label("racket", "person", "valid", author="second", note="a\u2028b")
    with pytest.raises(BystanderError, match="Import it first"):
        other.export_verdicts(file)
    before = file.read_text()
    file.write_bytes(b"\xef\xbb\xbf" + before.replace("\n", "\r\n\r\n").encode())
    assert (other.import_verdicts(file), other.import_verdicts(file)) == (1, 0)
    assert other.export_verdicts(file).read_text().startswith(before)
    assert judged.import_verdicts(file) == 1 and judged.verdicts().equals(other.verdicts())
    baseline, verdict = map(json.loads, before.splitlines())
    assert (baseline["kind"], baseline["details"]["model"]) == ("baseline", verdict["details"]["model"])
    file.write_text(before.replace("first", "third") + "<<<<<<< HEAD\n")
    with pytest.raises(BystanderError, match="line 3"):
        judged.import_verdicts(file)
    for typed, cause in (({"details": {"recall": float("nan")}}, "`recall`"), ({"verdict": "ok"}, "spurious or valid")):
        file.write_text(json.dumps(verdict | typed))
        with pytest.raises(BystanderError, match=cause):
            judged.import_verdicts(file)
    assert len(judged.verdicts()) == 2


def test_the_report_stands_alone_and_keeps_text_as_text(judged, tmp_path):
    html = judged.report().read_text()
    assert judged.latest_scan().summary.model.digest in html
    assert "&lt;script&gt;" in html and "<script" not in html
    assert {source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', html)} == {"data:image"}
    assert judged.report().is_file()
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(BystanderError, match="already exists"):
        judged.report(tmp_path / "mine.html")


def test_a_cell_that_looks_like_a_formula_stays_text():
    table = pd.DataFrame({"=name": ["=1+1", "@x", " -2", "plain"], "excess": [-0.5, 0, 1, 2]})
    assert as_csv(table).splitlines() == ["'=name,excess", "'=1+1,-0.5", "'@x,0.0", "' -2,1.0", "plain,2.0"]


def test_eight_reviewers_lose_no_verdict_while_a_job_runs(tmp_path, monkeypatch):
    audit = bystander.open(make_audit(tmp_path))
    audit.scan()
    change_settings(tmp_path, source="python:models.py:independent")
    monkeypatch.setenv("SECONDS_PER_BATCH", "0.4")

    def review(author):
        own = bystander.open(tmp_path)
        for number in range(125):
            own.label("racket", "person", ("spurious", "valid")[number % 2], note=str(number), author=author)

    with ThreadPoolExecutor(9) as pool:
        for done in [pool.submit(audit.scan), *(pool.submit(review, f"reviewer {number}") for number in range(8))]:
            done.result()
    assert audit.verdicts().groupby("author")["note"].nunique().tolist() == [125] * 8
    assert [len(views) for views in audit.review.standing().values()] == [8]


def test_junit_never_replaces_another_kind_of_file(judged, cli, tmp_path):
    file = judged.export_verdicts(tmp_path / "verdicts.jsonl")
    before = file.read_text()
    assert cli("check", judged.path, "--junit", file)[0] == 2 and file.read_text() == before


def test_a_comparison_names_one_measure_for_both_models():
    old, new = (
        Accuracy(on_unseen=True, images=9, mean_ap=ap, top_1=top, classes=[]) for ap, top in ((0.9, None), (0.8, 0.5))
    )
    assert headline_measure(old, new) == ("Mean AP", [0.9, 0.8])
