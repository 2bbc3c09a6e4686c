"""The one measure of a group's gap, and the directions that find what no list names."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from bystander.causes.directions import Direction, find_directions
from bystander.causes.gap import Responses, gap_between, lower_score_test


def responses(margins, groups=None, strata=None):
    return Responses(margins > 0, np.arange(len(margins)) if groups is None else groups, margins, strata)


def test_with_one_stratum_the_test_is_scipys():
    margins, odd = np.random.default_rng(0).normal(size=80), np.arange(80) < 12
    margins[odd] -= 0.7
    theirs = mannwhitneyu(margins[odd], margins[~odd], alternative="less", method="asymptotic").pvalue
    assert lower_score_test(responses(margins), odd, ~odd) == pytest.approx(theirs)


def test_photos_are_compared_within_their_class():
    hard = np.arange(400) < 200
    odd, margins = (np.arange(400) % 10 < 8) == hard, np.where(hard & (np.arange(400) // 10 % 2 == 0), -1.0, 1.0)
    assert gap_between(responses(margins), odd, ~odd).cost.value == pytest.approx(0.3)
    assert gap_between(responses(margins, strata=hard.astype(int)), odd, ~odd).cost.value == pytest.approx(0)


def test_a_slice_does_not_vanish_where_every_patient_has_a_photo_in_it():
    patients, odd = np.arange(120) // 4, np.arange(120) % 4 == 0
    margins = np.random.default_rng(0).normal(3, 0.5, 120) - 3 * odd
    assert lower_score_test(responses(margins, patients), odd, ~odd) < 1e-6


def test_scores_bring_the_estimate_for_a_few_photos_nearer_the_truth():
    rng, odd, errors = np.random.default_rng(0), np.arange(126) < 6, []
    for _ in range(300):
        said = responses(rng.normal(2, 1, 126) - 2.5 * odd)
        errors.append([gap_between(said, odd, ~odd, sharpen=each).unusual.value - 0.3085 for each in (False, True)])
    counted, sharpened = np.sqrt(np.square(errors).mean(axis=0))
    assert sharpened < 0.9 * counted


def drawn(rng, cause_size):
    classes = np.arange(600) % 2 == 0
    cause = classes ^ (rng.random(600) < 0.05)
    features = rng.normal(size=(600, 30))
    features[:, 0] += 2 * classes
    features[:, 1] += cause_size * cause
    return features, np.column_stack([classes, ~classes]), cause


def test_a_direction_follows_the_cause_and_not_the_labels():
    features, labels, cause = drawn(np.random.default_rng(0), 7)
    found = Direction.from_text(next(find_directions(features, labels)).to_text())
    assert ((found.scores(features) > 0) == cause).mean() > 0.995


def test_classes_that_only_overlap_give_no_direction():
    features, labels, _ = drawn(np.random.default_rng(0), 0)
    assert not list(find_directions(features, labels))
