import json

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import bystander
from bystander import BystanderError
from hand_built import shortcut
from worlds import change_json, change_settings, correlated, make_audit, pair, scene_audit, shortcut_audit, write_data


def repaired(folder, *pairs, strategy="auto", **options):
    audit = bystander.open(folder)
    for main, spurious in pairs or [("racket", "person")]:
        audit.label(main, spurious, "spurious")
    audit.mitigate(strategy, **options)
    return audit, audit.repairs()[0].patterns


def test_a_repair_beats_the_control_and_changes_only_labelled_rows(tmp_path):
    # In this world the person is worth 8 points of AP.
    pairs = ("racket", "person"), ("ball", "person"), ("ball", "net")
    audit, patterns = repaired(shortcut_audit(tmp_path), *pairs, budget=0.15)
    racket = patterns[2]
    assert racket.conclusion == "improved"
    assert racket.strategy.startswith("pair:") and racket.training_mix.lost <= racket.budget
    assert racket.after_minus_before["hallucination_gap"].interval[1] < 0
    assert racket.after_minus_control["hallucination_gap"].interval[1] < 0
    assert racket.after.balanced_ap > racket.control.balanced_ap
    weights, original = load_file(audit.export(tmp_path / "out.safetensors")), shortcut().state_dict()
    assert weights.keys() == original.keys()
    assert (weights["1.weight"] != original["1.weight"]).any(1).tolist() == [True, False, True, False, False]
    assert (weights["1.bias"] != original["1.bias"]).tolist() == [True, False, True, False, False]


def test_a_repair_that_the_budget_cuts_short_says_so_and_what_more_would_buy(tmp_path):
    audit, (pattern,) = repaired(shortcut_audit(tmp_path), budget=0.06)
    assert (pattern.conclusion, audit.repairs()[0].summary.check_of(pattern).result) == ("partly repaired", "fail")
    assert 0 < pattern.training_mix.lost <= 0.06 and "would buy" in pattern.why


def test_a_negative_pattern_is_repaired_by_pasting(tmp_path):
    def avoiding(rng, split):
        person = rng.random() < 0.5
        racket = rng.random() < (0.4 if split == "test" else 0.03 if person else 0.4)
        return {name for name, present in (("person", person), ("racket", racket)) if present}

    _, (pattern,) = repaired(make_audit(tmp_path, "shortcut", avoiding, {"train": 400, "test": 300}), strategy="spire")
    assert [move.target for move in pattern.plan.moves] == ["both", "just_spurious"]
    assert pattern.after_minus_control["recall_gap"].interval[1] < 0


def test_the_threshold_passes_as_many_photos_as_before(tmp_path):
    alike = {"train": 700, "test": 500}
    _, (pattern,) = repaired(
        make_audit(tmp_path, "shortcut", lambda rng, _: correlated(rng, "train"), alike, threshold=0.8)
    )
    before, after = (own.recall / own.precision for own in (pattern.before, pattern.after))
    assert after == pytest.approx(before, rel=0.1)


def test_too_few_photos_are_stated_in_place_of_figures(tmp_path):
    folder = shortcut_audit(tmp_path)
    change_json(folder / "test.json", lambda document: document.update(images=document["images"][:12]))
    audit, (pattern,) = repaired(folder)
    assert (pattern.conclusion, pattern.after.balanced_ap) == ("unverified", None)
    assert f"{pattern.test_counts['both']} with both" in pattern.reason
    assert audit.export(tmp_path / "out").is_file()


def test_a_repair_with_no_unseen_photos_is_unverified(tmp_path):
    _, (pattern,) = repaired(shortcut_audit(tmp_path, trained_on=None))
    assert (pattern.verified, pattern.before.ap) == (False, None)


def test_the_export_keeps_the_users_layout_and_never_overwrites(tmp_path):
    own = tmp_path / "own.ckpt"
    state = {f"module.{key}": value for key, value in shortcut().state_dict().items()}
    torch.save({"epoch": 3, "state_dict": state}, own)
    content = own.read_bytes()
    audit, _ = repaired(shortcut_audit(tmp_path, weights="own.ckpt"))
    exported = torch.load(audit.export(tmp_path / "new.ckpt"))
    assert (exported["epoch"], exported["state_dict"].keys()) == (3, state.keys())
    assert not np.allclose(exported["state_dict"]["module.1.weight"], state["module.1.weight"])
    (tmp_path / "notes.pt").write_text("mine")
    for path, overwrite in ((own, True), (tmp_path / "notes.pt", False)):
        with pytest.raises(BystanderError, match="Choose another name"):
            audit.export(path, overwrite=overwrite)
    assert (own.read_bytes(), (tmp_path / "notes.pt").read_text()) == (content, "mine")
    change_settings(tmp_path, threshold=0.3)
    with pytest.raises(BystanderError, match="out of date"):
        audit.export(tmp_path / "stale.pt")


