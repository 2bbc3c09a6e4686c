import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from torchvision import transforms

import bystander
from bystander import BystanderError
from bystander.loading import intake
from hand_built import independent, shortcut
from stand_ins import write_tiny_clip
from worlds import change_settings, correlated, make_audit, pair, write_audit, write_data


@pytest.fixture
def audit(tmp_path):
    return bystander.open(make_audit(tmp_path / "audit"))


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_verdicts_are_appended_once_each_and_cannot_be_rewritten(audit):
    audit.scan()
    for verdict in ("spurious", "spurious", "valid", None):
        audit.label("Racket", "person", verdict, note="why", author="first")
        assert pair(audit.patterns()).verdict == verdict
    assert audit.verdicts()["verdict"].fillna("withdrawn").tolist() == ["spurious", "valid", "withdrawn"]
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        execute(audit.path / "audit.sqlite", "DELETE FROM verdicts")


def test_one_reviewer_does_not_erase_another(audit):
    audit.label("racket", "person", "spurious", author="first")
    audit.label("racket", "person", "valid", author="second")
    audit.label("racket", "person", None, author="second")
    assert [[each.author for each in views] for views in audit.review.standing().values()] == [["first"]]


def test_an_audit_from_a_newer_version_is_refused_untouched(audit):
    path = audit.path / "audit.sqlite"
    execute(path, "UPDATE alembic_version SET version_num = '9999'")
    content = path.read_bytes()
    with pytest.raises(BystanderError, match="newer Bystander"):
        bystander.open(audit.path)
    assert path.read_bytes() == content


def test_a_damaged_cache_never_changes_a_result(audit):
    expected, path = audit.scan(), audit.path / "cache" / "features.sqlite"
    shutil.rmtree(audit.path / "results" / "scans")
    execute(path, "UPDATE blobs SET value = zeroblob(length(value))")
    assert audit.scan().equals(expected)
    shutil.rmtree(audit.path / "results" / "scans")
    path.write_bytes(b"not a database" * 999)
    with pytest.raises(BystanderError, match="has been cleared"):
        audit.scan()
    assert audit.scan().equals(expected)


def test_a_moved_audit_opens_for_review_without_its_model_or_photos(audit, tmp_path):
    expected = audit.scan()
    case = audit.latest_scan().outcomes("racket", "person").iloc[0]
    picture = audit.latest_scan().picture(case.photo, case.edited_edit)
    folder = audit.path.rename(tmp_path / "moved")
    (folder / "models.py").unlink()
    (folder / "images").rename(tmp_path / "gone")
    moved = bystander.open(folder)
    assert moved.patterns().equals(expected)
    assert abs(moved.latest_scan().picture(case.photo, case.edited_edit) - picture.astype(int)).mean() < 20


@pytest.fixture
def stored(tmp_path):
    """An audit as format 1 stored it, without its model and photos."""
    return bystander.open(shutil.copytree(Path(__file__).with_name("stored_audit"), tmp_path / "stored"))


def test_an_audit_of_format_1_opens_whole(stored):
    assert stored.verdicts()[["kind", "verdict", "author", "note"]].values.tolist() == [
        ["pair", "spurious", "first", "no person needed"],
        ["pair", "valid", "second", ""],
        ["slice", "valid", "first", ""],
    ]
    row, scan = pair(stored.patterns()), stored.latest_scan()
    assert (row.significant, row.verdict, len(scan.cases(row))) == (True, "spurious", row.images)
    assert scan.picture(*scan.cases(row).iloc[0][["photo", "edited_edit"]]).std() > 10
    assert stored.slices()["verdict"].iloc[0] == "valid"
    assert stored.objects()[["name", "rejected"]].values.tolist() == [["bench", 1]]
    assert stored.export(stored.path / "out.safetensors").is_file()
    assert "no person needed" in stored.report().read_text()


def test_an_audit_of_format_2_opens_whole(tmp_path):
    stored = bystander.open(shutil.copytree(Path(__file__).with_name("stored_audit_2"), tmp_path / "stored"))
    assert stored.verdicts()["verdict"].tolist() == ["spurious", "valid", "valid", "valid"]
    row, repair = pair(stored.patterns()), stored.repairs()[0].summary
    assert row.significant and row["shift"] > 0.5
    assert (repair.patterns[0].conclusion, repair.check.result) == ("improved", "pass")
    assert stored.comparisons()[0].summary.check.reason == repair.check.reason
    stored.export(tmp_path / "out.safetensors")
    assert "racket" in (tmp_path / "out.safetensors.card.json").read_text()
    assert '"kind": "baseline"' in stored.export_verdicts(tmp_path / "verdicts.jsonl").read_text()
    assert "no person needed" in stored.report().read_text()


