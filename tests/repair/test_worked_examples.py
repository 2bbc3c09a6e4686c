"""Plans and metrics against examples worked out by hand, and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from bystander.patterns.splits import split_table
from bystander.repair.metrics import curves
from bystander.repair.plans import Counts, four_splits, setting_1, setting_2


def main_given(counts):
    b, m, s, n = counts
    return b / (b + s), m / (m + n)


@pytest.mark.parametrize("counts", [(90, 10, 10, 90), (10, 90, 90, 10)])
def test_setting_1_balances_the_four_splits(counts):
    plan = setting_1(Counts(*counts))
    assert list(plan.probabilities.values()) == pytest.approx([4 / 9] * 4)
    assert plan.counts_after == pytest.approx((90, 90, 90, 90))


def test_tennis_racket_with_person():
    counts = Counts(3361, 33, 60754, 54139)
    plan = setting_2(counts)
    assert plan.delta == pytest.approx(2828.798825)
    assert list(plan.probabilities.values()) == pytest.approx([0.841653920] * 2)
    assert main_given(plan.counts_after) == pytest.approx((0.050206293, 0.050206293))
    main, spurious = (np.repeat(flags, counts)[:, None] == 1 for flags in ([1, 1, 0, 0], [1, 0, 1, 0]))
    assert split_table(main, main, spurious, ~spurious)["bias"].item() == pytest.approx(0.826981, abs=1e-6)


@pytest.mark.parametrize(
    ("counts", "delta", "probabilities", "capped", "after"),
    [
        ((90, 10, 10, 90), 80, [8 / 9, 8 / 9], False, (0.5, 0.5)),
        ((10, 40, 40, 160), 0, [], False, (0.2, 0.2)),
        ((20, 80, 80, 820), 48.062485, [1, 1], True, (0.166667, 0.108696)),
        ((10, 90, 400, 500), 75.609756, [0.840108, 0.151220], False, (0.152542, 0.152542)),
        ((1, 40, 50, 60), 97, [1, 2 / 3], True, (0.312977, 0.4)),
        ((10, 50, 90, 50), None, [1, 1], True, (0.3, 0.5)),
        ((10, 90, 90, 10), None, [1, 1], True, (0.5, 0.9)),
    ],
)
def test_setting_2(counts, delta, probabilities, capped, after):
    plan = setting_2(Counts(*counts))
    assert plan.delta == pytest.approx(delta)
    assert list(plan.probabilities.values()) == pytest.approx(probabilities, abs=1e-6)
    assert plan.capped == capped
    assert main_given(plan.counts_after) == pytest.approx(after, abs=1e-6)


@given(st.tuples(*[st.integers(0, 4) | st.integers(0, 500)] * 4))
def test_no_counts_break_a_plan_or_widen_the_correlation(counts):
    plan = setting_2(Counts(*counts))
    assert all(0 < probability <= 1 for probability in plan.probabilities.values())
    if plan.probabilities:
        before, after = (abs(np.subtract(*main_given(each))) for each in (counts, plan.counts_after))
        assert after < before
        assert plan.capped or after == pytest.approx(0)


MAIN, SPURIOUS = np.array([1, 1, 1, 1, 0, 0, 0, 0]) == 1, np.array([1, 1, 0, 0, 1, 1, 0, 0]) == 1
SCORES = np.array([0.905, 0.805, 0.605, 0.305, 0.705, 0.205, 0.405, 0.105])


@pytest.mark.parametrize(
    ("scores", "prevalence", "expected"),
    [
        (SCORES, 0.5, (0.854167, 0.5, 0.125)),
        (SCORES, 0.1, (0.607955, 0.5, 0.125)),
        (SCORES / 100, 0.5, (0.854167, 0.5, 0.125)),
        (np.array([0.905, 0.805] * 2 + [0.205, 0.105] * 2), 0.5, (1, 0, 0)),
    ],
)
def test_exact_balanced_ap_and_gaps(scores, prevalence, expected):
    areas = curves(scores, MAIN, SPURIOUS, prevalence=prevalence).areas()
    found = [areas[name].item() for name in ("balanced_ap", "recall_gap", "hallucination_gap")]
    assert found == pytest.approx(expected, abs=1e-6)


def test_balanced_ap_is_weighted_ap_even_with_ties():
    rng = np.random.default_rng(0)
    main = rng.random(500) < 0.2
    spurious = rng.random(500) < np.where(main, 0.8, 0.2)
    scores = (main + spurious + rng.normal(size=500)).round(1)
    weights = np.where(main, main.mean(), 1 - main.mean())
    for flags in four_splits(main, spurious).values():
        weights[flags] /= flags.sum()
    areas = curves(scores, main, spurious).areas()
    assert areas["ap"].item() == pytest.approx(average_precision_score(main, scores))
    assert areas["balanced_ap"].item() == pytest.approx(average_precision_score(main, scores, sample_weight=weights))
    assert areas["balanced_ap"] < areas["ap"] - 0.05
