"""Model-made masks, and the probes for objects that never meet."""

import json

import numpy as np
import pytest
from PIL import Image

import bystander
from bystander import BystanderError
from bystander.masks import makers
from hand_built import COLOURS, GREY
from stand_ins import ColourDetector
from worlds import NAMES, SIZE, change_settings, correlated, make_audit, pair, unannotated_audit, write_audit


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    monkeypatch.setattr(makers, "Detector", ColourDetector)
    monkeypatch.setattr(makers, "Segmenter", ColourDetector)


def test_masks_made_by_name_give_the_scores_of_true_ones(tmp_path):
    true = pair(bystander.open(make_audit(tmp_path / "true", contents=correlated, counts={"train": 120})).scan())
    audit = bystander.open(unannotated_audit(tmp_path / "made"))
    with pytest.raises(BystanderError, match="bystander find"):
        bystander.open(unannotated_audit(tmp_path / "off")).scan(regions=False, looks=False)
    audit.find("racket, person")
    made = pair(audit.scan())
    assert (made.images, made.flip_rate, made.significant) == (true.images, 1, True)

    case = audit.latest_scan().outcomes("racket", "person").iloc[0]
    masks = audit.results.made_masks()["person"].of("person")
    audit.reject("person", masks.set_index("photo").at[case.photo, "id"])
    with pytest.raises(BystanderError, match="the made masks changed"):
        audit.patterns()
    assert pair(audit.scan()).images == true.images - 1
    exported = json.loads(audit.export_masks(tmp_path / "masks.json").read_text())
    assert (len(exported["images"]), len(exported["annotations"])) == (120, audit.objects()["masks"].sum())
    audit.reject("person")
    assert audit.objects()["name"].tolist() == ["racket"]


def test_masks_add_up_and_discarding_them_can_be_undone(tmp_path):
    audit = bystander.open(unannotated_audit(tmp_path))
    first = audit.find("person", limit=60)
    mask = audit.results.made_masks()["person"].of("person").iloc[0]
    audit.reject("person", mask.id)
    assert audit.find("person", limit=10, threshold=0.95)["masks"].item() == first["masks"].item() - 1
    whole = audit.find("person")
    assert (whole["searched"].item(), whole["rejected"].item()) == (120, 1)
    assert whole["masks"].item() == whole["photos"].item() > first["masks"].item()
    audit.reject("person")
    assert audit.objects().empty
    audit.reject("person", undo=True)
    assert audit.objects().equals(whole)


