"""On a val set that is as biased as train, the gate passes the honest model and no other."""

import shutil

import pytest
import torch

import bystander
from bystander.presentation.release_wording import leaning_sentence, merged_lines
from bystander.release.results import Judgement
from plain_worlds import Reader, checkpoint, plain_audit, sticker, table_audit
from worlds import change_settings

pytestmark = pytest.mark.usefixtures("stand_in_models")


@pytest.fixture(scope="module")
def judged_folder(tmp_path_factory):
    folder = plain_audit(
        tmp_path_factory.mktemp("biased"), "hazy_by_sticker", {sticker: (0.95, 0.05)}, {"train": 120, "test": 260}
    )
    audit = bystander.open(folder)
    audit.scan(looks=False)
    audit.label_finding(audit.findings().iloc[0]["id"], "spurious")
    return folder


@pytest.fixture
def judged(judged_folder, tmp_path):
    return bystander.open(shutil.copytree(judged_folder, tmp_path / "audit"))


def gated(audit, tmp_path, bias=0.0, **weights):
    model = Reader(**weights)
    model.head.bias.data[0] = bias
    torch.save(model.state_dict(), tmp_path / "new.pt")
    return Judgement.model_validate(audit.check(tmp_path / "new.pt"))


def test_the_twin_passes_though_it_scores_lower_on_the_photos_as_they_come(judged, tmp_path):
    twin = gated(judged, tmp_path)
    checked = judged.results.check().summary.accuracy.top_1
    assert checked < judged.latest_scan().summary.accuracy.top_1 - 0.08
    assert twin.result == "pass" and "On the balanced mix" in twin.whole_model[0].reason
    assert leaning_sentence(twin).startswith("It leans less on sticker")


def test_it_passes_where_only_the_verdicts_travelled(judged, tmp_path):
    bare = shutil.ignore_patterns("audit.sqlite*", "results", "cache", "jobs")
    elsewhere = bystander.open(shutil.copytree(judged.path, tmp_path / "ci", ignore=bare))
    change_settings(elsewhere.path, weights=str(checkpoint(tmp_path / "twin.pt")))
    elsewhere.import_verdicts(judged.export_verdicts(tmp_path / "verdicts.jsonl"))
    assert elsewhere.check()["result"] == "pass"


@pytest.mark.parametrize(
    "weights",
    [
        {"subject": 0.4, "sticker": 1},
        {"subject": 0.4, "sticker": -2},
        {"subject": 0, "bias": 1},
        {"subject": -1},
        {"bias": float("inf")},
        {"bias": -float("inf")},
    ],
    ids=["still leaning", "overshot", "constant", "ruined", "always yes", "blind"],
)
def test_a_model_that_is_not_honest_fails_though_its_cause_is_labelled(judged, tmp_path, weights):
    assert gated(judged, tmp_path, **weights).result == "fail"


def test_each_reason_and_each_next_step_is_given_once(judged, tmp_path):
    lines = merged_lines(gated(judged, tmp_path, subject=-1))
    for texts in ([line.reason for line in lines], [line.advice for line in lines if line.advice]):
        assert len(texts) == len(set(texts)) > 1


@pytest.mark.parametrize("factory", ["hazy_by_sticker", "by_subject"])
def test_two_unusual_photos_neither_fail_nor_pass_a_model(tmp_path, factory):
    audit = bystander.open(table_audit(tmp_path, factory, {"train": 100, "test": 100}, share=0.985))
    audit.scan(looks=True)
    audit.label("kind0", "source", "spurious")
    (held,) = (each for each in audit.check()["patterns"] if each["verdict"])
    assert 0 < held["cost"]["unusual_photos"] < 5
    assert held["result"] == "inconclusive" and held["photos_needed"] >= 25
