"""By simulation: a model at the limit seldom passes, and one with no reliance seldom fails."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import ndtri

from bystander.causes.gap import Responses
from bystander.config import CheckConfig
from bystander.findings.edited_photos import EditedPhotos
from bystander.findings.measurement import Measurement
from bystander.findings.real_photos import RealPhotos
from bystander.models.answers import Answers
from bystander.models.results import Accuracy
from bystander.patterns.effects import Effects
from bystander.patterns.probes import PROBES
from bystander.patterns.reliance import weigh_pair
from bystander.patterns.results import Outcome
from bystander.patterns.rounds import Tally
from bystander.patterns.sampling import UntilRuledOut
from bystander.patterns.survey import PairTest
from bystander.release.balanced_mix import BalancedMix
from bystander.release.labelled_causes import Earlier, rule_on
from bystander.release.whole_model import Paired, Reference, check_whole_model
from bystander.statistics import mean, rate

LIMIT, RUNS, MOST = 0.1, 200, 0.06
TRANSPLANT = PairTest("a", "b", "transplant")


def unequal_groups(rng, count):
    return np.minimum(rng.zipf(1.6, count), 12).cumsum().searchsorted(np.arange(count), side="right")


def margins_of(rng, accuracy, groups, is_skewed):
    """Photos of one group are alike. Skew changes no answer."""
    normal = (rng.normal(size=groups.max() + 1)[groups] + rng.normal(size=len(groups))) / np.sqrt(2) + ndtri(accuracy)
    return np.expm1(normal) if is_skewed else normal


def real_photos(rng, usual, cost, unusual, is_grouped=False, is_skewed=False):
    count = 240 + unusual
    groups = rng.permutation(count)
    if is_grouped:
        groups = unequal_groups(rng, count)
    is_odd, sides = np.arange(count) < unusual, np.arange(count) % 2
    margins = margins_of(rng, usual - cost * is_odd, groups, is_skewed)
    said = Responses(margins > 0, groups, margins, sides)
    return RealPhotos(said, sides, (sides == 0) != is_odd, (True, False), np.ones(count, bool), True)


def with_transplant(rng, real, drop, spread=0.3):
    """It raises the wrong class's score by `drop` on average, beyond a control that does nothing."""
    hosts = np.flatnonzero(real.kinds(1)[1])
    scores, moves = -real.said.margins[hosts], spread * (rng.exponential(size=(2, len(hosts))) - 1) + [[drop], [0]]

    def said(score):
        return Answers(score, 0.0, score > 0)

    outcomes = [
        Outcome(
            None, at, "", real.said.groups[at], True, said(own), said(own + test), said(own + test), said(own + control)
        )
        for at, own, test, control in zip(hosts, scores, *moves, strict=True)
    ]
    evidence = weigh_pair(Effects.of(outcomes, PROBES["transplant"], 1), PROBES["transplant"], True)
    margins = [real.said.margins[real.kinds(side)[1]] for side in (0, 1)]
    return Measurement(
        real, [EditedPhotos(TRANSPLANT, evidence, evidence.p_value <= 0.05)], margins, False, [TRANSPLANT]
    )


def share_that(result, measure, earlier=None):
    rng = np.random.default_rng(0)
    return np.mean([rule_on(measure(rng), earlier or Earlier(), LIMIT).result == result for _ in range(RUNS)])


@pytest.mark.parametrize("unusual", [2, 12, 50])
@pytest.mark.parametrize(("usual", "is_awkward"), [(0.995, False), (0.85, True), (0.995, True)])
def test_by_real_photos_alone(unusual, usual, is_awkward):
    def measure(cost):
        return lambda rng: Measurement(real_photos(rng, usual, cost, unusual, is_awkward, is_awkward), [], [], True)

    assert share_that("pass", measure(LIMIT)) <= MOST and share_that("fail", measure(0)) <= MOST


@pytest.mark.parametrize("unusual", [2, 12, 50])
@pytest.mark.parametrize("strength", [1, 0.5])
def test_with_an_edit(unusual, strength):
    def measure(cost):
        drop = strength * (ndtri(0.85) - ndtri(0.85 - cost))
        return lambda rng: with_transplant(rng, real_photos(rng, 0.85, cost, unusual, is_grouped=True), drop)

    earlier = Earlier({"transplant": strength})
    assert share_that("pass", measure(LIMIT), earlier) <= MOST and share_that("fail", measure(0), earlier) <= MOST


def test_a_faithful_edit_can_clear_a_model_and_a_weak_one_cannot():
    def honest(rng):
        return with_transplant(rng, real_photos(rng, 0.85, 0, 12), 0)

    assert share_that("pass", honest, Earlier({"transplant": 0.9})) > 0.6
    assert share_that("pass", honest, Earlier({"transplant": 0.2})) == 0


def test_real_photos_convict_a_model_that_was_taught_the_edit():
    def taught(rng):
        return with_transplant(rng, real_photos(rng, 0.96, 0.45, 15), 0)

    assert share_that("fail", taught) > 0.95 and share_that("pass", taught) == 0


def test_an_edit_that_brings_the_class_in_convicts_no_model_that_real_photos_speak_for():
    def honest(rng):
        return with_transplant(rng, real_photos(rng, 0.98, 0, 12), ndtri(0.98) - ndtri(0.68))

    assert share_that("fail", honest) <= MOST and share_that("pass", honest) <= MOST


def test_intervals_cover_with_unequal_groups_and_with_skew():
    rng, covered = np.random.default_rng(0), []
    for _ in range(4000):
        groups = np.append(np.zeros(40, int), np.arange(1, 61))
        estimates = rate(rng.random(61)[groups] < 0.3, groups), mean(rng.normal(0.3, 1, 61)[groups], groups)
        skewed = mean(0.3 * rng.lognormal(-0.5, 1, 40), np.arange(40))
        covered.append([*(each.low <= 0.3 <= each.high for each in estimates), skewed.high >= 0.3])
    assert np.mean(covered, axis=0).min() >= 0.94


def test_all_the_looks_at_a_new_pair_together_seldom_rule_out_one_at_the_limit():
    def said(detected):
        return Answers(8.0 * detected - 4, float(detected), detected)

    rng, ruled_out = np.random.default_rng(0), 0
    for _ in range(RUNS):
        tally = Tally(
            SimpleNamespace(common=SimpleNamespace(probe=PROBES["hide"]), photos=range(900)),
            8,
            UntilRuledOut(LIMIT),
            True,
        )
        while tally.looks:
            for at in range(len(tally.outcomes), tally.looks[0].photos):
                test, control = map(said, rng.random(2) >= (LIMIT + 0.03, 0.03))
                tally.outcomes.append(Outcome(None, at, "", at, False, said(True), test, test, control))
            tally.weigh(False)
        ruled_out += tally.evidence.p_value == 1
    assert ruled_out / RUNS <= MOST


def test_a_fall_on_the_same_photos_with_none_gained_fails():
    labels = np.eye(2, dtype=bool)[np.arange(300) % 2]
    model = SimpleNamespace(labels=labels, data=SimpleNamespace(groups=np.arange(300)))
    sides = [(model, Answers(None, None, labels == (np.arange(300) < right)[:, None])) for right in (240, 223)]
    then, now = (Accuracy(on_unseen=True, images=300, mean_ap=1, top_1=right / 300, classes=[]) for right in (240, 223))
    reference = Reference(then, now, Paired(sides, np.ones(300, bool)))
    results = [
        check_whole_model(each, BalancedMix(), [], CheckConfig())[0].result
        for each in (reference, replace(reference, paired=None))
    ]
    assert results == ["fail", "inconclusive"]