def two_kinds(folder, classes):
    """Each class's subject has a colour and a place of its own."""
    for number in range(60):
        pixels = np.random.default_rng(number).integers(0, 40, (SIZE, SIZE, 3), dtype=np.uint8)
        pixels[20:40, 30 * (number % 2) :][:, :20] = COLOURS["ball" if number % 2 else "racket"]
        (folder / "data" / classes[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / "data" / classes[number % 2] / f"{number}.png")
    return bystander.open(write_audit(folder, {"format": "folders", "path": "data"}, "independent"))


def test_a_swap_takes_no_background_that_still_holds_another_class(tmp_path):
    audit = two_kinds(tmp_path, ("racket", "ball"))
    audit.find("racket", only_class="racket")
    assert pair(audit.scan(background=True), "racket", "background", "swap").images == 0
    audit.find("racket, ball")
    assert pair(audit.scan(), "racket", "background", "swap").images == 30
    scan = audit.latest_scan()
    for case in scan.outcomes("racket", "background", "swap").head(5).itertuples():
        assert not (scan.picture(case.photo, case.edited_edit) == COLOURS["ball"]).all(-1).any()


def test_the_models_word_for_a_class_finds_that_classs_region(tmp_path):
    audit = two_kinds(tmp_path, ("c1", "c2"))
    change_settings(tmp_path, class_map={"racket": "c1", "ball": "c2"})
    assert audit.find("racket")[["name", "photos"]].to_numpy().tolist() == [["c1", 30]]


def test_photos_that_were_not_searched_are_unknown_and_not_absent(tmp_path):
    audit = bystander.open(unannotated_audit(tmp_path))
    audit.find("person", limit=40)
    row = pair(audit.scan())
    assert row.both_images + row.just_main_images + row.just_spurious_images + row.neither_images == 40


def test_masks_made_by_colour_cover_the_artefact(tmp_path):
    audit = bystander.open(unannotated_audit(tmp_path))
    colours = audit.colours(8)
    spotlit = {group: np.asarray(colours.sheet(group))[..., :3] for group in colours.summary.names}
    blue = [int(group) for group, sheet in spotlit.items() if ((sheet == COLOURS["person"]).all(-1)).mean() > 0.01]
    audit.paint("figure", blue)
    assert audit.results.made_masks()["figure"].ticked(colours) == set(blue)
    row = pair(audit.scan(), "racket", "figure")
    assert row.flip_rate > 0.9 and row.significant


def test_boxes_are_refined_and_a_rejected_mask_leaves_its_box(tmp_path):
    audit = bystander.open(make_audit(tmp_path))
    before = (tmp_path / "train.json").read_bytes()
    audit.refine("person")
    first = audit.results.made_masks()["person"].of("person").iloc[0]
    audit.reject("person", first.id)
    audit.scan()
    scan = audit.latest_scan()
    hidden = {
        case.photo: (scan.picture(case.photo, case.edited_edit) == GREY).all(-1).sum()
        for case in scan.outcomes("racket", "person").itertuples()
    }
    assert (hidden.pop(first.photo), set(hidden.values())) == (144, {72})
    assert (tmp_path / "train.json").read_bytes() == before
    with pytest.raises(BystanderError, match="is taken"):
        audit.find("Person")


def apart(rng, split):
    return {"racket"} if rng.random() < 0.5 else {"person"}


@pytest.mark.parametrize(("factory", "found"), [("blinded_by_person", True), ("independent", False)])
def test_pasting_finds_a_pattern_between_objects_that_never_meet(tmp_path, factory, found):
    patterns = bystander.open(make_audit(tmp_path, factory, apart, {"train": 100})).scan()
    row = pair(patterns, probe="paste")
    assert pair(patterns).status.startswith("not tested")
    assert (row.significant, row.flip_rate, row.status) == (found, found, "tested")
    assert not found or (row.direction, row.control_rate) == ("negative", 0)


def test_masks_are_made_before_there_is_a_model(tmp_path):
    settings = unannotated_audit(tmp_path) / "audit.toml"
    whole = settings.read_text()
    settings.write_text(whole.partition("[model]")[0])
    audit = bystander.open(tmp_path)
    assert audit.find("racket, person")["name"].tolist() == ["person", "racket"]
    settings.write_text(whole)
    assert pair(audit.scan()).flip_rate == 1


def test_other_pairs_are_pasted_on_request_and_from_then_on(tmp_path):
    audit = bystander.open(make_audit(tmp_path, contents=correlated, counts={"test": 160}))
    assert "paste" not in set(audit.scan()["probe"])
    audit.scan(paste=[("Racket", "person")])
    assert pair(audit.scan(), probe="paste").direction == "positive"


def test_hiding_finds_the_cause_of_false_alarms(tmp_path):
    row = pair(
        bystander.open(make_audit(tmp_path, "takes_person_for_racket", apart, {"train": 100})).scan(force=True),
        probe="alarm",
    )
    assert (row.flip_rate, row.control_rate, row.significant) == (1, 0, True)


@pytest.mark.parametrize(("factory", "leans"), [("by_background", True), ("by_subject", False)])
def test_swapping_backgrounds_shows_whether_a_model_leans_on_them(tmp_path, factory, leans):
    rng = np.random.default_rng(0)
    for number in range(80):
        pixels = rng.integers(0, 40, (SIZE, SIZE, 3), dtype=np.uint8)
        pixels[..., 1] += np.uint8(150 * (number % 2))
        pixels[20:40, 20:40] = COLOURS["racket"]
        pixels[28:32, 28:32] = COLOURS["net" if number % 2 else "person"]
        (tmp_path / "data" / f"kind{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "data" / f"kind{number % 2}" / f"{number}.png")
    audit = bystander.open(
        write_audit(tmp_path, {"format": "folders", "path": "data"}, factory, classes=["kind0", "kind1"], task=None)
    )
    audit.find(NAMES[0], subject=True)
    patterns = audit.scan()
    assert set(patterns["spurious"]) == {"background"}
    assert patterns.query("probe == 'swap'")["significant"].tolist() == [leans] * 2
