"""Scans of models whose behaviour is known."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import bystander
from bystander import BystanderError
from bystander.data import photos
from bystander.patterns import sampling, scanning, survey
from hand_built import COLOURS, GREY, logged_pictures
from worlds import SIZE, change_json, change_settings, correlated, make_audit, pair, write_audit


def test_a_model_that_needs_spurious_scores_one(tmp_path):
    row = pair(bystander.open(make_audit(tmp_path)).scan())
    assert (row.images, row.flip_rate, row.lost_rate, row.control_rate) == (45, 1, 1, 0)
    assert (row.significant, row.direction, row.on_unseen, row.unseen_images) == (True, "positive", "holds", 15)


def test_a_model_that_ignores_spurious_scores_zero(tmp_path):
    patterns = bystander.open(make_audit(tmp_path, "independent")).scan()
    assert (pair(patterns).flip_rate, pair(patterns).status) == (0, "tested")
    assert not patterns["significant"].any()


def test_gained_detections_make_a_negative_pattern(tmp_path):
    row = pair(bystander.open(make_audit(tmp_path, "blinded_by_person")).scan())
    assert (row.gained_rate, row.lost_rate, row.direction, row.significant) == (1, 0, "negative", True)


def test_independent_detectors_under_a_softmax_show_no_pattern(tmp_path):
    folder = make_audit(tmp_path, "person_strongest", correlated, {"train": 120}, task="multiclass")
    patterns = bystander.open(folder).scan()
    assert pair(patterns).images >= 25
    assert patterns["flip_rate"].max() == 0


def test_a_softmax_still_shows_a_real_pattern(tmp_path):
    folder = make_audit(tmp_path, contents=lambda *_: {"ball", "person"}, task="multiclass")
    assert pair(bystander.open(folder).scan(), "ball").significant


def test_a_model_that_reacts_to_grey_alone_shows_no_pattern_on_coco(tmp_path, real_data):
    annotations = real_data / "coco" / "annotations" / "instances_test.json"
    names = [category["name"] for category in json.loads(annotations.read_text())["categories"]]
    data = {"format": "coco", "images": str(real_data / "coco" / "images"), "test": str(annotations)}
    patterns = bystander.open(write_audit(tmp_path, data, "grey_area", classes=names)).scan()
    assert (patterns["flip_rate"] > 0.4).sum() >= 20
    assert not patterns["significant"].any()


@pytest.mark.parametrize("resize", ["pad", "crop", "stretch"])
def test_the_preview_is_the_picture_that_the_model_was_given_once(tmp_path, monkeypatch, resize):
    monkeypatch.setenv("PICTURE_LOG", str(tmp_path / "log"))
    audit = bystander.open(make_audit(tmp_path, shape=(101, 70), resize=resize))
    assert pair(audit.scan()).flip_rate == 1
    given = [picture.tobytes() for picture in logged_pictures(tmp_path / "log", SIZE)]
    assert len(given) == len(set(given))
    scan = audit.latest_scan()
    for case in scan.outcomes("racket", "person").itertuples():
        original, hidden, test, control = (
            scan.picture(case.photo, edit) for edit in (None, case.edited_edit, case.test_edit, case.control_edit)
        )
        assert {picture.tobytes() for picture in (original, hidden, test, control)} <= set(given)
        assert hidden[..., 2].max() < 110
        assert (test == GREY).all(-1).sum() == (control == GREY).all(-1).sum()
        racket, person = ((original == COLOURS[name]).all(-1) for name in ("racket", "person"))
        assert (hidden[racket] == original[racket]).all()
        assert (control[racket | person] == original[racket | person]).all()


def test_photos_are_decoded_once_and_a_rescan_runs_nothing(tmp_path, monkeypatch):
    decoded, to_rgb = [], photos._to_rgb
    monkeypatch.setattr(photos, "_to_rgb", lambda image, white: decoded.append(1) or to_rgb(image, white))
    audit = bystander.open(make_audit(tmp_path))
    first = audit.scan()
    assert audit.scan().equals(first)
    assert (len(decoded), audit.latest_scan().summary.forward_passes) == (45, 0)


def test_a_changed_photo_model_or_annotation_is_never_served_stale(tmp_path):
    audit = bystander.open(make_audit(tmp_path))
    audit.scan()
    audit.label("racket", "person", "spurious")

    def rescanned(changed):
        with pytest.raises(BystanderError, match=f"out of date: {changed}"):
            audit.patterns()
        return pair(audit.scan())

    Image.new("RGB", (SIZE, SIZE)).save(tmp_path / "images" / "train0.png")
    assert rescanned("train0.png").flip_rate == pytest.approx(44 / 45)
    assert audit.latest_scan().summary.forward_passes <= 8
    change_json(tmp_path / "test.json", lambda document: document.update(annotations=[]))
    assert rescanned("test.json").images == 30
    source = tmp_path / "models.py"
    source.write_text(source.read_text() + "\nneeds_person = independent\n")
    row = rescanned("models.py")
    assert (row.flip_rate, row.verdict) == (0, "spurious")


def test_few_photos_are_not_tested(tmp_path):
    row = pair(bystander.open(make_audit(tmp_path, counts={"train": 24})).scan())
    assert row.status.startswith("not tested: 24 usable images")
    assert np.isnan(row.flip_rate) and not row.significant


def test_photos_where_spurious_cannot_be_hidden_or_main_is_cropped_are_left_out(tmp_path):
    def move_rackets(document):
        rackets = [each for each in document["annotations"] if each["category_id"] == 0]
        for each in rackets[:3]:
            each["bbox"] = [0, 0, 10, 10]
        for each in rackets[3:8]:
            each["bbox"] = [32, 0, 64, 64]

    audit = bystander.open(make_audit(tmp_path, shape=(128, 64), resize="crop"))
    change_json(tmp_path / "train.json", move_rackets)
    row = pair(audit.scan())
    assert (row.images, row.left_out) == (37, 8)
    assert sorted(audit.latest_scan().outcomes("racket", "person")["left_out"].value_counts()) == [3, 5]


def test_nothing_is_unseen_where_training_is_unknown(tmp_path):
    row = pair(bystander.open(make_audit(tmp_path, trained_on=None)).scan())
    assert (row.unseen_images, row.on_unseen) == (0, "unknown")


def test_a_training_photo_in_the_test_split_is_not_unseen(tmp_path):
    audit = bystander.open(make_audit(tmp_path))
    shutil.copy(tmp_path / "images" / "train0.png", tmp_path / "images" / "test0.png")
    assert pair(audit.scan()).unseen_images == 14
    summary = audit.latest_scan().summary
    assert summary.accuracy.images == 14
    assert summary.data.notes[-1].examples == ["test0.png"]


def test_probabilities_get_no_second_sigmoid(tmp_path):
    audit = bystander.open(make_audit(tmp_path, "probabilities"))
    assert pair(audit.scan()).flip_rate == 1
    hidden = audit.latest_scan().outcomes("racket", "person")["edited_probability"]
    assert hidden.to_numpy() == pytest.approx(1 / (1 + np.exp(4)), rel=1e-4)


def test_nan_stops_the_scan(tmp_path):
    with pytest.raises(BystanderError, match="NaN"):
        bystander.open(make_audit(tmp_path, "not_a_number")).scan()


def test_thresholds_by_class_and_other_spellings(tmp_path):
    audit = bystander.open(make_audit(tmp_path, classes=["RACKET ", "Person", "ball", "net", "bench"]))
    assert pair(audit.scan()).flip_rate == 1
    change_settings(tmp_path, threshold={"Racket": 0.01})
    assert pair(audit.scan()).flip_rate == 0


@pytest.mark.parametrize(("factory", "is_right"), [("racket_or_not", True), ("always_racket", False)])
def test_a_softmax_with_an_output_for_none_is_scored_on_its_negatives_too(tmp_path, factory, is_right):
    audit = bystander.open(make_audit(tmp_path, factory, correlated, classes=["nothing", "racket"], task="multiclass"))
    audit.scan()
    accuracy = audit.latest_scan().summary.accuracy
    share = accuracy.classes[0].images / accuracy.images
    assert share < 1 and accuracy.top_1 == pytest.approx(1 if is_right else share)


def test_a_large_set_runs_a_sample_unedited_and_finds_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "MIN_TRIALS_TO_SAMPLE", 0)
    monkeypatch.setattr(scanning, "ANSWERED_PHOTOS", 100)
    monkeypatch.setattr(sampling, "SCAN_PHOTOS", 40)
    monkeypatch.setenv("PICTURE_LOG", str(tmp_path / "log"))
    audit = bystander.open(make_audit(tmp_path, contents=correlated, counts={"train": 600, "test": 30}))
    row = pair(audit.scan())
    assert (row.significant, row.both_accuracy, row.just_main_accuracy) == (True, 1, 0) and row.both_images > 200
    unedited = sum(not (picture == GREY).all(-1).any() for picture in logged_pictures(tmp_path / "log", SIZE))
    assert 100 < unedited < 400 and audit.latest_scan().summary.accuracy.images == 30


def test_of_very_many_pairs_all_that_can_be_tested_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "MAX_LISTED", 1)
    patterns = bystander.open(make_audit(tmp_path)).scan()
    assert pair(patterns).significant and set(patterns["main"]) | set(patterns["spurious"]) == {"racket", "person"}
