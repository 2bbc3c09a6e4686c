import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from bystander.models.linear import fit_linear
from bystander.statistics import paired_difference, rate, sign_test


def test_rate_and_sign_test_agree_with_scipy():
    test, control, groups = np.arange(50) < 20, (np.arange(50) > 14) & (np.arange(50) < 24), np.arange(50)
    found = rate(test, groups)
    assert (found.low, found.high) == pytest.approx(binomtest(20, 50).proportion_ci(method="wilson"))
    assert sign_test(test, control, groups) == pytest.approx(binomtest(15, 19, alternative="greater").pvalue)


@pytest.mark.parametrize("copies", [1, 8])
def test_paired_interval_covers_the_truth_even_where_a_group_repeats_one_outcome(copies):
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(copies)
    intervals = [paired_difference(*(rng.random((2, 40)) < [[0.4], [0.1]])[:, groups], groups) for _ in range(600)]
    assert 0.93 <= np.mean([each.low <= 0.3 <= each.high for each in intervals]) <= 0.99


@pytest.mark.parametrize("task", ["multilabel", "multiclass"])
def test_linear_fit_agrees_with_scikit_learn(task):
    rng = np.random.default_rng(0)
    features, weights = 3 * rng.normal(size=(300, 6)) + 5, rng.uniform(0.2, 2, 300)
    labels = (features[:, :3] + 3 * rng.normal(size=(300, 3))).argmax(axis=1)
    targets = np.eye(3)[labels] if task == "multiclass" else (labels == 0)[:, None]
    theirs = LogisticRegression(C=1 / (0.1 * weights.sum()), tol=1e-8, max_iter=2000)
    theirs.fit(features, labels if task == "multiclass" else labels == 0, weights)
    assert fit_linear(features, targets, task, 0.1, weights).weight == pytest.approx(theirs.coef_, abs=2e-3)
