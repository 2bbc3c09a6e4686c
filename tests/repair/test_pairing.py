"""A repair removes the reliance, keeps what the user's head knew, and says what the gate says."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import bystander
import fooling_models
from bystander import BystanderError
from bystander.models.linear import LinearFit, fit_linear
from bystander.repair.fitting import Fitter, Photos, Start
from bystander.repair.problem import Pattern, Problem, Rest
from hand_built import deep_shortcut, shortcut
from repairs import choose
from worlds import change_settings, correlated, make_audit, scene_audit, shortcut_audit

MAINS = ("racket", "ball", "net", "bench")


def labelled(folder):
    audit = bystander.open(folder)
    audit.scan()
    for main in MAINS:
        audit.label(main, "person", "spurious" if main == "racket" else "valid")
    return audit


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    return labelled(shortcut_audit(tmp_path_factory.mktemp("audit")))


@pytest.mark.parametrize(
    ("strategy", "conclusion", "result"),
    [
        ("pair:1+adjust", "improved", "pass"),
        ("adjust:0.4", "partly repaired", "fail"),
        ("leave", "leave as it is", "fail"),
    ],
)
def test_check_compare_and_the_conclusion_agree(audit, tmp_path, strategy, conclusion, result):
    audit.mitigate(strategy, budget=0.3)
    repair, weights = audit.repairs()[0].summary, audit.export(tmp_path / "repaired.safetensors")
    checked = audit.check(weights)
    compared = audit.compare(weights).query("main == 'racket' and spurious == 'person' and probe == 'hide'").iloc[0]
    assert (repair.patterns[0].conclusion, checked["result"], compared.result) == (conclusion, result, result)
    assert repair.check.reason == checked["reason"] == audit.comparisons()[0].summary.check.reason


def test_a_repair_that_costs_more_than_its_budget_is_not_called_improved(audit):
    audit.mitigate("pair:1+adjust", budget=0.01)
    (pattern,) = audit.repairs()[0].summary.patterns
    assert pattern.training_mix.lost > pattern.budget and pattern.conclusion == "over budget"


def test_the_same_weights_score_the_same_in_every_repair(audit):
    for strategy in ("auto", "reweight"):
        audit.mitigate(strategy)
    first, second = (repair.summary.patterns[0] for repair in audit.repairs()[:2])
    assert first.before == second.before and first.test_counts == second.test_counts


def test_compare_fails_a_model_that_sees_nothing(audit, tmp_path):
    model = shortcut()
    model[1].weight.data[0], model[1].bias.data[0] = 0, -4
    save_file(model.state_dict(), tmp_path / "blind.safetensors")
    compared = audit.compare(tmp_path / "blind.safetensors").query("main == 'racket' and spurious == 'person'")
    assert set(compared["other_flip_rate"]) == {0} and set(compared["result"]) == {"fail"}


def test_an_export_says_how_to_load_it_and_what_it_was_fitted_on(audit, tmp_path):
    audit.mitigate("reweight")
    audit.export(tmp_path / "repaired.pt")
    card = json.loads((tmp_path / "repaired.pt.card.json").read_text())
    assert (card["classes"][0], card["fitted_on"], card["mean"]) == ("racket", ["train"], [0, 0, 0])
    assert "pad" in card["input"].values() and card["used_photos"]


def changed_tensors(audit, model):
    after = load_file(audit.repairs()[0].weights)
    return {name for name, tensor in model.state_dict().items() if not torch.equal(tensor, after[name])}


def test_more_layers_change_only_where_they_are_asked_to(tmp_path):
    audit = labelled(make_audit(tmp_path, "deep_shortcut", correlated, {"train": 60, "test": 200}))
    audit.mitigate("leave", all_layers=True)
    assert not changed_tensors(audit, deep_shortcut())
    with pytest.raises(BystanderError, match="not both"):
        audit.mitigate(last_block=True, all_layers=True)
    audit.mitigate("pair:1", last_block=True, budget=0.3)
    check = audit.repairs()[0].summary.check.of_pattern("racket", "person")
    assert "1.weight" in changed_tensors(audit, deep_shortcut()) and check.shift_removed.low > 0


def test_some_outputs_of_a_wide_softmax_are_repaired_and_the_rest_are_untouched(tmp_path):
    classes = ["court", "street", *(f"other {number}" for number in range(38))]
    source = f"python:{fooling_models.__file__}:wide_court_or_street"
    change_settings(scene_audit(tmp_path), source=source, classes=classes)
    audit = bystander.open(tmp_path)
    audit.scan()
    audit.label("court", "person", "spurious")
    audit.mitigate(budget=0.3)
    repair, before = audit.repairs()[0], fooling_models.wide_court_or_street().state_dict()
    after = load_file(repair.weights)
    assert all(torch.equal(after[name][1:], before[name][1:]) for name in ("1.weight", "1.bias"))
    assert repair.summary.check.of_pattern("court", "person").shift_removed.low > 0.2


def drawn(rng, classes, centres, agreement):
    """Features of noisy classes, and an attribute that goes with class 0 as often as `agreement` says."""
    present = (classes == 0) ^ (rng.random(len(classes)) > agreement)
    features = (centres[classes] + rng.normal(size=(len(classes), centres.shape[1]))).astype(np.float32)
    features[:, 0] += 2 * present
    return features, present


def accuracy(head, features, classes):
    return (head.logits(features).argmax(axis=1) == classes).mean()


@pytest.mark.parametrize("seed", range(5))
def test_a_head_that_learnt_from_ten_times_the_photos_loses_no_more_than_the_budget(seed):
    rng = np.random.default_rng(seed)
    centres, classes = 0.17 * rng.normal(size=(4, 200)), rng.integers(4, size=8400)
    features, present = drawn(rng, classes, centres, 0.85)
    own = fit_linear(features[:3000], np.eye(4, dtype=bool)[classes[:3000]], "multiclass", 0.01)
    audited, unseen, is_train = np.r_[2700:3400], np.r_[3400:8400], np.arange(700) < 300
    problem = Problem(
        "multiclass", features[audited], classes[audited], 4, [Pattern(0, present[audited])], np.arange(700)
    )
    fitter = Fitter(problem, Start(own), Photos(is_train, np.zeros(700, bool), ~is_train))
    choice = choose(fitter, 0.05)[0].strategy
    afresh = fit_linear(problem.features[is_train], problem.targets(problem.classes[is_train]), "multiclass", 0.1)
    before, after, from_nothing = (
        accuracy(head, features[unseen], classes[unseen]) for head in (own, fitter.fit(choice.recipe), afresh)
    )
    assert before - after <= min(0.05, before - from_nothing - 0.02)
    balanced, _ = drawn(rng, classes[unseen], centres, 0.5)
    before, after = (accuracy(head, balanced, classes[unseen]) for head in (own, fitter.fit(choice.recipe)))
    assert after >= before - 0.005


@pytest.mark.parametrize("seed", range(5))
def test_a_thousand_classes_with_two_photos_each_lose_no_more_than_the_budget(seed):
    rng = np.random.default_rng(seed)
    centres = 0.6 * rng.normal(size=(1000, 64))
    centres[:, 0] = 2 * (np.arange(1000) == 0)
    own = LinearFit(centres.astype(np.float32), (-(centres**2).sum(axis=1) / 2).astype(np.float32))
    centres[:, 0], classes, is_train = 0, np.tile(np.arange(1000), 3), np.arange(3000) < 2000
    features, present = drawn(rng, classes, centres, 0.9)
    others = LinearFit(own.weight[1:], own.bias[1:])
    rest = Rest(others, others.logits(features).argmax(axis=1) + 1 == classes)
    problem = Problem(
        "multiclass", features, np.minimum(classes, 1), 2, [Pattern(0, present)], np.arange(3000), rest=rest
    )
    fitter = Fitter(
        problem, Start(LinearFit(own.weight[:1], own.bias[:1])), Photos(is_train, np.zeros(3000, bool), ~is_train)
    )
    row = fitter.fit(choose(fitter, 0.05)[0].strategy.recipe)
    repaired = LinearFit(np.vstack([row.weight, others.weight]), np.append(row.bias, others.bias))
    unseen_classes = np.r_[np.tile(np.arange(1000), 4), np.zeros(200, int)]
    unseen, _ = drawn(rng, unseen_classes, centres, 0.9)
    for chosen, allowed in ((np.r_[:4000], 0.01), (np.r_[4000:4200], 0.1)):
        before, after = (accuracy(head, unseen[chosen], unseen_classes[chosen]) for head in (own, repaired))
        assert before > 0.6 and before - after <= allowed
