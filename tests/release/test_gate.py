"""The gate, against the models that would fool it."""

import itertools
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import bystander
import fooling_models
from bystander.models.answers import Answers
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Outcome
from bystander.patterns.rounds import Tally
from bystander.patterns.sampling import UntilRuledOut
from bystander.slices.asking import Attribute
from bystander.store.folder import AuditFolder
from bystander.verdicts import SLICE, SavedSlice, Topic
from hand_built import COLOURS
from worlds import change_json, change_settings, correlated, make_audit, pair, scene_audit


def use(audit, factory):
    file = fooling_models.__file__ if hasattr(fooling_models, factory) else "models.py"
    change_settings(audit.path, source=f"python:{file}:{factory}")
    return audit


def judged(folder, factory="independent", counts=None):
    audit = use(
        bystander.open(make_audit(folder, contents=correlated, counts=counts or {"train": 40, "test": 200})), factory
    )
    audit.scan()
    audit.label("racket", "person", "spurious")
    return audit


def labelled(judgement):
    return next(each for each in judgement["patterns"] if each["verdict"])


@pytest.fixture(scope="module")
def sound_folder(tmp_path_factory):
    return judged(tmp_path_factory.mktemp("sound")).path


@pytest.fixture
def sound(sound_folder, tmp_path):
    return bystander.open(shutil.copytree(sound_folder, tmp_path / "audit"))


@pytest.fixture(scope="module")
def scenes_folder(tmp_path_factory):
    bystander.open(folder := scene_audit(tmp_path_factory.mktemp("scenes"))).scan()
    return folder


@pytest.fixture
def scenes(scenes_folder, tmp_path):
    return bystander.open(shutil.copytree(scenes_folder, tmp_path / "audit"))


def test_an_annotated_pair_is_gated_without_measuring_looks(sound):
    stages = set()
    assert sound.check(progress=lambda stage, *_: stages.add(stage))["result"] == "pass"
    assert stages and "Measuring looks" not in stages


@pytest.mark.parametrize("factory", ["ruined_but_for_rackets", "blind"])
def test_a_model_that_is_ruined_where_nothing_is_labelled_fails(sound, factory):
    assert sound.check()["result"] == "pass"
    judgement = use(sound, factory).check()
    failed = {each["name"] for each in judgement["whole_model"] if each["result"] == "fail"}
    assert judgement["result"] == "fail" and failed >= {"ball", "net", "bench", "person"}


def test_the_figures_of_the_whole_model_travel_with_the_verdicts(sound, tmp_path):
    elsewhere = bystander.open(make_audit(tmp_path / "ci", "independent", correlated, {"train": 40, "test": 200}))
    elsewhere.import_verdicts(sound.export_verdicts(tmp_path / "verdicts.jsonl"))
    assert elsewhere.check()["result"] == "pass"
    assert use(elsewhere, "ruined_but_for_rackets").check()["result"] == "fail"


def test_a_model_that_takes_grey_for_the_object_fails_under_the_other_fill(sound):
    check = labelled(use(sound, "takes_grey_for_person").check(recall_drop=1, accuracy_drop=1))
    excess = {each["fill"]: each["excess"]["value"] for each in check["measured"] if each["probe"] == "hide"}
    assert check["result"] == "fail" and excess["grey"] <= 0 and excess["blur"] > 0.5


def test_a_control_that_flips_more_is_a_fault(sound):
    judgement = use(sound, "blinded_by_grey").check()
    assert all(each["result"] == "pass" for each in judgement["whole_model"])
    assert labelled(judgement)["result"] == "fail" and labelled(judgement)["advice"]


def large_person_audit(folder, factory):
    """The person fills three fifths of each photo that has one, so that no control of its size fits beside it."""
    audit = use(bystander.open(make_audit(folder, counts={"test": 160})), factory)
    annotations = []
    for number in range(160):
        pixels = np.random.default_rng(number).integers(0, 60, (64, 64, 3), dtype=np.uint8)
        for name, is_there, (x, y, width, height) in (
            ("person", number % 4 < 2, (0, 0, 40, 64)),
            ("racket", number % 2 == 0, (48, 4 + number % 40, 10, 10)),
        ):
            if is_there:
                pixels[y : y + height, x : x + width] = COLOURS[name]
                box = {"bbox": [x, y, width, height], "category_id": list(COLOURS).index(name)}
                annotations.append({"id": len(annotations), "image_id": number, **box})
        Image.fromarray(pixels).save(folder / "images" / f"test{number}.png")
    change_json(folder / "test.json", lambda document: document.update(annotations=annotations))
    return audit


@pytest.mark.parametrize(("factory", "result"), [("racket_needs_some_person", "fail"), ("independent", "pass")])
def test_an_object_that_fills_most_of_the_frame_is_tested(tmp_path, factory, result):
    audit = large_person_audit(tmp_path, factory)
    assert pair(audit.scan(force=True)).significant == (result == "fail")
    audit.label("racket", "person", "spurious")
    assert labelled(audit.check())["result"] == result


