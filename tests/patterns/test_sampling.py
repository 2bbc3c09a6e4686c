"""Stopping early must not cost the intervals their coverage, nor let false patterns through."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import bystander
from bystander.models.answers import Answers
from bystander.patterns import scanning
from bystander.patterns.effects import Effects
from bystander.patterns.probes import PROBES
from bystander.patterns.ranking import rank_pairs
from bystander.patterns.reliance import weigh_pair
from bystander.patterns.results import Outcome
from bystander.patterns.rounds import Tally
from bystander.patterns.sampling import WhilePromising
from bystander.patterns.survey import PairTest
from worlds import correlated, make_audit, pair

RUNS = 300


def said(detected):
    return Answers(8.0 * detected - 4, float(detected), detected)


def simulated(rng, flip, control):
    trials = SimpleNamespace(common=SimpleNamespace(probe=PROBES["hide"]), photos=range(900))
    tally = Tally(trials, 8.0, WhilePromising(), False)
    while tally.looks:
        for number in range(len(tally.outcomes), tally.looks[0].photos):
            tally.outcomes.append(Outcome(None, number, "", number, False, said(True), said(rng.random() >= flip)))
        for place in tally.awaiting_control():
            outcome = tally.outcomes[place]
            tally.outcomes[place] = replace(outcome, test=outcome.edited, control=said(rng.random() >= control))
        tally.weigh(False)
    return tally.evidence


@pytest.mark.parametrize(
    ("flip", "control"), [(0.1, 0.1), (0.3, 0.3), (0.5, 0.5), (0.25, 0.1), (0.45, 0.25), (0.95, 0.02)]
)
def test_intervals_cover_and_p_values_hold_wherever_a_pair_stops(flip, control):
    rng = np.random.default_rng(0)
    runs = [simulated(rng, flip, control) for _ in range(RUNS)]
    assert np.mean([each.flip_low <= flip <= each.flip_high for each in runs]) >= 0.93
    assert (
        np.mean([each.excess is None or each.excess_low <= flip - control <= each.excess_high for each in runs]) >= 0.93
    )
    # A flip moves the score by the whole separation, so the true shift is the true excess.
    assert np.mean([each.shift is None or each.shift_low <= flip - control <= each.shift_high for each in runs]) >= 0.93
    found = np.mean([each.p_value <= 0.05 for each in runs])
    assert found <= 0.05 if flip == control else found >= (0.9 if flip >= 0.4 else 0.3)
    assert flip != control or np.mean([each.images for each in runs]) < 300


def outcomes_of(test_moves, control_moves):
    def answer(move):
        return Answers(move - 8, 0.0, False)

    return [
        Outcome(None, at, "", at, False, answer(0), answer(test), answer(test), answer(control))
        for at, (test, control) in enumerate(zip(test_moves, control_moves, strict=True))
    ]


@pytest.mark.parametrize(("rise", "is_found"), [(0, False), (1, True)])
def test_a_transplant_must_raise_the_score_and_not_only_lower_it_less_than_its_control(rise, is_found):
    noise, probe = np.random.default_rng(0).normal(0, 0.3, (2, 48)), PROBES["transplant"]
    evidence = weigh_pair(Effects.of(outcomes_of(noise[0] + rise, noise[1] - 1), probe, 4), probe, False)
    assert (evidence.p_value < 0.05) == is_found


def test_a_pair_that_stopped_early_is_not_ranked_under_a_weaker_one_for_that():
    rng, evidence = np.random.default_rng(0), {}
    for name, drop, count, level in (("weak", 0.16, 200, 0.05), ("strong", 0.22, 64, 0.002)):
        noise = rng.normal(0, 0.2, count)
        effects = Effects.of(outcomes_of(noise - noise.mean() - drop, np.zeros(count)), PROBES["hide"], 1)
        evidence[PairTest("racket", name, "hide")] = replace(
            weigh_pair(effects, PROBES["hide"], False, level), available=900
        )
    assert rank_pairs(evidence, [{}, {}])["spurious"].tolist() == ["strong", "weak"]


def test_a_sampled_scan_finds_the_same_with_fewer_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "MIN_TRIALS_TO_SAMPLE", 0)
    audit = bystander.open(make_audit(tmp_path, contents=correlated, counts={"test": 400}))
    sampled, passes = audit.scan(), audit.latest_scan().summary.forward_passes
    whole = audit.scan(exhaustive=True)
    assert audit.latest_scan().summary.forward_passes > 0.1 * passes
    assert [set(map(tuple, each.query("significant")[["main", "spurious"]].values)) for each in (sampled, whole)].count(
        {(name, "person") for name in ("racket", "ball", "net", "bench")}
    ) == 2
    assert (pair(sampled, "racket", "ball").sampled, pair(sampled, "racket", "ball").images) == (True, 8)
    assert not whole["sampled"].any()
