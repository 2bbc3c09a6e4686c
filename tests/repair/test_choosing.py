"""The strategies and the choice among them, on arrays."""

from dataclasses import replace

import numpy as np
import pytest

from bystander import BystanderError
from bystander.models.linear import LinearFit, fit_linear
from bystander.repair.choosing import LEAVING
from bystander.repair.fitting import Fitter, Photos, Start
from bystander.repair.metrics import MainAnswers, measures
from bystander.repair.plans import Counts, plan_for
from bystander.repair.problem import Pattern, Problem
from bystander.repair.recipes import Recipe
from bystander.repair.weighting import group_weights, shifted
from repairs import choose

TRAIN, VAL, TEST = (np.repeat([0, 1, 2], [1500, 900, 900]) == split for split in range(3))


def fitter_of(task, agreement=0.9, val=VAL):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=len(TRAIN))
    present = (classes == 1) ^ (rng.random(len(TRAIN)) > np.where(TRAIN, agreement, 0.5))
    features = rng.normal(size=(len(TRAIN), 6)).astype(np.float32)
    features[:, :2] += np.column_stack([2 * classes, 5 * present])
    problem = Problem(task, features, classes, 2, [Pattern(1, present)], np.arange(len(TRAIN)))
    own = fit_linear(features[TRAIN], problem.targets(classes[TRAIN]), task, 0.01)
    return problem, Fitter(problem, Start(own), Photos(TRAIN, val, VAL))


def on_test(problem, fit):
    logits = fit.logits(problem.features[TEST])
    predictions = problem.predictions(logits, TEST)
    said = MainAnswers(problem.scores(logits, TEST, 1), predictions == 1, problem.correct(predictions, TEST))
    return {
        key: value[0] for key, value in measures(said, problem.classes[TEST] == 1, problem.present[TEST, 0]).items()
    }


def test_the_worked_example_of_spire_r():
    moved = shifted(np.array([[1.0, 3]]), np.array([True]), np.array([2.0, 0]), 0)
    assert moved[0] == pytest.approx([1 - 29 * 0.2, 3])


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
@pytest.mark.parametrize("name", ["reweight", "balance", "adjust", "spire-r", "balance+val-only", "erase"])
def test_each_strategy_narrows_the_gap(task, name):
    problem, fitter = fitter_of(task)
    control, after = (on_test(problem, fitter.fit(Recipe.parse(each))) for each in ("retrain", name))
    assert after["hallucination_gap"] < control["hallucination_gap"] / 2
    assert Recipe.parse(name).name == name


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_the_budget_limits_what_is_lost(task):
    _, fitter = fitter_of(task)
    (free, standard), (tight, _) = (choose(fitter, budget) for budget in (None, 0.03))
    assert not tight.strategy.recipe.leaves and standard.cost(tight) <= 0.03 < standard.cost(free)
    assert standard.gain(free) > standard.gain(tight) > 0


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_where_no_repair_fits_the_budget_the_model_is_left(task):
    _, fitter = fitter_of(task)
    free_of_cost, standard = choose(fitter, 0)
    assert standard.cost(free_of_cost) <= 1e-9
    assert choose(fitter, -0.02)[0].strategy.recipe == LEAVING and fitter.fit(LEAVING) is fitter.own


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_with_nothing_to_gain_nothing_is_lost(task):
    problem, fitter = fitter_of(task, agreement=0.5)
    before, after = (on_test(problem, fitter.fit(each)) for each in (LEAVING, choose(fitter)[0].strategy.recipe))
    assert after["balanced_accuracy"] > before["balanced_accuracy"] - 0.01


def test_a_head_with_no_bias_is_repaired_as_well_as_one_with():
    problem, fitter = fitter_of("multiclass")
    problem = replace(problem, features=problem.features + 3)
    start = Start(LinearFit(fitter.own.weight, np.zeros(2, np.float32)))
    fits = [
        Fitter(problem, replace(start, has_bias=has), fitter.photos).fit(Recipe.parse("adjust"))
        for has in (True, False)
    ]
    with_bias, without = (on_test(problem, fit)["worst_accuracy"] for fit in fits)
    assert not fits[1].bias.any() and without > with_bias - 0.05


def test_only_the_labels_of_the_training_and_choosing_photos_are_read():
    problem, fitter = fitter_of("multilabel", val=np.zeros_like(VAL))

    def outcome(wrong):
        relabelled = replace(problem, classes=np.where(wrong, 1 - problem.classes, problem.classes))
        own = Fitter(relabelled, fitter.start, fitter.photos)
        choice, _ = choose(own, 0.05)
        return choice.strategy.recipe, choice, own.fit(choice.strategy.recipe).weight.tolist()

    honest = outcome(np.zeros_like(TEST))
    assert not honest[0].leaves
    assert outcome(TEST) == honest != outcome(VAL)


def test_weights_make_several_attributes_independent_of_the_class():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=3000)
    present = rng.random((3000, 2)) < np.array([[0.8, 0.3], [0.2, 0.3], [0.4, 0.7]])[classes]
    weights = group_weights(classes, present, np.ones(3000), equal=False)
    for number in range(3):
        shares = np.average(present[classes == number], 0, weights[classes == number])
        assert shares == pytest.approx(present.mean(axis=0), abs=0.005)


def test_the_setting_follows_the_task_and_the_counts():
    balanced, skewed = Counts(90, 10, 10, 90), Counts(20, 80, 80, 820)
    assert [plan_for(*each).setting for each in ((balanced, True), (skewed, True), (skewed, False))] == [1, 2, 3]
    assert plan_for(skewed, False).counts_after == (100, 100, 900, 900)


@pytest.mark.parametrize("name", ["best", "spire:x", "adjust:9", "spire:nan"])
def test_an_unknown_strategy_is_refused(name):
    with pytest.raises(BystanderError, match="is no strategy"):
        Recipe.parse(name)
