"""The table of probes, the planner and the edits."""

import hashlib
import pickle

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import bystander
import bystander_app
from bystander.causes.cause import Cause
from bystander.data.dataset import Instance, Sample
from bystander.data.geometry import Geometry
from bystander.data.masks import RunLengths
from bystander.data.photos import Photo
from bystander.edits import edit as edits
from bystander.edits.edit import Edit, Hide, Paste, Picture
from bystander.edits.fills import FILLS
from bystander.inference import features
from bystander.patterns.probes import PROBES
from bystander.patterns.probes.probe import ControlledEdit, Probe, ProbeWords, Trial
from bystander.patterns.trials import PlannedTrial, plan_photo
from worlds import change_settings, make_audit, pair

FRAMES = dict(zip("ab", np.random.default_rng(0).integers(0, 255, (2, 32, 32, 3), dtype=np.uint8), strict=True))
REGION = RunLengths.of(np.pad(np.ones((10, 10), bool), 11))
EDITS = [*(Hide(REGION, fill) for fill in FILLS), Paste(REGION, "b"), Paste(REGION, "b", REGION, blended=True)]


class TopEdge(Probe):
    name, cause_kinds = "edge", ("edge",)
    words = ProbeWords("Covering the {spurious} changes the answer for {main}", "the bottom edge", "Covered")

    def causes(self, data):
        everywhere = np.ones(len(data.photos), bool)
        return [Cause("top edge", "edge", everywhere, ~everywhere)]

    def photos(self, pair):
        return pair.has_main

    def edit(self, layout, trial):
        return Hide.of(np.indices(layout.content.shape)[0] < 3, trial.fill)

    def control(self, layout, trial, edit):
        return ControlledEdit(edit, Hide.of(np.indices(layout.content.shape)[0, ::-1] < 3, trial.fill))


def test_a_probe_from_outside_is_scanned_shown_reported_and_gated(tmp_path, monkeypatch):
    monkeypatch.setitem(PROBES, TopEdge.name, TopEdge())
    audit = bystander.open(make_audit(tmp_path, "needs_top_edge", lambda *_: {"racket"}, {"test": 45}))
    row = pair(audit.scan(), "racket", "top edge", "edge")
    assert (row.significant, row.flip_rate, row.control_rate) == (True, 1, 0)
    monkeypatch.setenv("BYSTANDER_SERVED", str(tmp_path))
    app = AppTest.from_file(f"{bystander_app.__path__[0]}/main.py", default_timeout=60).run()
    shown = " ".join(each.value for each in app.switch_page("views/patterns.py").run().markdown)
    assert "Needs **top edge** to see **racket**" in shown and "top edge covered: **100%**" in shown
    assert "Covering the **top edge** changes the answer for **racket** in 100%" in shown
    assert "Covering the top edge changes the answer for racket in 100%" in audit.report().read_text()
    audit.label("racket", "top edge", "spurious")
    assert audit.check()["result"] == "fail"
    change_settings(tmp_path, source="python:models.py:independent")
    assert audit.check()["result"] == "pass"
    monkeypatch.delitem(PROBES, TopEdge.name)
    assert "top edge" in audit.report().read_text() and audit.check()["result"] not in ("pass", "fail")


def photo_with(digest, **boxes):
    instances = tuple(Instance(name, box) for name, box in boxes.items())
    return Photo(Sample(digest, "train", frozenset(boxes), instances, (64, 64)), digest, digest, (64, 64))


@pytest.mark.parametrize("name", ["hide", "paste", "alarm", "swap"])
def test_a_plan_is_the_same_after_pickling_and_has_equal_areas(name):
    probe, photo = PROBES[name], photo_with("a", racket=(0, 0, 10, 10), person=(20, 20, 30, 30))
    donors = (photo_with("b", person=(40, 40, 50, 50)),), (photo_with("c", racket=(0, 0, 9, 9)),)
    plans = [PlannedTrial(Trial(probe, "racket", "person", probe.cause_kinds[0], True, "grey", *donors))]
    for _ in ("edit", "control"):
        function, *arguments = pickle.loads(pickle.dumps((plan_photo, photo, Geometry(64, 64, "pad"), None, plans)))
        plans, (elsewhere,) = plan_photo(photo, Geometry(64, 64, "pad"), None, plans), function(*arguments)
        assert (elsewhere.edit, elsewhere.controlled) == (plans[0].edit, plans[0].controlled)
    test, control = (each.region.decode(64, 64) for each in (elsewhere.controlled.test, elsewhere.controlled.control))
    assert test.sum() == control.sum() > 0


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_survives_its_stored_form(edit):
    assert Edit.from_text(edit.to_text()) == edit


def test_the_renderers_version_is_raised_whenever_its_pixels_change():
    pixels = np.stack([Picture("a", edit).render(FRAMES.__getitem__) for edit in (Hide(REGION), Paste(REGION, "b"))])
    assert (edits.RENDERER_VERSION, hashlib.sha256(pixels).hexdigest()[:12]) == (1, "71ffd7723d44")


def test_another_renderer_runs_the_edited_photos_again_and_no_others(tmp_path, monkeypatch):
    audit = bystander.open(make_audit(tmp_path))
    audit.scan()
    passes = audit.latest_scan().summary.forward_passes
    monkeypatch.setattr(features, "RENDERER_VERSION", -1)
    audit.scan(exhaustive=True)
    assert audit.latest_scan().summary.forward_passes == passes - 45
