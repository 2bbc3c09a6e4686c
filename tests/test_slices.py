"""FACTS on arrays whose structure is known."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from sklearn.mixture import GaussianMixture

from bystander.slices import mixture
from bystander.slices.amplify import amplify_head, probabilities, sigma
from bystander.slices.cohorts import Pool
from bystander.slices.concepts import estimate_concept
from bystander.slices.finding import find_slices
from bystander.slices.measuring import confirmations
from bystander.slices.mixture import Mixture, Settings, estimate, fit_mixture
from bystander.slices.naming import Vocabulary, caption_keywords, unit
from bystander.slices.results import Retrieval, SliceFigures
from slice_scores import average_ap, precision_at

WIDTH = 48
VOCABULARY = Vocabulary([f"look {number}" for number in range(WIDTH)], np.eye(WIDTH), WIDTH)


def pool_of(rng, looks, wrong, amplified=None, classes=2):
    """Photos of class 0. Those whose look is above 0 stand out along that axis."""
    count = len(looks)
    embeddings = unit(rng.normal(size=(count, WIDTH)) + 7 * np.eye(WIDTH)[looks] * (looks > 0)[:, None] + 3)
    labels, detected = np.eye(classes, dtype=bool)[[np.zeros(count, int), wrong.astype(int)]]
    own = (0.85 - 0.6 * wrong + rng.normal(0, 0.05, count) if amplified is None else amplified).clip(0, 1)
    shares = np.zeros((count, classes))
    shares[:, 0], shares[:, 1] = own, 1 - own
    names = [f"class {number}" for number in range(classes)]
    return Pool(embeddings, labels, detected, shares, np.arange(count) % 2 == 1, np.arange(count), names, "multiclass")


def test_the_worked_example_of_sigma_and_the_slice_metrics():
    own = np.array([0.9, 0.9, 0.9, 0.1, 0.8, 0.6])
    assert sigma(np.column_stack([own, own]), np.eye(2, dtype=bool)[[0, 0, 0, 0, 1, 1]]) == pytest.approx(0.065)
    shares, conflicting = np.array([0.1, 0.3, 0.6, 0.9, 0.2, 0.5, 0.8]), np.array([1, 0, 1, 0, 0, 1, 0])
    assert average_ap(shares, np.array([0, 0, 0, 0, 1, 1, 1]), conflicting) == pytest.approx(2 / 3)
    assert precision_at([["g", "g", "h"], ["h", "other"]], ["g", "h"], 3) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("alpha", "scores"), [(0, (-1.737086, -2.737086)), (1, (1.334341, 0.691484)), (25, (75.048577, 82.977149))]
)
def test_the_worked_example_of_an_e_step(alpha, scores):
    covariances = np.array([[[0.011, -0.01], [-0.01, 0.011]]] * 2)
    means = np.array([[0.7, 0.3], [0.55, 0.45]])
    fitted = Mixture(np.full(2, 0.5), np.array([[0.0], [2]]), np.ones((2, 1)), means, covariances, alpha)
    assert fitted.scores(np.array([[0.5]]), np.array([[0.6, 0.4]]))[0] == pytest.approx(scores, abs=1e-6)


def test_without_predictions_the_mixture_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(mixture, "TOLERANCE", 0)
    rng, settings = np.random.default_rng(0), Settings(alpha=0, pseudo_photos=0)
    looks = rng.normal(size=(400, 5)) + 2 * np.eye(5)[rng.integers(3, size=400)]
    predictions, start = rng.dirichlet([1, 1], 400), rng.integers(3, size=400)
    first = estimate(looks, predictions, np.eye(3)[start], settings)
    starts = {
        "weights_init": first.weights,
        "means_init": first.look_means,
        "precisions_init": 1 / first.look_variances,
    }
    with pytest.warns(UserWarning, match="did not converge"):
        theirs = GaussianMixture(3, covariance_type="diag", tol=0, **starts).fit(looks)
    ours = fit_mixture(looks, predictions, start, settings)
    assert ours.look_means == pytest.approx(theirs.means_, abs=1e-6)
    assert ours.look_variances == pytest.approx(theirs.covariances_, abs=1e-6)
    assert fit_mixture(looks, predictions, start, Settings(25, 1e-3, 0)).look_means != pytest.approx(
        theirs.means_, abs=0.1
    )


def test_two_looks_with_one_prediction_are_two_confirmed_slices():
    rng = np.random.default_rng(0)
    looks = rng.choice([0, 5, 9], 800, p=[0.8, 0.1, 0.1])
    pool = pool_of(rng, looks, rng.random(800) < np.where(looks > 0, 0.8, 0.03))
    slices = find_slices(pool, VOCABULARY).slices
    confirmed = [each for each in slices if each.confirmed]
    assert sorted(each.phrases[0] for each in confirmed) == ["look 5", "look 9"]
    assert all(len(set(looks[each.rows[:10]])) == 1 for each in confirmed)
    assert [each.rows.tolist() for each in find_slices(pool, VOCABULARY).slices] == [
        each.rows.tolist() for each in slices
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("hidden_difficulty", [False, True])
def test_errors_with_no_look_confirm_nothing(seed, hidden_difficulty):
    rng = np.random.default_rng(seed)
    difficulty = rng.random(500)
    wrong = rng.random(500) < (difficulty**3 if hidden_difficulty else 0.25)
    slices = find_slices(pool_of(rng, rng.integers(6, size=500), wrong, 1 - difficulty), VOCABULARY).slices
    assert slices and not any(each.confirmed for each in slices)


@pytest.mark.parametrize(("count", "classes"), [(15, 2), (300, 1000), (20_000, 2)])
def test_few_or_many_photos_and_classes(count, classes):
    looks = np.where(np.arange(count) % 3 == 0, 7, 0)
    found = find_slices(pool_of(np.random.default_rng(0), looks, looks > 0, classes=classes), VOCABULARY)
    assert (found.slices[0].phrases[0], found.slices[0].confirmed) == ("look 7", count > 15)
    assert found.too_few["class 1"] == 0


def test_identical_photos_and_saturated_predictions_are_no_error():
    pool = pool_of(np.random.default_rng(0), np.zeros(60, int), np.arange(60) < 20, np.ones(60))
    pool.embeddings[:] = pool.embeddings[0]
    assert find_slices(pool, VOCABULARY).slices == []


def test_amplifying_ranks_the_conflicting_photos_first():
    rng = np.random.default_rng(0)
    classes, conflicting = rng.integers(2, size=2000), rng.random(2000) < 0.05
    features = rng.normal(size=(2000, 40)).astype(np.float32)
    features[:, 0] += 3 * classes
    features[:, 1:9] += 3 * (classes ^ conflicting)[:, None]
    labels = np.eye(2, dtype=bool)[classes]
    own = probabilities(amplify_head(features, labels, "multiclass").model.logits(features), "multiclass")[labels]
    assert average_precision_score(conflicting, -own) > 0.9


def test_a_concept_is_estimated_from_a_rough_direction_and_only_defining_photos():
    rng = np.random.default_rng(0)
    present, defining = rng.random(900) < 0.3, np.arange(900) < 600
    embeddings = rng.normal(size=(900, WIDTH)) + 5 * np.outer(present, np.eye(WIDTH)[0])
    rough, classes = unit(np.eye(WIDTH)[:3].sum(axis=0)), rng.integers(2, size=900)
    odds = estimate_concept(embeddings, rough, classes, defining, {0: not present[0]})
    assert ((odds > 0) == present).mean() > 0.97 and (odds[0] > 0) != present[0]
    embeddings[600:], classes[600:] = 0, 0
    assert estimate_concept(embeddings, rough, classes, defining, {0: not present[0], 700: True})[
        :600
    ] == pytest.approx(odds[:600])


def test_keywords_are_shared_and_skip_the_class():
    captions = ["A gull on the beach", "The gull flies over a sandy beach", "A boat"]
    assert caption_keywords(captions, "gull") == ["beach"]


def test_a_slice_on_which_the_model_does_well_is_not_confirmed_by_its_caption():
    figures = [SliceFigures(size=9, measured=9, drop=drop) for drop in (0.3, -0.03, 0.3)]
    retrievals = [Retrieval(p_value=p, retrieved=9, retrieved_accuracy=0) for p in (1e-9, 1e-9, None)]
    assert confirmations(figures, retrievals) == [True, False, False]
