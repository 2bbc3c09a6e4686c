"""A store that is damaged, read-only or full of spare files: never read in part, and never a dead end."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from safetensors.numpy import save_file

import bystander
from bystander import BystanderError
from bystander.audit import Audit
from bystander.blobs import Blobs, blob_key
from bystander.presentation.junit import as_junit
from bystander.release.results import Judgement, PatternCheck
from bystander.store.weights import pack, whole_weights
from conftest import unavailable
from dashboard import Tab
from processes import COMMAND
from worlds import make_audit

CUTS = [1, 2000, 4096, 10**9]


@pytest.fixture
def judged(tmp_path):
    audit = bystander.open(make_audit(tmp_path, counts={"test": 1}))
    line = {"kind": "pair", "verdict": "valid", "author": "a", "time": "2026-01-01T00:00Z"}
    lines = (json.dumps(line | {"names": ["racket", f"thing {number}"]}) for number in range(300))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    assert audit.import_verdicts(tmp_path / "all.jsonl") == 300
    audit.label("racket", "person", "spurious", note="why")
    return audit


def cut_short(file, cut):
    os.truncate(file, size := max(file.stat().st_size - cut, 0))
    return size


@pytest.mark.parametrize("cut", CUTS)
def test_verdicts_that_were_cut_short_and_have_no_copy_are_not_exported(judged, tmp_path, cli, cut):
    (tmp_path / "audit.sqlite.jsonl").unlink()
    size = cut_short(tmp_path / "audit.sqlite", cut)
    code, _, said = cli("verdicts", tmp_path, "--export", tmp_path / "out.jsonl")
    assert code == 2 and "audit.sqlite" in said
    assert not (tmp_path / "out.jsonl").exists() and (tmp_path / "audit.sqlite").stat().st_size == size


@pytest.mark.parametrize("cut", [*CUTS, None])
def test_damaged_or_lost_verdicts_are_recovered_from_their_copy(judged, tmp_path, caplog, cut):
    expected = judged.review.as_text()
    cut_short(tmp_path / "audit.sqlite", cut) if cut else (tmp_path / "audit.sqlite").unlink()
    assert bystander.open(tmp_path).review.as_text() == expected
    assert "recovered from audit.sqlite.jsonl" in caplog.text
    assert (tmp_path / "audit.sqlite.damaged-1").exists() == bool(cut)


@pytest.mark.parametrize("cut", [7, 10**9])
def test_a_copy_that_is_torn_or_behind_is_filled_up_by_the_next_verdict(judged, tmp_path, cut):
    cut_short(tmp_path / "audit.sqlite.jsonl", cut)
    judged.label("person", "racket", "valid")
    (tmp_path / "audit.sqlite").unlink()
    assert len(bystander.open(tmp_path).verdicts()) == 302


def test_an_older_file_that_is_put_back_gets_the_later_verdicts_from_the_copy(judged, tmp_path, caplog):
    backup = (tmp_path / "audit.sqlite").read_bytes()
    judged.label("person", "racket", "valid")
    expected, copy = judged.review.as_text(), (tmp_path / "audit.sqlite.jsonl").read_text()
    (tmp_path / "audit.sqlite").write_bytes(backup)
    assert bystander.open(tmp_path).review.as_text() == expected and "were put back" in caplog.text
    assert (tmp_path / "audit.sqlite.jsonl").read_text() == copy


def test_a_file_from_a_copy_of_the_audit_that_went_its_own_way_loses_neither_side(judged, tmp_path_factory):
    other = bystander.open(shutil.copytree(judged.path, tmp_path_factory.mktemp("other") / "audit"))
    judged.label("person", "racket", "valid", author="here")
    other.label("person", "racket", "valid", author="there")
    shutil.copy(other.path / "audit.sqlite", judged.path)
    for _ in range(2):
        assert set(bystander.open(judged.path).verdicts()["author"]) >= {"a", "here", "there"}
        (judged.path / "audit.sqlite").unlink()


def test_a_spoilt_copy_does_not_block_a_whole_file(judged, tmp_path, caplog):
    with (tmp_path / "audit.sqlite.jsonl").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    assert len(bystander.open(tmp_path).verdicts()) == 301 and "cannot be read" in caplog.text


def test_a_copy_that_lacks_only_its_last_newline_is_whole(judged, tmp_path):
    cut_short(tmp_path / "audit.sqlite.jsonl", 1)
    (tmp_path / "audit.sqlite").unlink()
    assert len(bystander.open(tmp_path).verdicts()) == 301


def test_a_crash_that_tears_both_files_costs_only_the_last_verdict_and_says_so(judged, tmp_path, caplog):
    cut_short(tmp_path / "audit.sqlite", 2000)
    cut_short(tmp_path / "audit.sqlite.jsonl", 20)
    assert len(bystander.open(tmp_path).verdicts()) == 300 and "was cut short" in caplog.text


def test_an_open_audit_notices_that_its_file_was_cut_short(judged, tmp_path):
    cut_short(tmp_path / "audit.sqlite", 2000)
    with pytest.raises(BystanderError, match="damaged"):
        judged.verdicts()
    bystander.open(tmp_path)
    assert len(judged.verdicts()) == 301


def test_a_running_dashboard_recovers_on_the_next_reload(repaired):
    tab = Tab()
    cut_short(repaired.path / "audit.sqlite", 2000)
    assert "is damaged" in tab.run().text
    assert "were recovered" in tab.run().text and "1 labelled spurious" in tab.text


def test_a_read_only_audit_can_be_read_and_a_check_of_it_is_no_failure(repaired, tmp_path):
    # Root ignores permissions, but not from a user namespace of its own.
    unprivileged = [] if os.geteuid() else ["unshare", "--user"]
    if unprivileged and (not shutil.which("unshare") or subprocess.run([*unprivileged, "true"]).returncode):
        unavailable("a user namespace")
    subprocess.run(["chmod", "-R", "a-w", repaired.path], check=True)
    check, report = (
        subprocess.run([*unprivileged, *COMMAND, verb, repaired.path, *more], capture_output=True, text=True)
        for verb, *more in (["check"], ["report", "--out", tmp_path / "report.html"])
    )
    subprocess.run(["chmod", "-R", "u+w", repaired.path], check=True)
    assert check.returncode == 2 and "read-only" in check.stderr and "Traceback" not in check.stderr
    assert report.returncode == 0, report.stderr


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (OSError, 2), (RuntimeError, 4)])
def test_a_check_that_breaks_off_is_no_failure_and_leaves_no_earlier_junit(judged, cli, monkeypatch, error, code):
    def breaks_off(*_, **__):
        raise error

    monkeypatch.setattr(Audit, "check", breaks_off)
    (junit := judged.path / "check.xml").write_text("<testsuite/>")
    assert cli("check", judged.path, "--junit", junit)[0] == code
    assert not junit.exists()


def test_junit_replaces_its_own_file_under_any_name_and_no_other(repaired, cli, tmp_path):
    assert [cli("check", repaired.path, "--junit", tmp_path / "check.junit")[0] for _ in range(2)] == [1, 1]
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert cli("check", repaired.path, "--junit", notes)[0] == 2 and notes.read_text() == "mine"


def test_junit_is_well_formed_and_its_names_are_distinct():
    checks = [
        PatternCheck(main="a\uffff", spurious="on snow", slice=name, verdict="spurious", result="fail", reason="\x01")
        for name in "xy"
    ]
    suite = ElementTree.fromstring(as_junit(Judgement(result="fail", limit=0.1, recall_drop=0.1, patterns=checks)))
    assert len({case.get("name") for case in suite}) == 2


def test_a_damaged_old_repair_blocks_nothing(repaired, cli, tmp_path):
    (repaired.path / "results" / "repairs" / "1" / "summary.json").write_text("damaged")
    code, said, _ = cli("export", repaired.path, tmp_path / "out.safetensors")
    assert code == 0 and "It is from repair 2." in said
    assert "Repair 1 is damaged" in repaired.report().read_text()
    assert cli("export", repaired.path, tmp_path / "old.safetensors", "--repair", 1)[0] == 2
    assert cli("mitigate", repaired.path, "--strategy", "leave")[0] == 0
    assert "Repair 1 is damaged" in Tab("mitigate").text


@pytest.mark.parametrize("has_digest", [True, False])
def test_weights_that_were_cut_short_are_not_handed_out(repaired, tmp_path, has_digest):
    weights = repaired.repairs()[0].weights
    if not has_digest:
        summary = weights.with_name("summary.json")
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"weights_sha256": None}))
    cut_short(weights, 4)
    with pytest.raises(BystanderError, match="damaged"):
        bystander.open(repaired.path).export(tmp_path / "out.safetensors")
    assert not (tmp_path / "out.safetensors").exists()
    assert "cannot be downloaded" in Tab("mitigate").text


def test_a_card_that_was_cut_short_is_not_handed_out(repaired, cli, tmp_path):
    cut_short(repaired.path / "results" / "repairs" / "2" / "model.safetensors.card.json", 9)
    code, _, said = cli("export", repaired.path, tmp_path / "out.safetensors")
    assert code == 2 and "card.json is missing or damaged" in said and not list(tmp_path.glob("out.*"))
    tab = Tab("mitigate")
    assert "Repair 2 is damaged" in tab.text and "Accuracy on unusual photos" in tab.text


@pytest.mark.parametrize("name", ["old.safetensors", "old.pt"])
def test_a_packed_repair_is_exported_with_nothing_written_to_the_audit(repaired, tmp_path, name):
    expected = repaired.export(tmp_path / "first" / name, repair=1).read_bytes()
    newest, earlier = (repair.weights for repair in repaired.repairs())
    # These weights are all head, so `clean` would not find them worth packing.
    newest.write_bytes(earlier.read_bytes())
    assert pack(earlier, newest, False)
    assert repaired.export(tmp_path / name, repair=1).stat().st_size == len(expected) and not earlier.exists()
    assert name.endswith(".pt") or (tmp_path / name).read_bytes() == expected


def test_clean_frees_what_it_says_and_loses_nothing(repaired, cli, tmp_path):
    def size():
        return sum(path.stat().st_size for path in repaired.path.rglob("*") if path.is_file())

    patterns, before = repaired.patterns(), size()
    assert "would free" in cli("clean", repaired.path, "--dry-run")[1] and size() == before
    parts = json.loads(cli("clean", repaired.path, "--json")[1])
    assert sum(part["bytes"] for part in parts) == before
    assert 0 < sum(part["freed"] for part in parts) == before - size()
    assert not (repaired.path / "cache").exists()
    assert repaired.patterns().equals(patterns) and repaired.export(tmp_path / "old.safetensors", repair=1).is_file()
    assert repaired.check(tmp_path / "old.safetensors")["result"] == repaired.repairs()[1].summary.check.result


def test_clean_waits_for_a_job(repaired):
    def clean_meanwhile(*_):
        with pytest.raises(BystanderError, match="A job is working"):
            bystander.open(repaired.path).clean()

    assert len(repaired.photos(progress=clean_meanwhile)) == 500


def test_earlier_repairs_are_packed_to_their_heads_and_come_back_whole(tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / str(number) / "model.safetensors" for number in (1, 2, 3)]
    body = rng.random(200_000)
    for number, path in enumerate(paths):
        path.parent.mkdir()
        save_file({"body": body, "head": rng.random(1000)}, path, {"card": "longer" * 9 * number})
    first = paths[0].read_bytes()
    assert min(pack(paths[0], paths[1], False), pack(paths[1], paths[2], False)) > 0.98 * len(first)
    assert not paths[0].exists() and whole_weights(paths[0], None).read_bytes() == first
    paths[2].write_bytes(paths[2].read_bytes()[:-9])
    with pytest.raises(BystanderError, match=r"3/model.safetensors is missing or damaged. Repair 2 is packed"):
        whole_weights(paths[1], None)


@pytest.mark.parametrize("features", [512, 768, 1024, 2048])
def test_the_cache_fills_its_pages(tmp_path, features):
    Blobs(path := tmp_path / "cache.sqlite").put({blob_key(key): bytes(4 * features) for key in range(300)})
    assert path.stat().st_size < 1.15 * 300 * 4 * features
