"""FACTS on arrays whose structure is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from sklearn.mixture import GaussianMixture

from bystander.causes.gap import Responses, lower_score_test
from bystander.slices import mixture
from bystander.slices.amplify import amplify_head, cross_validated_logits, probabilities, sigma
from bystander.slices.cohorts import Pool
from bystander.slices.concepts import believable, estimate_concept
from bystander.slices.facets import built_in_facets
from bystander.slices.listing import find_slices
from bystander.slices.mixture import Mixture, Settings, estimate, fit_mixture
from bystander.slices.naming import Phrase, Vocabulary, built_in_phrases, caption_keywords, unit
from bystander.slices.partitions import Partition, Value
from slice_scores import average_ap, precision_at

WIDTH = 48
VOCABULARY = Vocabulary([Phrase(f"look {number}", "", number % 2 == 0) for number in range(WIDTH)], np.eye(WIDTH))


def pool_of(rng, looks, wrong, amplified=None, classes=2, labels=0):
    """Photos of class 0, or of `labels`. Those whose look is above 0 stand out along that axis."""
    count = len(looks)
    embeddings = unit(rng.normal(size=(count, WIDTH)) + 7 * np.eye(WIDTH)[looks] * (looks > 0)[:, None] + 3)
    labels = np.broadcast_to(labels, count)
    said = (labels + wrong) % classes
    has, detected = np.eye(classes, dtype=bool)[[labels, said]]
    own = (0.85 - 0.6 * wrong + rng.normal(0, 0.05, count) if amplified is None else amplified).clip(0, 1)
    shares = np.zeros((count, classes))
    shares[has], shares[np.roll(has, 1, axis=1)] = own, 1 - own
    scores = np.where(detected, 1, -1) * rng.uniform(0.1, 3, (count, 1))
    names, places = [f"class {number}" for number in range(classes)], np.arange(count)
    arrays = embeddings, has, detected, scores, shares, places >= 0, places % 2 == 1, places
    return Pool(*arrays, names, "multiclass", said=np.array(names)[said])


def parted(source, places, *names, **more):
    return Partition(source, [Value(name, name, **more) for name in names], places.astype(int), np.zeros(len(places)))


def slices_of(pool, *partitions, people=False):
    return find_slices(pool, partitions, VOCABULARY, np.broadcast_to(people, len(pool.labels))).slices


def confirmed_of(pool, *partitions, **more):
    return [each for each in slices_of(pool, *partitions, **more) if each.confirmed]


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
    confirmed = confirmed_of(pool)
    assert sorted(each.phrases[0] for each in confirmed) == ["look 5", "look 9"]
    assert all(len(set(looks[each.candidate.rows[:10]])) == 1 for each in confirmed)
    assert [each.candidate.rows.tolist() for each in confirmed_of(pool)] == [
        each.candidate.rows.tolist() for each in confirmed
    ]


def test_a_slices_accuracy_is_that_of_its_look_and_not_of_the_mistakes_that_it_was_found_by():
    rng = np.random.default_rng(0)
    looks = rng.choice([0, 5], 1600, p=[0.8, 0.2])
    wrong = rng.random(1600) < np.where(looks > 0, 0.6, 0.03)
    (found,) = confirmed_of(pool_of(rng, looks, wrong))
    assert found.candidate.figures.accuracy == pytest.approx(1 - wrong[looks > 0].mean(), abs=0.07)


def test_training_photos_find_a_look_that_the_unseen_ones_only_measure():
    rng = np.random.default_rng(0)
    looks, unseen = rng.choice([0, 5], 900, p=[0.9, 0.1]), np.arange(900) >= 600
    pool = pool_of(rng, looks, rng.random(900) < np.where(looks > 0, 0.7, 0.03))
    (found,) = confirmed_of(replace(pool, measured=unseen, held_out=unseen))
    assert found.phrases[0] == "look 5" and unseen[found.candidate.rows].all()


def test_one_cause_from_three_sources_in_two_classes_is_one_finding_under_the_users_name():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1500)
    marked = rng.random(1500) < np.where(labels == 1, 0.9, 0.15)
    wrong = rng.random(1500) < np.where(marked & (labels != 1), 0.7, 0.03)
    pool = pool_of(rng, 5 * marked, wrong, classes=3, labels=labels)
    noisy = marked ^ (rng.random(1500) < 0.02)
    first, second = confirmed_of(pool, parted("region", noisy, None, "with text"), parted("column", marked, "a", "b"))
    assert [each.phrases[:2] for each in (first, second)] == [["b", "with text"]] * 2
    by_class = {each.candidate.cohort.label: each.candidate for each in (first, second)}
    assert by_class["class 0"].mistaken_for() == ("class 1", 1.0)
    assert by_class["class 2"].common_in() == ("class 1", pytest.approx(0.9, abs=0.04))


def test_a_group_with_lower_scores_and_no_more_mistakes_is_not_listed():
    rng = np.random.default_rng(0)
    timid = np.arange(600) < 150
    pool = pool_of(rng, np.zeros(600, int), ~timid & (rng.random(600) < 0.1))
    pool.scores[timid] /= 10
    assert "b" not in [each.candidate.name for each in slices_of(pool, parted("column", timid, "a", "b"))]


def test_twins_are_one_slice_though_a_milder_one_stands_between_them():
    rng, places = np.random.default_rng(0), np.arange(1500)
    snow, far = places < 100, places >= 900
    pool = pool_of(rng, np.zeros(1500, int), rng.random(1500) < np.select([snow, far], [0.9, 0.5], 0.02))
    sources = ("column", snow, "a", "snow"), ("column", far, "b", "far"), ("look", snow, "c", "white")
    names = [each.candidate.name for each in confirmed_of(pool, *(parted(*each) for each in sources))]
    assert sorted(names) == ["far", "snow"]


@pytest.mark.parametrize("hidden_difficulty", [False, True])
def test_errors_with_no_look_seldom_confirm_anything(hidden_difficulty):
    """At most one run in twenty, which is the stated rate."""
    runs = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        difficulty, looks = rng.random(300), rng.integers(6, size=300)
        wrong = rng.random(300) < (difficulty**3 if hidden_difficulty else 0.25)
        columns = [parted("column", rng.random(300) < 0.2, f"{at}=no", f"{at}=yes") for at in range(39)]
        runs.append(slices_of(pool_of(rng, looks, wrong, 1 - difficulty), *columns))
    assert all(runs) and sum(any(each.confirmed for each in run) for run in runs) <= 1


def test_a_model_that_says_only_yes_or_no_gets_an_exact_test():
    member, wrong = np.arange(200) < 5, np.isin(np.arange(200), [0, 1, 50, 60])
    assert lower_score_test(Responses(~wrong, np.arange(200), 1.0 - wrong), member, ~member) == pytest.approx(
        0.003, abs=0.001
    )


def test_photos_of_people_are_never_named_for_an_animal_or_a_thing():
    rng = np.random.default_rng(0)
    looks = rng.choice([0, 5], 800, p=[0.85, 0.15])
    pool = pool_of(rng, looks, rng.random(800) < np.where(looks > 0, 0.8, 0.03))
    fur = parted("region", looks > 0, None, "with fur", for_people=False)
    assert confirmed_of(pool, fur)[0].phrases[:2] == ["with fur", "look 5"]
    # The class as a whole need not be of people, if the slice is.
    for people in (True, looks > 0):
        (found,) = confirmed_of(pool, fur, people=people)
        assert set(found.phrases) <= {phrase.text for phrase in VOCABULARY.phrases if phrase.for_people}


def test_the_words_for_people_hold_no_animal_or_thing_and_no_other_phrase_holds_an_animal():
    from bystander.models.sources.timm_source import imagenet_names
    from bystander.regions.naming import THINGS, built_in_words

    def nouns(phrases):
        return {word for phrase in phrases for word in phrase.casefold().split()}

    for_people = {name for facet in built_in_facets() if facet.for_people for name in facet.sayings if name}
    assert {phrase.text for phrase in built_in_phrases() if phrase.for_people} == for_people
    imagenet = [name.split(", ")[0].casefold() for name in imagenet_names()]
    assert not nouns(for_people) & {*(word.name for word in built_in_words() if word.kind == THINGS), *imagenet}
    animals = {*imagenet[:398], "dog", "cat", "bird", "horse", "reptile", "rabbit", "monkey"} - {"crane", "kite"}
    assert not nouns(phrase.text for phrase in built_in_phrases()) & animals


@pytest.mark.parametrize(("count", "classes"), [(15, 2), (300, 1000), (20_000, 2)])
def test_few_or_many_photos_and_classes(count, classes):
    looks = np.where(np.arange(count) % 3 == 0, 7, 0)
    pool = pool_of(np.random.default_rng(0), looks, looks > 0, classes=classes)
    found = find_slices(pool, [], VOCABULARY, np.zeros(count, bool))
    assert (found.slices[0].phrases[0], found.slices[0].confirmed) == ("look 7", count > 15)
    assert found.too_few["class 1"] == 0


def test_identical_photos_and_saturated_predictions_are_no_error():
    pool = pool_of(np.random.default_rng(0), np.zeros(60, int), np.arange(60) < 20, np.ones(60))
    pool.embeddings[:] = pool.embeddings[0]
    assert slices_of(pool) == []


def test_cross_validation_does_not_learn_a_photos_own_label():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(90, 300)).astype(np.float32), np.eye(2, dtype=bool)[rng.integers(2, size=90)]
    fitted = amplify_head(features, labels, "multiclass", decays=[0.01]).model.logits(features)
    apart = cross_validated_logits(features, labels, np.ones_like(labels), np.arange(90), "multiclass", 0.01)
    right = [(logits.argmax(axis=1) == labels.argmax(axis=1)).mean() for logits in (fitted, apart)]
    assert right[0] > 0.95 and right[1] < 0.65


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


def test_words_that_fit_no_photo_better_than_others_do_match_nothing():
    rng, words = np.random.default_rng(0), np.eye(WIDTH)
    shown = rng.choice([1, 2, 3], 300, p=[0.6, 0.37, 0.03])
    embeddings = unit(0.05 * rng.normal(size=(300, WIDTH)) + words[shown] + 0.3 * words[8:].sum(axis=0))

    def matches(word, odds):
        return believable(odds, embeddings, words[word], np.delete(words, word, axis=0)) > 0

    by_chance = rng.normal(size=300)
    assert not matches(4, by_chance).any()
    assert (matches(1, (shown == 1) - 0.5) == (shown == 1)).all()
    assert matches(3, by_chance)[shown == 3].all() and matches(3, by_chance).mean() < 0.06
