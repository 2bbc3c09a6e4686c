"""Slicing through the API: columns, near-duplicates, kept slices and Grad-CAM."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image, ImageOps
from torch import nn

import bystander
import fooling_models
from bystander.data.attributes import column_values, presence
from bystander.data.dataset import Sample
from bystander.data.geometry import Geometry
from bystander.edits.look_levels import look_levels
from bystander.models.classifier import Classifier, Preprocessing
from bystander.slices.attribution import grad_cams
from bystander.slices.backdrops import backdrop_partition
from bystander.slices.copies import MIN_CORRELATION, pixel_likeness
from bystander.slices.facets import Facet, facet_partitions
from dashboard import Tab
from stand_ins import write_tiny_clip
from worlds import change_settings, scene_audit


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The model says court where there is a person. Two columns tell of that, and others of nothing."""
    folder = scene_audit(tmp_path_factory.mktemp("slicing") / "audit")
    table, rng = pd.read_csv(folder / "scenes.csv", dtype=str), np.random.default_rng(0)
    noise = {f"noise {at}": rng.choice([-1, 1], len(table)) for at in range(8)}
    site = np.where(table["crowded"] == "1", "north", rng.choice(["south", "east"], len(table)))
    table.assign(**noise, site=site, age=rng.uniform(18, 90, len(table)).round(1)).to_csv(
        folder / "scenes.csv", index=False
    )
    write_tiny_clip(folder / "clip")
    bystander.open(folder).slice(clip="clip")
    return folder


@pytest.fixture
def audit(original, tmp_path):
    return bystander.open(shutil.copytree(original, tmp_path / "audit"))


def test_the_right_column_ranks_first_unasked(audit, cli):
    confirmed = audit.slices().query("confirmed")
    assert confirmed["source"].iloc[0] == "column" and not confirmed["caption"].str.contains("noise|age").any()
    court = confirmed.query("label == 'court'").iloc[0]
    assert (court.caption, court.mistaken_for, court.common_in) == ("crowded=no", "street", "street")
    groups = audit.by_column()
    assert groups["column"].iloc[0] in ("crowded", "site") and groups.query("column == 'age'")["value"].nunique() == 4
    assert (groups["accuracy_low"] <= groups["accuracy"]).all() and (
        groups["accuracy"] <= groups["accuracy_high"]
    ).all()
    assert "The worst groups by your columns" in cli("slices", audit.path)[1]
    assert len(json.loads(cli("slices", audit.path, "--columns", "--json")[1])) == len(groups)


def test_a_column_of_many_values_is_gated_and_repaired_by_its_worst_group(audit):
    audit.label("court", "site", "spurious")
    held = {each["spurious"]: each["result"] for each in audit.check()["patterns"] if each["verdict"]}
    assert held == dict.fromkeys(["site=east", "site=north", "site=south"], "fail")
    worst = audit.mitigate(budget=0.3).groupby("model")["worst_accuracy"].min()
    assert worst["after"] > worst["before"] + 0.2


def test_a_columns_slice_is_held_by_the_column_itself(audit):
    audit.label_slice(audit.slices().query("caption == 'crowded=no'")["id"].iloc[0], "spurious")
    shutil.rmtree(audit.path / "clip")
    assert next(each for each in audit.check()["patterns"] if each.get("slice"))["result"] == "fail"


def samples_with(cells):
    return [Sample(Path(), "train", frozenset(), attributes={"age": cell} if cell else {}) for cell in cells]


def test_numbers_go_in_bins_whose_names_keep_their_meaning():
    samples = samples_with([f"{number},5" for number in range(20, 60)] + ["", "n/a"])
    names, places = column_values(samples)["age"]
    assert names == ["age=..30", "age=30..40", "age=40..50", "age=50.."] and places[-2:].tolist() == [-1, -1]
    later = presence(samples_with(["29", "30", "39.9", "40", ""]), "age=30..40")["age=30..40"]
    assert later.tolist() == pytest.approx([0, 1, 1, 0, np.nan], nan_ok=True)


def test_a_model_that_saw_none_of_the_photos_is_measured_on_all(audit):
    change_settings(audit.path, trained_on=[])
    audit.slice(clip="clip")
    slicing = audit.results.slicing()
    assert sum(len(slicing.cohort(label)) for label in ("court", "street")) == 700 - len(audit.copies())


