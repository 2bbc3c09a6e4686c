"""A scan with no annotations: looks."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import bystander
from bystander import BystanderError
from bystander.data.dataset import Sample
from bystander.data.geometry import Geometry
from bystander.data.photos import Photo
from bystander.edits.edit import Edit
from bystander.edits.layout import Layout
from bystander.edits.look_levels import FLOORS, look_levels
from bystander.edits.looks import LOOKS
from plain_worlds import blue_cast, plain_audit
from worlds import change_settings, pair


def audit_of(folder, factory, shares=(0.85, 0.05), counts=None):
    change_settings(plain_audit(folder, factory, {blue_cast: shares}, counts), "scan", regions=False)
    return bystander.open(folder)


@pytest.mark.parametrize("name", LOOKS)
def test_a_look_raises_its_own_measure_spares_the_padding_and_survives_its_stored_form(name):
    photo, geometry = Image.fromarray(data.astronaut()).resize((224, 160)), Geometry(224, 224, "pad")
    layout = Layout(Photo(Sample("a", "train", frozenset()), "a", "a", photo.size), geometry)
    edit, frame = LOOKS[name].edit(layout, 100), geometry.fit_photo(photo)
    edited = Edit.from_text(edit.to_text()).render(frame, None)
    assert not edited[~layout.content].any() and (edited != frame).any()
    size = (56, 40) if name == "low resolution" else photo.size
    before, after = look_levels(photo, photo.size), look_levels(Image.fromarray(edited[32:192]), size)
    assert (after - before)[list(FLOORS).index(name)] > 0


def test_a_cast_is_found_repaired_and_gated(tmp_path):
    audit = audit_of(tmp_path, "by_cast", counts={"train": 100, "test": 200})
    row = audit.scan().query("significant").iloc[0]
    assert (row["main"], row["spurious"], row["probe"]) == ("kind0", "blue cast", "look")
    assert row["train_both_images"] >= 38 and row["train_just_spurious_images"] <= 8
    audit.label("kind0", "blue cast", "spurious")
    assert audit.check()["result"] == "fail"
    audit.mitigate()
    check = audit.check(audit.export(tmp_path / "repaired.safetensors"))
    assert check["result"] == "pass", check["reason"]


@pytest.mark.parametrize("factory", ["by_subject", "frail"])
def test_a_look_that_does_nothing_or_only_damage_is_no_pattern(tmp_path, factory):
    row = pair(audit_of(tmp_path, factory).scan(), "kind0", "blue cast", "look")
    assert (row.status, row.significant) == ("tested", False)


def test_a_look_that_is_spread_evenly_gives_no_finding_and_no_error(tmp_path, cli):
    audit = audit_of(tmp_path, "by_subject", (0.5, 0.5))
    assert cli("scan", tmp_path)[0] == 0 and not audit.patterns()["significant"].any() and audit.report().exists()


def striped(image, depth=60):
    pixels = np.array(image)
    pixels[::2] -= np.minimum(pixels[::2], depth)
    return Image.fromarray(pixels)


def test_a_users_function_is_a_look_whose_pictures_outlive_it(tmp_path):
    audit = audit_of(tmp_path, "by_stripes", (0, 0), {"train": 100, "test": 200})
    audit.add_look("scan lines", striped)
    assert audit.scan().query("significant")[["main", "spurious"]].to_numpy().tolist() == [["kind0", "scan lines"]]
    scan = bystander.open(tmp_path).latest_scan()
    case = scan.outcomes("kind0", "scan lines", "look").iloc[0]
    assert (scan.picture(case.photo, case.edited_edit) == striped(Image.fromarray(scan.picture(case.photo)))).all()
    audit.label("kind0", "scan lines", "spurious")
    audit.mitigate()
    weights = audit.export(tmp_path / "repaired.safetensors")
    checks = audit.check(), audit.check(weights), bystander.open(tmp_path).check(weights)
    assert [each["result"] for each in checks[:2]] == ["fail", "pass"] and checks[2]["result"] != "pass"
    audit.add_look("scan lines", lambda image: striped(image, 0))
    assert not audit.scan()["significant"].any()
    with pytest.raises(BystanderError, match="must return a PIL image"):
        audit.add_look("array", np.asarray)