def test_a_result_from_a_newer_version_is_refused_untouched(stored):
    path = next((stored.path / "results" / "scans").glob("*/summary.json"))
    path.write_text(newer := path.read_text().replace('"format": 1,', '"format": 99,', 1))
    for verb in (stored.patterns, stored.scan):
        with pytest.raises(BystanderError, match="newer Bystander"):
            verb()
    assert path.read_text() == newer


def test_other_weights_of_the_same_name_make_a_result_stale_and_moved_ones_do_not(tmp_path):
    model = shortcut()
    for run in ("first", "copy", "second"):
        model[1].bias.data += run == "second"
        (tmp_path / run / "weights").mkdir(parents=True)
        torch.save(model.state_dict(), tmp_path / run / "weights" / "best.pth.tar")
    audit = bystander.open(
        make_audit(tmp_path / "audit", "shortcut", correlated, weights="../first/weights/best.pth.tar")
    )
    audit.scan()
    audit.label("racket", "person", "spurious")
    audit.mitigate()
    change_settings(audit.path, weights="../copy/weights/best.pth.tar")
    assert "1.weight" in torch.load(audit.export(tmp_path / "out.pt"))
    change_settings(audit.path, weights="../second/weights/best.pth.tar")
    with pytest.raises(BystanderError, match="out of date: best"):
        audit.patterns()


def test_a_photo_moved_to_another_class_makes_a_result_stale(tmp_path):
    write_data(tmp_path, correlated, {"train": 12})
    for number, path in enumerate(sorted((tmp_path / "images").iterdir())):
        (place := tmp_path / "data" / ("court", "street")[number % 2]).mkdir(parents=True, exist_ok=True)
        moved = path.rename(place / path.name)
    audit = bystander.open(
        write_audit(
            tmp_path, {"format": "folders", "path": "data"}, "court_or_street", classes=["court", "street"], task=None
        )
    )
    audit.slice(clip=write_tiny_clip(tmp_path / "clip"), captions=0)
    moved.rename(tmp_path / "data" / "court" / moved.name)
    with pytest.raises(BystanderError, match="the folder court"):
        audit.slices()


def test_the_results_of_a_module_are_not_served_as_those_of_the_model_in_audit_toml(audit):
    transform = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor()])
    handed = bystander.open(audit.path, model=independent(), transform=transform)
    assert pair(handed.scan()).flip_rate == 0
    with pytest.raises(BystanderError, match="out of date: the model"):
        audit.patterns()
    assert pair(audit.scan()).flip_rate == 1
    with pytest.raises(BystanderError, match="out of date: the model"):
        handed.patterns()


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_photo_that_was_skipped_and_is_back_makes_a_result_stale(audit, spoil):
    photo = audit.path / "images" / "train0.png"
    content = photo.read_bytes()
    spoil(photo)
    assert pair(audit.scan()).images == 44
    photo.write_bytes(content)
    with pytest.raises(BystanderError, match=r"out of date: train0\.png"):
        audit.patterns()
    assert pair(audit.scan()).images == 45


def test_a_second_model_does_not_read_the_photos_again(tmp_path, monkeypatch):
    audit, inspected = bystander.open(make_audit(tmp_path, "shortcut")), []
    torch.save(shortcut().state_dict(), tmp_path / "new.pt")
    monkeypatch.setattr(
        intake, "inspect_photo", lambda *given, plain=intake.inspect_photo: inspected.append(1) or plain(*given)
    )
    audit.compare(tmp_path / "new.pt")
    assert len(inspected) == 45


def test_an_audit_of_format_3_opens_whole(tmp_path):
    stored = bystander.open(shutil.copytree(Path(__file__).with_name("stored_audit_3"), tmp_path / "stored"))
    first = stored.findings().query("verdict == 'spurious'").iloc[0]
    assert (first["name"], first["classes"], first["major"]) == ("person", ["racket"], True) and first["photos"]
    (pattern,) = stored.repairs()[0].patterns
    assert pattern.cost_before.unusual.value < pattern.cost_after.unusual.value and pattern.budget is None
    assert stored.checks()["name"].tolist() == ["The audited model", "Repair 1"]
    assert stored.comparisons()[0].summary.check.result == stored.repairs()[0].summary.check.result
    assert stored.export(tmp_path / "out.safetensors").is_file() and "no person needed" in stored.report().read_text()
