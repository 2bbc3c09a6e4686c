import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import bystander
from bystander import BystanderError
from hand_built import shortcut
from worlds import change_json, change_settings, make_audit, shortcut_audit


def repaired(folder, *pairs):
    audit = bystander.open(folder)
    for main, spurious in pairs or [("racket", "person")]:
        audit.label(main, spurious, "spurious")
    audit.mitigate()
    return audit, audit.repairs()[0].patterns


def test_a_repair_beats_the_control_and_changes_only_labelled_rows(tmp_path):
    audit, patterns = repaired(shortcut_audit(tmp_path), ("racket", "person"), ("ball", "person"), ("ball", "net"))
    racket = patterns[2]
    assert racket["conclusion"] == "improved"
    assert racket["after_minus_control"]["hallucination_gap"]["interval"][1] < 0
    assert racket["after"]["balanced_ap"] > racket["control"]["balanced_ap"]
    weights, original = load_file(audit.export(tmp_path / "out.safetensors")), shortcut().state_dict()
    assert weights.keys() == original.keys()
    assert (weights["1.weight"] != original["1.weight"]).any(1).tolist() == [True, False, True, False, False]
    assert (weights["1.bias"] != original["1.bias"]).tolist() == [True, False, True, False, False]


def test_a_negative_pattern_is_repaired_by_pasting(tmp_path):
    def avoiding(rng, split):
        person = rng.random() < 0.5
        racket = rng.random() < (0.4 if split == "test" else 0.03 if person else 0.4)
        return {name for name, present in (("person", person), ("racket", racket)) if present}

    _, (pattern,) = repaired(make_audit(tmp_path, "shortcut", avoiding, {"train": 400, "test": 300}))
    assert [move["target"] for move in pattern["plan"]["moves"]] == ["both", "just_spurious"]
    assert pattern["after_minus_control"]["recall_gap"]["interval"][1] < 0


def test_the_threshold_passes_as_many_photos_as_before(tmp_path):
    _, (pattern,) = repaired(shortcut_audit(tmp_path, threshold=0.8))
    before, after = (pattern[model]["recall"] / pattern[model]["precision"] for model in ("before", "after"))
    assert after == pytest.approx(before, rel=0.05)


def test_too_few_photos_are_stated_in_place_of_figures(tmp_path):
    folder = shortcut_audit(tmp_path)
    change_json(folder / "test.json", lambda document: document.update(images=document["images"][:12]))
    audit, (pattern,) = repaired(folder)
    assert (pattern["conclusion"], pattern["after"]["balanced_ap"]) == ("unverified", None)
    assert f"{pattern['test_counts']['both']} with both" in pattern["reason"]
    assert audit.export(tmp_path / "out").is_file()


def test_a_repair_with_no_unseen_photos_is_unverified(tmp_path):
    _, (pattern,) = repaired(shortcut_audit(tmp_path, trained_on=None))
    assert (pattern["verified"], pattern["before"]["ap"]) == (False, None)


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