def test_a_model_with_no_linear_head_says_why_it_cannot_be_repaired(tmp_path):
    with pytest.raises(BystanderError, match="final linear layer"):
        repaired(make_audit(tmp_path))


def test_the_scoring_photos_labels_change_neither_the_choice_nor_the_weights(tmp_path):
    audit, (first,) = repaired(make_audit(tmp_path, "shortcut", correlated, {"train": 300, "val": 150, "test": 150}))
    weights = audit.repairs()[0].weights.read_bytes()

    def relabel(document):
        for each in document["annotations"]:
            each["image_id"] = (each["image_id"] + (each["category_id"] == 0)) % 150

    change_json(tmp_path / "test.json", relabel)
    _, (second,) = repaired(tmp_path)
    assert second.after.ap < first.after.ap - 0.1
    assert (second.strategy, second.candidates) == (first.strategy, first.candidates)
    assert audit.repairs()[0].weights.read_bytes() == weights


def test_leaving_the_model_keeps_its_weights_and_says_so(tmp_path):
    audit, (pattern,) = repaired(shortcut_audit(tmp_path), strategy="leave")
    assert pattern.conclusion == "leave as it is"
    assert torch.equal(load_file(audit.repairs()[0].weights)["1.weight"], shortcut()[1].weight)


def test_a_softmax_is_repaired_by_an_object_and_is_mixed_while_it_leans_on_the_unjudged(tmp_path):
    audit, (pattern,) = repaired(scene_audit(tmp_path), ("court", "person"), budget=0.3)
    assert pattern.conclusion == "mixed" and "nobody has judged" in pattern.reason
    for name in ("racket", "ball", "net", "bench"):
        audit.label("court", name, "valid")
    _, (pattern,) = repaired(tmp_path, ("court", "person"), budget=0.3)
    assert (pattern.conclusion, pattern.plan.setting, pattern.unknown_photos) == ("improved", 3, 0)
    assert pattern.after.worst_accuracy > pattern.control.worst_accuracy + 0.1


def test_a_softmax_is_repaired_by_a_column_as_far_as_the_budget_goes(tmp_path):
    # Equal weights would cost 19 points on the training mix. It takes this many photos to measure a cost to 4 points.
    audit, (pattern,) = repaired(scene_audit(tmp_path, test=1200), ("court", "crowded"), budget=0.16)
    assert (pattern.conclusion, pattern.plan.setting, pattern.unknown_photos) == ("partly repaired", 3, 10)
    assert audit.repairs()[0].summary.check_of(pattern).result == "fail"
    assert pattern.training_mix.lost <= 0.16
    assert pattern.after.worst_accuracy > pattern.control.worst_accuracy + 0.1


def test_a_repair_is_scored_elsewhere_and_scanned_again_with_another_fill(tmp_path):
    write_data(tmp_path / "other", correlated, {"test": 160}, 70, 70)
    audit, (pattern,) = repaired(shortcut_audit(tmp_path / "audit"), also_score=tmp_path / "other" / "test.json")
    assert sum(pattern.elsewhere.test_counts.values()) == 160
    assert pattern.elsewhere.after.hallucination_gap < pattern.elsewhere.before.hallucination_gap
    row = audit.compare().iloc[0]
    assert row.main == "racket" and 25 <= row.images <= pair(audit.scan()).unseen_images
    assert row.change_high < 0
    judgement = audit.comparisons()[0].summary.check
    assert judgement == audit.repairs()[0].summary.check
    assert {each.fill for each in judgement.of_pattern("racket", "person").measured} >= {"grey", "blur"}


def test_the_edits_and_the_weights_export_for_other_training_code(tmp_path):
    audit, _ = repaired(shortcut_audit(tmp_path / "audit"))
    count = audit.export_augmented(tmp_path / "edited")
    images = json.loads((tmp_path / "edited" / "annotations.json").read_text())["images"]
    assert len(images) == count and {len({"racket", "person"} & set(each["labels"])) for each in images} == {1}
    edited = bystander.init(tmp_path / "again", tmp_path / "edited").preflight()
    assert sum(edited.summary.data.splits.values()) == count
    weights = pd.read_csv(audit.export_photo_weights(tmp_path / "weights.csv"))
    assert len(weights) == 300 and weights["weight for racket"].max() > 2


def test_all_layers_can_be_retrained(tmp_path):
    folder = shortcut_audit(tmp_path, source="python:models.py:deep_shortcut")
    audit, (pattern,) = repaired(folder, strategy="spire+adjust", all_layers=True)
    assert pattern.strategy == "all-layers+spire+adjust"
    assert not torch.equal(load_file(audit.repairs()[0].weights)["1.weight"], torch.eye(5))
    assert pattern.after.hallucination_gap < pattern.before.hallucination_gap