def test_a_judged_slice_is_the_same_once_photos_are_dropped_or_its_name_changes(audit):
    judged = audit.slices().iloc[0]
    audit.label_slice(judged.id, "spurious")
    table = pd.read_csv(audit.path / "scenes.csv", dtype=str)
    for changed in (table.iloc[:-10], table.iloc[:-10].rename(columns={"crowded": "busy", "site": "place"})):
        changed.to_csv(audit.path / "scenes.csv", index=False)
        slices = audit.slice(clip="clip")
        assert slices.query("verdict == 'spurious'")[["id", "saved"]].values.tolist() == [[judged.id, False]]


def test_a_kept_slice_takes_corrections_in_any_case_is_kept_again_and_is_removed(audit, cli):
    audit.ask("in a forest")
    first, second = audit.results.slicing().cohort("court").index[:2]
    audit.correct("in a forest", first, True)
    audit.correct("in a forest", second, False)
    audit.ask("In a Forest")
    kept = audit.keep("In a Forest", "court")
    audit.label_slice(kept, "spurious")
    audit.correct("IN A FOREST", second, True)
    assert audit.keep("in a forest", "court") == kept
    assert {first, second} <= set(audit.results.slicing().slices().set_index("id").at[kept, "photos"])
    assert "must be withdrawn first" in cli("slices", audit.path, "--remove", kept)[2]
    audit.label_slice(kept, None)
    assert cli("slices", audit.path, "--remove", kept)[0] == 0 and kept not in audit.slices()["id"].tolist()


def test_a_users_facet_is_checked_and_outdates_the_slices(audit):
    change_settings(audit.path, "facets", weather=["in sun"])
    with pytest.raises(bystander.BystanderError, match="list 2 to 50 different values"):
        audit.slices()
    change_settings(audit.path, "facets", weather="in sun, in hail")
    with pytest.raises(bystander.BystanderError, match=r"\[facets\] changed"):
        audit.slices()
    audit.slice(clip="clip")
    assert audit.results.slicing().summary.facets == {"weather": ["in sun", "in hail"]}


def test_a_near_duplicate_is_not_unseen_here_or_where_the_verdicts_go(audit, tmp_path, cli):
    rng, images = np.random.default_rng(0), audit.path / "images"
    photo = Image.fromarray(rng.integers(0, 256, (8, 8, 3), dtype=np.uint8)).resize((64, 64))
    photo.save(images / "train7.png")
    photo.point(lambda level: level + 2).save(images / "test7.png")
    audit.scan()
    audit.slice(clip="clip")
    (copy,) = audit.copies()[lambda table: table["path"].str.endswith("test7.png")].itertuples()
    assert copy.twin_path.endswith("train7.png") and "test7.png" in cli("slices", audit.path, "--copies", "--json")[1]
    assert len(audit.patterns()) and not audit.latest_scan().photos.at[copy.photo, "unseen"]
    elsewhere = bystander.open(
        shutil.copytree(audit.path, tmp_path / "ci", ignore=shutil.ignore_patterns("*.sqlite", "results", "verdicts*"))
    )
    elsewhere.import_verdicts(audit.export_verdicts(tmp_path / "verdicts.jsonl"))
    elsewhere.scan()
    assert not elsewhere.latest_scan().photos.at[copy.photo, "unseen"]
    audit.mark_copy(copy.photo, copy.twin, False)
    audit.slice(clip="clip")
    assert audit.latest_scan().photos.at[copy.photo, "unseen"]


def test_the_pixels_know_a_real_photo_cropped_and_flipped_from_its_neighbours(real_data):
    photos = [Image.open(path) for path in sorted((real_data / "isic" / "images").iterdir())[:12]]
    for photo, other in pairwise(photos):
        changed = ImageOps.mirror(ImageOps.crop(photo, 10)).resize((160, 120))
        assert pixel_likeness(changed, photo) >= MIN_CORRELATION > pixel_likeness(other, photo)


def heat_of(module, frame, output):
    classifier = Classifier(
        module.eval().requires_grad_(False), Preprocessing(Geometry(64, 64, "pad")), "", ("a", "b"), None, None, ()
    )
    return grad_cams(classifier, [frame], [lambda logits: logits[output]])[0]


