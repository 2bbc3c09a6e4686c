"""Verdicts, notes and undo, and the Patterns page that they are given on."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import bystander
from bystander.audit import Topic
from bystander.edits.overlay import overlaid
from bystander.presentation import wording
from bystander.presentation.evidence_wording import bars_of, unseen_bars, view_answer
from bystander.store import verdict_log
from bystander.views.pair_listing import PairListing
from bystander.views.pictures import case_pictures
from bystander_app.widgets.charts import heat_map
from dashboard import Tab
from hand_built import COLOURS
from worlds import make_audit, pair

BALL = {"main": "ball", "spurious": "person"}
TOPIC = Topic.pair(**BALL)


def said(audit):
    return [(each.author, each.verdict, each.note) for each in audit.review.standing().get(TOPIC, [])]


def test_undo_leaves_a_disagreement_as_it_was_and_travels(repaired, tmp_path):
    repaired.label("ball", "person", "spurious", note="mine", author="first")
    repaired.label("ball", "person", "valid", author="second")
    before, tab = repaired.review.standing()[TOPIC], Tab("patterns", **BALL).click("Valid")
    assert said(repaired)[0] == ("first", "valid", "mine")
    assert tab.click("Undo").heading == "ball with person"
    assert repaired.review.standing()[TOPIC] == before and "Reviewers disagree" in tab.text
    elsewhere = bystander.open(make_audit(tmp_path / "elsewhere", counts={"test": 1}))
    elsewhere.import_verdicts(repaired.export_verdicts(tmp_path / "verdicts.jsonl"))
    assert elsewhere.review.standing()[TOPIC] == before


def test_undo_does_not_take_back_a_later_verdict_from_another_tab(repaired):
    tab = Tab("patterns", **BALL).click("Valid")
    repaired.label("ball", "person", "spurious", author="first")
    assert "nothing was undone" in tab.click("Undo").text
    assert said(repaired) == [("first", "spurious", "")]


def test_a_verdict_is_withdrawn_after_a_reload_and_that_is_undone(repaired):
    Tab("patterns", **BALL).set("Note", "why").click("Spurious")
    assert not Tab("patterns", "second", **BALL).buttons("Withdraw")
    tab = Tab("patterns", **BALL).click("Withdraw")
    assert said(repaired) == []
    tab.click("Undo")
    assert said(repaired) == [("first", "spurious", "why")]


def test_a_verdict_keeps_a_newer_note_from_another_tab(repaired):
    tab = Tab("patterns", **BALL).set("Note", "older")
    Tab("patterns", **BALL).set("Note", "newer")
    tab.click("Valid")
    assert said(repaired) == [("first", "valid", "newer")]


def test_a_note_outlives_a_withdrawal(repaired):
    Tab("patterns", **BALL).set("Note", "why").click("Spurious")
    Tab("patterns", **BALL).click("Withdraw")
    Tab("patterns", **BALL).click("Valid")
    assert said(repaired) == [("first", "valid", "why")]


def test_a_note_is_saved_at_once_survives_judging_again_and_decides_nothing(repaired, cli):
    Tab("patterns", **BALL).set("Note", "early")
    assert said(repaired) == []
    Tab("patterns", **BALL).click("Spurious")
    repaired.label("ball", "person", "valid", author="second")
    tab = Tab("patterns", **BALL).set("Note", "later")
    assert said(repaired) == [("second", "valid", ""), ("first", "spurious", "later")]
    tab.click("Valid")
    assert said(repaired)[0] == ("first", "valid", "later")
    cli("label", repaired.path, "ball", "person", "spurious", "--author", "first")
    assert said(repaired)[0] == ("first", "spurious", "later")


def test_only_a_listed_pair_can_be_judged(repaired):
    tab = Tab("patterns", **BALL).set("Search", "net")
    assert tab.heading == "net with person"
    assert not tab.set("Search", "unicorn").buttons("Spurious")
    tab.set("Search", "").click("Heat map")
    assert tab.heading == "Every tested pair" and not tab.buttons("Spurious") and not tab.buttons("Undo")


def test_a_link_or_an_undo_drops_the_filters_that_would_hide_its_pair(repaired):
    tab = Tab("patterns", main="person", spurious="ball", search="net")
    assert tab.heading == "person with ball" and "pair:('person', 'ball')" in tab.listed, tab.text
    tab = Tab("patterns", **BALL).click("Valid").set("Search", "net").click("Undo")
    assert tab.heading == "ball with person" and "pair:('ball', 'person')" in tab.listed


def test_disagreements_are_filtered_and_a_filtered_list_is_not_all_judged(repaired):
    repaired.label("racket", "person", "valid", author="second")
    tab = Tab("patterns").set("Verdict", "Disputed")
    assert tab.listed == ["pair:('racket', 'person')"] and "All judged" not in tab.text
    for main, spurious in repaired.latest_scan().listing.listed("Significant"):
        repaired.label(main, spurious, "valid")
    assert "All judged" in tab.run().text


@pytest.mark.parametrize("words", ["net with person", "Needs person to see NET", "(net, person)"])
def test_search_finds_the_page_s_own_headings(repaired, words):
    assert Tab("patterns").set("Search", words).listed == ["pair:('net', 'person')"]


def test_sorting_sorts_every_page_and_a_pair_has_one_row(repaired):
    listing = repaired.latest_scan().listing
    assert len(listing.leads) == 20 < len(repaired.patterns())
    tab = Tab("patterns").set("Pairs", "All").set("Order", "By class")
    tab.app.button(key=tab.listed[0]).click()
    shown = [tab.run().heading, *(tab.click("Skip").heading for _ in range(19))]
    first = shown.index(min(shown))
    assert shown[first:] + shown[:first] == sorted(set(shown)) and len(set(shown)) == 20


def test_the_heat_map_has_every_tested_pair_by_its_surest_probe():
    rows = [(f"class {at}", f"cause {cause}", "hide", "tested", False, 0.01) for at in range(2) for cause in range(70)]
    rows = [
        ("class 0", "cause 0", "paste", "tested", True, 0.5),
        *rows,
        ("class 0", "cause 1", "paste", "not tested", False, 0.9),
    ]
    tests = pd.DataFrame(rows, columns=["main", "spurious", "probe", "status", "significant", "shift"])
    (squares,) = heat_map(PairListing(tests).groups["Tested"]).data
    assert len(set(zip(squares.x, squares.y, strict=True))) == 140
    assert list(squares.marker.color) == [0.5] + [0.01] * 139 and squares.text[0].endswith("pasted")


def test_a_heat_map_of_several_pages_says_how_much_it_shows(repaired):
    path = repaired.path / "results" / "scans" / "1" / "patterns.parquet"
    tested = pd.read_parquet(path).query("status == 'tested'").iloc[[-1] * 30]
    tested.assign(main=[f"class {at}" for at in range(30)]).to_parquet(path, index=False)
    assert "20 of 30 pairs; the other classes are on the other pages" in Tab("patterns").click("Heat map").text


def test_unseen_only_changes_the_counts(repaired):
    row, tab = pair(repaired.patterns()), Tab("patterns", main="racket", spurious="person")
    assert f"All {row.images}" in tab.field("Photos").options[0]
    assert f"All {row.unseen_images}" in tab.set("Unseen only", True).field("Photos").options[0]
    assert row.unseen_images < row.images
    assert f"changes, in {row.unseen_images} unseen photos" in tab.text
    assert f"person hidden: {row.unseen_flip_rate:.0%}" in tab.text


def test_the_unseen_bars_count_unseen_photos_and_a_one_way_probe_s_own_flips():
    row = {"main": "a", "spurious": "b", "probe": "paste", "shift": None, "lost_rate": 0.5, "gained_rate": 0.1}
    columns = ["unseen", "original_detected", "test_detected", "control_detected"]
    answers = [[1, 1, 0, 0], [1, 1, 0, 1], [1, 0, 1, 1], [1, 1, 1, 1], [0, 1, 0, 0]]
    cases = pd.DataFrame(answers, columns=columns).astype(bool).eval("flipped = original_detected != test_detected")
    bars = unseen_bars(row, cases.assign(control_base_detected=cases["original_detected"]))
    assert bars.title.endswith("misses a, in 4 unseen photos") and [share for _, share in bars.shares] == [0.5, 0.25]


def test_a_pair_opens_on_clear_unseen_photos_with_the_class_outlined(repaired):
    scan, row = repaired.latest_scan(), pair(repaired.patterns())
    first = scan.ranked_cases(row).head(3)
    assert (first["unseen"] & first["flipped"] & (first["control_detected"] == first["original_detected"])).all()
    case, frames = case_pictures(scan, first, ["original"])[0]
    plain = scan.picture(case["photo"])
    racket, line = (
        np.argwhere((each == colour).all(axis=2))
        for each, colour in ((plain, COLOURS["racket"]), (frames["original"], 255))
    )
    assert (line.min(axis=0) + 1).tolist() == racket.min(axis=0).tolist()
    assert (line.max(axis=0) - 1).tolist() == racket.max(axis=0).tolist()
    tab = Tab("patterns", main="racket", spurious="person")
    assert re.search(r"person hidden\]  \n:red\[racket: \d+% → [\d.]+%", tab.text)
    assert f"person hidden: {row.flip_rate:.0%}" in tab.text and "something else hidden: 0%" in tab.text
    assert not any(each.proto.type == "primary" for each in tab.buttons("Spurious"))
    assert len(tab.app.image) + 3 == len(tab.click("Enlarge").app.image)


def test_a_look_that_flips_nothing_is_shown_by_the_score():
    row = {
        "main": "n01440764",
        "spurious": "blur",
        "probe": "look",
        "flip_rate": 0,
        "excess": 0,
        "shift": 0.2,
        "significant": True,
    }
    bars = bars_of(row, pd.DataFrame({"test_change": [2, 3, 1, 0], "control_change": [0, 1, 0, 1]}))
    assert bars.title.startswith("Which raises the score for tench more")
    assert bars.shares == [("blur added", 0.75), ("another look added", 0.25)]
    assert [wording.probability(share) for share in (0.0004, 0.009, 0.5)] == ["0.04%", "0.9%", "50%"]


@pytest.mark.parametrize(("before", "after", "words"), [(0.0009, 0.47, "0.09% → 47%"), (1, 0.003, "100% → 0%")])
def test_a_photo_s_probability_reads_the_same_under_its_edit(before, after, words):
    case = {"main": "ball", "original_probability": before, "edited_probability": after}
    case |= {"original_detected": before > 0.5, "edited_detected": after > 0.5}
    assert view_answer("edited", case)[0] == f"ball: {words}"
    assert view_answer("original", case)[0] == f"ball: {words.split()[0]}"


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (255, 190, 25), (124, 116, 104)])
def test_a_mask_shows_on_any_colour(colour):
    frame, mask = np.full((20, 20, 3), colour, np.uint8), np.zeros((20, 20), bool)
    mask[5:12, 5:12] = True
    assert np.abs(overlaid(frame, [mask]).astype(int) - frame).mean(axis=2).max() >= 127


def test_a_click_reads_only_the_new_verdicts_and_plans_only_a_page(repaired, tmp_path, monkeypatch):
    line = {"kind": "pair", "verdict": "spurious", "author": "a", "time": "2026-01-01T00:00Z"}
    lines = (json.dumps(line | {"names": ["racket", f"thing {number}"]}) for number in range(10_000))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    repaired.import_verdicts(tmp_path / "all.jsonl")
    tab, read = Tab("patterns", **BALL), []
    monkeypatch.setattr(verdict_log, "verdict_of", lambda row, old=verdict_log.verdict_of: read.append(row) or old(row))
    tab.click("Valid").go("mitigate")
    assert len(read) < 200 and len(tab.app.markdown) < 100
    assert "10,001 findings" in tab.app.expander[0].label


@pytest.mark.parametrize(("probe", "way"), [("transplant", "sees"), ("swap", "misses")])
def test_where_no_answer_changes_the_bars_name_the_flips_that_the_control_counts(probe, way):
    row = {"main": "a", "spurious": "b", "probe": probe, "significant": False, "shift": 0, "images": 30, "compared": 30}
    row |= dict.fromkeys(("flip_rate", "lost_rate", "gained_rate", "equal_area_flip_rate", "control_rate"), 0)
    assert bars_of(row, pd.DataFrame()).title == f"How often the model newly {way} a, in 30 photos"
