"""The rungs above the head: when they are climbed, and that they leave the user's file as it was laid out."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import bystander
from bystander import BystanderError
from bystander.config import ModelConfig
from bystander.models.pretrained import find_pretrained
from bystander.models.sources.loaders import load_classifier
from bystander.repair import ladder
from bystander.repair.erasing import erasure
from bystander.repair.head_parts import Backbone
from bystander.repair.rungs import RUNGS, Listed
from plain_worlds import has_sticker, layered, table_audit
from worlds import change_settings

COUNTS = {"train": 240, "test": 450}


def audit_of(folder, own, base, bias=True, **settings):
    """`own` and `base` say how much of the subject each network's features keep."""
    table_audit(folder, "layered" if bias else "layered_with_no_bias", COUNTS, share=0.8)
    save_file(layered(own, bias).state_dict(), folder / "own.safetensors")
    save_file(layered(base).state_dict(), folder / "base.safetensors")
    change_settings(folder, weights="own.safetensors", **{"base": "base.safetensors"} | settings)
    audit = bystander.open(folder)
    audit.label("kind0", "source", "spurious")
    return audit


def repaired(audit, *strategy, **options):
    audit.mitigate(*strategy, **options)
    return audit.repairs()[0].patterns[0]


def test_a_backbone_that_forgot_the_subject_is_moved_back(tmp_path, cli):
    audit = audit_of(tmp_path, own=0, base=1)
    code, out, err = cli("mitigate", audit.path)
    (pattern,) = audit.repairs()[0].patterns
    assert code == 0 and "rewind" in pattern.strategy and pattern.conclusion == "improved"
    assert out.startswith("Unusual photos 0% to 100%.") and "will take about" in err
    exported = audit.export(tmp_path / "repaired.safetensors")
    assert load_file(exported).keys() == layered().state_dict().keys()
    assert audit.check(exported)["result"] == "pass" and repaired(audit, "head").conclusion != "improved"


def test_a_backbone_that_learnt_the_subject_is_kept(tmp_path):
    audit = audit_of(tmp_path, own=1, base=0)
    pattern, exported = repaired(audit), load_file(audit.repairs()[0].weights)
    assert pattern.cost_after.unusual.value == pattern.cost_after.usual.value == 1
    assert torch.equal(exported["1.0.weight"], layered(1).state_dict()["1.0.weight"])
    assert repaired(audit, "rewind").cost_after.usual.value < 0.9


def test_a_last_layer_with_no_bias_is_repaired_and_gains_none(tmp_path):
    audit = audit_of(tmp_path, own=1, base=1, bias=False)
    assert repaired(audit).cost_after.unusual.value == 1
    assert "2.bias" not in load_file(audit.export(tmp_path / "repaired.safetensors"))


def test_with_no_pretrained_weights_the_rung_is_skipped_and_they_can_be_named(tmp_path, monkeypatch):
    audit = audit_of(tmp_path, own=0, base=1)
    settings = tmp_path / "audit.toml"
    settings.write_text(settings.read_text().replace('base = "base.safetensors"', ""))
    monkeypatch.setattr(ladder, "ALLOWED_PASSES_EACH", 0)
    monkeypatch.setattr(ladder, "ALLOWED_SECONDS", {"other": 0})
    why = repaired(audit).why
    assert "`rewind` was skipped" in why and "--base" in why and "`--strategy last-block`, would take about" in why
    with pytest.raises(BystanderError, match="does not name the pretrained weights"):
        audit.mitigate("rewind")
    monkeypatch.chdir(tmp_path / "data")
    assert repaired(audit, "rewind", base="../base.safetensors").conclusion == "improved"
    change_settings(tmp_path, base="base.safetensors")
    assert audit.repairs()[0].changes() == []


@pytest.mark.parametrize("name", ["resnet10t", "vit_tiny_patch16_224"])
def test_only_weights_that_the_model_descends_from_are_taken(tmp_path, name):
    torch.manual_seed(0)
    base, stranger, own = (timm.create_model(name, num_classes=count).state_dict() for count in (10, 10, 2))
    tuned = {
        key: base[key] + 0.1 * each if each.shape == base[key].shape and each.dim() else each
        for key, each in own.items()
    }
    for file, tensors in (
        ("base", {f"encoder.{key}": each for key, each in base.items()}),
        ("stranger", stranger),
        ("own", tuned),
    ):
        save_file(tensors, tmp_path / f"{file}.safetensors")
    config = ModelConfig(source=f"timm:{name}", weights=tmp_path / "own.safetensors", classes=["a", "b"])
    classifier = load_classifier(config, tmp_path)
    pretrained = find_pretrained(classifier, config, tmp_path, "base.safetensors")
    rewound = pretrained.rewound(classifier, 1).module.state_dict()
    layers = [key for key in own if own[key].shape == base[key].shape and own[key].dim()]
    assert pretrained.was_fine_tuned and all(torch.allclose(rewound[key], base[key]) for key in layers)
    with pytest.raises(BystanderError, match="not fine-tuned from"):
        find_pretrained(classifier, config, tmp_path, "stranger.safetensors")


class Replacing:
    def passes(self, foothold):
        return 0

    def backbone(self, foothold):
        model = foothold.best[0].part.model
        classifier = replace(model.classifier, module=layered(1).requires_grad_(False))
        return Backbone(model.with_classifier(classifier), False, keeps_head=False)


REPLACING = Replacing()


def test_a_strategy_is_one_object_and_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(RUNGS, "replace", Listed("taking another backbone", f"{__name__}:REPLACING"))
    pattern = repaired(audit_of(tmp_path, own=0, base=0), "replace")
    assert (pattern.strategy, pattern.conclusion) == ("replace+adjust+erase", "improved")


def test_a_fill_that_would_be_ignored_is_refused(repaired_folder):
    with pytest.raises(BystanderError, match="is for SPIRE's edits"):
        bystander.open(repaired_folder).mitigate(fill="inpaint")


def test_two_exports_of_one_repair_are_the_same_file(repaired_folder, tmp_path):
    audit = bystander.open(repaired_folder)
    first = audit.export(tmp_path / "repaired.pt").read_bytes()
    assert audit.export(tmp_path / "repaired.pt").read_bytes() == first == audit.export(tmp_path / "b.pt").read_bytes()


def test_a_second_test_set_goes_by_its_own_photos(tmp_path):
    audit = audit_of(tmp_path / "audit", own=1, base=1)
    other = table_audit(tmp_path / "other", "layered", {"test": 500}, share=0.8, source="")
    table = (other / "labels.csv").read_text().splitlines()
    # Every photo here is usual, so the repair has nothing to gain.
    usual = [
        line + ("a" if "kind0" in line else "b")
        for line in table[1:]
        if has_sticker(other / line.split(",")[0]) == ("kind0" in line)
    ]
    (other / "labels.csv").write_text("\n".join([table[0], *usual]))
    pattern = repaired(audit, also_score=other / "labels.csv")
    assert (pattern.conclusion, pattern.elsewhere.conclusion) == ("improved", "unverified")


@pytest.mark.parametrize("leaning", [0, 3])
def test_erasing_takes_out_what_is_there_and_no_more(leaning):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=400)
    present = ((classes == 1) ^ (rng.random(400) < 0.1))[:, None]
    probed = 4 * present + rng.normal(0, 0.2, (400, 1))
    logits = 2 * classes[:, None] + leaning * present + rng.normal(size=(400, 1))
    assert 4 * erasure(logits, probed, classes, present).weight.item() == pytest.approx(-leaning, abs=0.35)
    assert not erasure(logits, probed, classes, classes[:, None] == 1).weight.any()