def test_a_pair_that_only_the_alarm_shows_can_pass(tmp_path):
    audit = judged(tmp_path, "takes_person_for_racket")
    assert set(audit.patterns().query("significant and main == 'racket'")["probe"]) == {"alarm"}
    assert labelled(audit.check())["result"] == "fail"
    assert use(audit, "independent").check()["result"] == "pass"


def test_a_pasted_pair_is_held_by_pasting(tmp_path):
    def apart(rng, split):
        return [{"racket"}, {"bench"}, {"ball"}][rng.integers(3)]

    audit = use(bystander.open(make_audit(tmp_path, contents=apart, counts={"test": 240})), "racket_scared_by_bench")
    assert pair(audit.scan(paste=[("racket", "bench")], force=True), "racket", "bench", "paste").significant
    assert audit.check()["result"] == "fail"
    audit.label("racket", "bench", "spurious")
    check = labelled(audit.check())
    assert (check["result"], check["probe"]) == ("fail", "paste")
    assert use(audit, "independent").check()["result"] == "pass"


def test_a_wide_interval_is_inconclusive_and_says_how_many_photos_would_settle_it(tmp_path, cli):
    audit = judged(tmp_path, counts={"test": 110})
    code, out, _ = cli("check", audit.path, "--json", "--limit", 0.01)
    check = labelled(json.loads(out))
    assert (code, check["result"]) == (3, "inconclusive") and check["photos_needed"] > check["images"]


@pytest.mark.parametrize(
    ("factory", "result"),
    [
        ("court_by_racket", "pass"),
        ("court_or_street", "fail"),
        ("court_by_racket_or_person", "fail"),
        ("always_court", "fail"),
    ],
)
def test_a_column_is_gated(scenes, factory, result):
    scenes.label("court", "person", "valid")
    scenes.label("court", "crowded", "spurious")
    assert labelled(use(scenes, factory).check(limit=0.15))["result"] == result


@pytest.fixture
def sliced(scenes, monkeypatch):
    """Labels a slice of the courts: those with a person, or those without. The column stands in for CLIP."""
    audit = use(scenes, "court_or_street")
    for main, cause in itertools.product(("court", "street"), ("racket", "person")):
        audit.label(main, cause, "valid")

    def label(with_person, most=None):
        def finder(_, model):
            shows = model.data.has_label("person") | model.data.placed("person") == with_person
            if most:
                is_test = np.array([photo.sample.split == "test" for photo in model.data.photos])
                shows[np.flatnonzero(shows & is_test & model.data.has_label("court"))[most:]] = False
            return lambda _: Attribute(np.where(shows, 5.0, -5.0), np.zeros_like(shows))

        monkeypatch.setattr("bystander.findings.jobs.attribute_finder", finder)
        saved = SavedSlice(
            id="a", label="court", side="misses", caption="crowd", words="crowd", photos=[], helps=with_person
        )
        AuditFolder(audit.path).verdicts.record(Topic(SLICE, ("a",)), "spurious", "someone", saved=saved)
        return audit

    return label


def test_a_model_that_always_gives_the_slices_class_fails(sliced):
    judgement = use(sliced(with_person=False), "always_court").check(limit=0.15)
    assert (judgement["result"], labelled(judgement)["result"]) == ("fail", "fail")


def test_a_model_that_is_right_on_all_of_a_small_slice_passes(sliced):
    assert use(sliced(with_person=False, most=41), "court_by_racket").check()["result"] == "pass"


def test_a_shortcut_that_helps_its_own_class_is_held_where_it_hurts(sliced):
    audit = sliced(with_person=True)
    check = labelled(use(audit, "court_by_racket_or_person").check(recall_drop=1, accuracy_drop=1))
    assert check["result"] == "fail" and "100% of usual photos, and on about 50% of unusual" in check["reason"]
    assert use(audit, "court_by_racket").check()["result"] == "pass"


def _said(detected):
    return Answers(8.0 * detected - 4, float(detected), detected)


def _through_the_gates_sampling(rng, flip, control):
    trials = SimpleNamespace(common=SimpleNamespace(probe=PROBES["hide"]), photos=range(900))
    tally = Tally(trials, 8.0, UntilRuledOut(0.1), False)
    while tally.looks:
        for number in range(len(tally.outcomes), tally.looks[0].photos):
            tally.outcomes.append(_outcome(number, _said(rng.random() >= flip)))
        for place in tally.awaiting_control():
            outcome = tally.outcomes[place]
            tally.outcomes[place] = replace(outcome, test=outcome.edited, control=_said(rng.random() >= control))
        tally.weigh(False)
    return tally.evidence


def _outcome(number, edited):
    return Outcome(None, number, "", number, False, _said(True), edited)


@pytest.mark.parametrize("control", [0, 0.05, 0.2])
def test_the_gates_sampling_keeps_new_patterns_of_15_points(control):
    rng = np.random.default_rng(0)
    runs = [_through_the_gates_sampling(rng, control + 0.15, control) for _ in range(100)]
    assert np.mean([each.p_value <= 0.05 and each.excess > 0.1 for each in runs]) >= 0.9