def test_grad_cam_shows_the_evidence_of_the_output_that_is_asked_for():
    module = nn.Sequential(nn.Conv2d(3, 3, 16, 16, bias=False), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    module[0].weight.data = torch.eye(3)[:, :, None, None].repeat(1, 1, 16, 16)
    frame = np.zeros((64, 64, 3), np.uint8)
    frame[:16, :16, 0] = frame[48:, 48:, 1] = 255
    assert [heat_of(module, frame, output).argmax() for output in (0, 1)] == [0, 15]


@pytest.mark.parametrize("pooling", ["token", "avg"])
def test_grad_cam_of_a_vision_transformer_is_of_its_last_block(pooling):
    torch.manual_seed(0)
    module = timm.models.VisionTransformer(
        64, 16, num_classes=2, embed_dim=32, depth=2, num_heads=2, global_pool=pooling
    )
    frame = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    heat = heat_of(module, frame, 0)
    module.blocks[-1].norm1.weight.data *= torch.linspace(-2, 2, 32)
    module.blocks[-1].norm2.weight.data *= torch.linspace(-2, 2, 32)
    assert heat.shape == (4, 4) and heat.any() and (heat != heat_of(module, frame, 0)).any()


def test_grad_cam_of_a_transformer_shows_the_token_that_is_read_and_not_those_like_it():
    class ReadsOneToken(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = nn.LayerNorm(3)

        def forward(self, images):
            return self.norm(nn.functional.avg_pool2d(images, 16).flatten(2).mT)[:, 5, :2]

    frame = np.zeros((64, 64, 3), np.uint8)
    frame[:32, :, 0] = 255
    heat = heat_of(ReadsOneToken(), frame, 0)
    assert np.flatnonzero(heat).tolist() == [5]


def test_the_page_folds_chance_away_filters_by_class_and_sends_a_typed_cause_to_its_test(audit, monkeypatch):
    monkeypatch.setenv("BYSTANDER_SERVED", str(audit.path))
    tab = Tab("slices")
    assert "said street" in tab.text or "said court" in tab.text
    assert "may be chance" not in tab.text and "Confirmed" not in tab.text and tab.app.title[0].value == "Slices"
    assert "[wrong]" in tab.set("Photos", "Mistakes").text and "[right]" not in tab.text
    assert tab.set("Class", "court").heading.startswith("Misses court") and "crowded=no" in tab.heading
    tab.field("A cause").set_value("a person")
    tab.click("Test")
    assert audit.jobs.recent()[0].options["cause"] == ["street", "a person"]
    assert len(Tab("slices", view="Your columns").app.dataframe[0].value) == len(audit.by_column())
    assert "do not count as unseen" in Tab("slices", view="Near-duplicates").text


def test_a_plain_backgrounds_colour_is_measured_whatever_stands_on_it():
    photos = [Image.new("RGB", (90, 60), colour) for colour in ("white", "#58c", "#394")]
    for photo in photos:
        photo.paste("red", (15, 10, 75, 50))
    photos.append(Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 90, 3), dtype=np.uint8)))
    found = backdrop_partition(np.array([look_levels(photo, photo.size)[-4:] for photo in photos]))
    names = [found.values[place].name for place in found.places]
    assert names == [*(f"on a {colour} background" for colour in ("white", "blue", "green")), None]


def test_a_facet_is_asked_only_of_its_kinds_and_names_only_what_is_clear():
    words = ["a satellite image", "an X-ray", "in sun", "in hail", "in fog"]

    def texts(prompts):
        return np.array([[float(each in prompt) for each in words] for prompt in prompts])

    # Ten aerial photos in sun, six in hail, six that hardly lean to fog; and X-rays that seem to be in hail.
    rows = [[1, 0, 0.2, 0, 0]] * 10 + [[1, 0, 0, 0.2, 0]] * 6 + [[1, 0, 0, 0, 0.013]] * 6 + [[0, 1, 0, 0.2, 0]] * 6
    facet = Facet("{subject} {value}", {each: [each] for each in words[2:]}, ["aerial"])
    (found,) = facet_partitions([facet], np.array(rows), np.array(["field"] * 22 + ["lung"] * 6), texts)
    assert found.places.tolist() == [0] * 10 + [1] * 6 + [-1] * 12


def test_a_wrong_photo_says_which_output_was_given_though_it_is_no_class_of_the_data(audit):
    source = f"python:{fooling_models.__file__}:wide_court_or_street"
    change_settings(audit.path, source=source, classes=["court", "lane", "street", *map(str, range(37))])
    audit.slice(clip="clip", force=True)
    audit.ask("red")
    for result in (audit.results.slicing(), audit.results.concept("red")):
        assert set(result.cohort("court").query("not correct")["predicted"]) == {"lane"}
