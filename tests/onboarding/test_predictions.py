"""What an audit says of its photos and its model's answers, against the user's own code."""

import io
import os

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torchvision import transforms

import bystander
from bystander import BystanderError
from bystander.audit.workspace import Workspace
from bystander.models.linear import fit_linear
from stand_ins import write_tiny_clip
from worlds import NAMES, correlated, make_audit, pair

COLOURS = {"blue": (70, 90, 200), "green": (70, 180, 80), "red": (200, 70, 60)}
TRANSFORM = transforms.Compose([transforms.Resize((8, 8)), transforms.ToTensor()])


@pytest.fixture
def data(tmp_path):
    for number in range(18):
        name = list(COLOURS)[number % 3]
        (folder := tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), tuple(level + number for level in COLOURS[name])).save(folder / f"{number}.png")
    return tmp_path / "data"


def pixels_of(paths):
    return np.stack([Image.open(path) for path in paths])


def test_photos_and_predictions_as_tables(tmp_path, data, cli):
    rows = [f"{path.name},{path.parent.name};photo,p{at // 2},{at % 2}" for at, path in enumerate(data.glob("*/*"))]
    (data / "labels.csv").write_text("\n".join(["image,label,patient,path", *rows]))
    (data / "model.py").write_text(
        "from torch import nn\ndef make(): return nn.Sequential(nn.Flatten(), nn.Linear(192, 3), nn.Softmax(1))"
    )
    settings = {"classes": list(COLOURS), "size": 8, "scaling": "0..1"}
    audit = bystander.init(tmp_path / "audit", data, f"python:{data}/model.py:make", **settings)
    photos = audit.photos()
    assert list(photos) == ["path", "labels", "split", "split_drawn", "group", "path (attribute)"]
    assert photos["split_drawn"].all() and photos["group"].nunique() == 9
    assert photos.set_index("path")["labels"][str(data / "red" / "2.png")] == ["photo", "red"]
    torch.manual_seed(0)
    theirs = nn.Linear(192, 3)(torch.stack([TRANSFORM(Image.open(path)) for path in photos["path"]]).flatten(1))
    printed = pd.read_csv(io.StringIO(cli("predict", audit.path)[1]))
    for table in (audit.predictions(), printed):
        assert table["path"].tolist() == photos["path"].tolist()
        # The data is multi-label, and the model still ends in its softmax.
        np.testing.assert_allclose(table[list(COLOURS)], theirs.softmax(1).detach(), atol=1e-5)


@pytest.mark.parametrize("last", [nn.Sigmoid(), nn.LogSoftmax(1)], ids=["sigmoid", "log softmax"])
def test_a_model_with_no_head_keeps_its_last_step(tmp_path, data, last):
    module = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), last)
    if isinstance(last, nn.LogSoftmax):
        (data / "labels.csv").write_text("image,label\n0.png,blue;red\n1.png,green")
    ours = bystander.init(tmp_path / "audit", data, module, transform=TRANSFORM, classes=list(COLOURS)).predictions()
    theirs = module(torch.stack([TRANSFORM(Image.open(path)) for path in ours["path"]]))
    np.testing.assert_allclose(ours[list(COLOURS)], theirs if theirs.min() > 0 else theirs.exp(), atol=1e-5)


def test_a_deep_photos_answer_follows_the_data_sets_scale(tmp_path):
    def brightness(levels):
        for name, level in levels.items():
            (tmp_path / name).mkdir(exist_ok=True)
            Image.fromarray(np.full((8, 8), level, dtype=np.uint16)).save(tmp_path / name / "a.png")
        module = nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten())
        audit = bystander.init(tmp_path / ".audit", tmp_path, module, transform=TRANSFORM, classes=["a"])
        return (audit.predictions()["a"] * 255).round().tolist()

    assert brightness({"a": 4000, "b": 200}) == [250, 12]
    assert brightness({"b": 40000}) == [15, 156]


def write_graph(path, scale, shift=0.0, kind="FLOAT", channels=3, metadata=None, **saving):
    """It says the strongest colour, but only where its input times `scale`, plus `shift`, runs from 0 to 1."""
    weight = (20 * np.eye(3)[::-1] + [5, 0, -5])[:channels].astype(np.float32)
    bias = shift * weight.sum(axis=0) - 1.45 * np.array([5, 0, -5])
    constants = {"weight": weight * scale, "bias": bias}
    make = onnx.helper
    nodes = [
        make.make_node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT),
        make.make_node("ReduceMean", ["floats"], ["means"], axes=[1, 2], keepdims=0),
        make.make_node("Gemm", ["means", "weight", "bias"], ["logits"]),
        make.make_node("Softmax", ["logits"], ["y"]),
    ]
    graph = make.make_graph(
        nodes,
        "colours",
        [make.make_tensor_value_info("x", getattr(onnx.TensorProto, kind), ["n", 8, 8, channels])],
        [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", 3])],
        [onnx.numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8)
    make.set_model_props(model, {"names": str(dict(enumerate(COLOURS)))} | (metadata or {}))
    onnx.save(model, path, **saving)
    return f"onnx:{path}"


def imagenet(pixels):
    return (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


@pytest.mark.parametrize(
    ("graph", "prepare", "said"),
    [
        ({"scale": 1 / 255}, lambda pixels: pixels, "0..255 100%"),
        ({"scale": 0.226, "shift": 0.449}, imagenet, "scaled as imagenet"),
        ({"scale": 1 / 255, "kind": "UINT8"}, None, "scaled as 0..255"),
        ({"scale": 1, "metadata": {"author": "Ultralytics"}}, lambda pixels: pixels / 255, "(crop)"),
        (
            {"scale": 1, "metadata": {"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "Normalized_1_1"}},
            lambda pixels: pixels[..., ::-1] / 127.5 - 1,
            "BGR, scaled as -1..1",
        ),
    ],
)
def test_an_onnx_graph_gets_the_scaling_that_it_needs(tmp_path, data, graph, prepare, said):
    audit = bystander.init(tmp_path / "audit", data, write_graph(tmp_path / "a.onnx", **graph))
    ours = audit.predictions()
    pixels = pixels_of(ours["path"])
    given = prepare(pixels.astype(float)).astype(np.float32) if prepare else pixels
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"x": given})
    np.testing.assert_allclose(ours[list(COLOURS)], theirs, atol=1e-4)
    assert said in " ".join(audit.preflight().sentences())


def test_a_grey_graph_with_no_clear_scaling_asks_for_one(tmp_path, data):
    source = write_graph(tmp_path / "a.onnx", 1, channels=1)
    with pytest.raises(BystanderError, match=r"one grey channel.*`scaling`"):
        bystander.init(tmp_path / "guessed", data, source).predictions()
    ours = bystander.init(tmp_path / "stated", data, source, scaling="0..1").predictions()
    grey = (pixels_of(ours["path"]) @ [[0.299], [0.587], [0.114]] / 255).astype(np.float32)
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"x": grey})
    np.testing.assert_allclose(ours[list(COLOURS)], theirs, atol=1e-4)


def test_changed_external_weights_are_not_served_old_answers(tmp_path, data):
    saving = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    audit = bystander.init(tmp_path / "audit", data, write_graph(tmp_path / "a.onnx", 1, **saving), scaling="0..1")
    assert audit.predictions()["red"].max() > 0.9
    (tmp_path / "weights.bin").write_bytes(bytes((tmp_path / "weights.bin").stat().st_size))
    np.testing.assert_allclose(audit.predictions()["red"], 1 / 3, atol=1e-6)


def test_unknown_labels_count_neither_way(tmp_path):
    """The model is always right, so any error is an unknown label taken for a no."""
    folder = make_audit(tmp_path, "independent", correlated, {"train": 60, "test": 100})
    whole = bystander.open(folder).photos()
    ticks = pd.DataFrame({name: [str(int(name in labels)) for labels in whole["labels"]] for name in NAMES})
    ticks.loc[::2, "racket"] = ""
    ticks.assign(image=whole["path"]).to_csv(folder / "labels.csv", index=False)
    settings = folder / "audit.toml"
    settings.write_text(settings.read_text().replace("[data]", '[data]\nlabels = "labels.csv"'))
    audit = bystander.open(folder)
    assert audit.photos()["unknown"].tolist() == [["racket"], []] * 80
    row = pair(audit.scan())
    assert sum(row[f"{split}_images"] for split in ("both", "just_main", "just_spurious", "neither")) == 80
    racket = audit.latest_scan().summary.accuracy.of_class("racket")
    assert (racket.ap, racket.false_alarm_rate) == (1, 0)
    assert "alarm" not in set(audit.patterns()["probe"])
    assert audit.slice(clip=write_tiny_clip(tmp_path / "clip"), captions=0).empty
    cohort = audit.results.slicing().cohort("racket", "false alarms")
    known = whole["path"][60:][ticks["racket"][60:] == "0"].map(os.path.basename)
    copies = audit.copies()["path"].map(os.path.basename)
    assert set(cohort["name"]) == set(known) - set(copies) and len(cohort) >= 15 and cohort["correct"].all()


def test_a_baseline_is_not_fitted_to_unknown_labels():
    features = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    targets = (features[:, :1] > 0).astype(float)
    alone = fit_linear(features[:50], targets[:50], "multilabel", 0.04)
    targets[50:] = np.nan
    with_gaps = fit_linear(features, targets, "multilabel", 0.01)
    np.testing.assert_allclose(with_gaps.logits(features), alone.logits(features), atol=0.02)


def test_files_cannot_lead_a_browser_out_of_its_roots(tmp_path, data):
    (root := tmp_path / "root").mkdir()
    (root / "all.csv").write_text(f"image,label\n{data}/red/2.png,red")
    (root / "all.yaml").write_text(f"path: {data}\ntrain: red\nnames: [red]")
    for name in ("all.csv", "all.yaml"):
        for settings in ({}, {"format": "csv" if name == "all.csv" else "yolo"}):
            with pytest.raises(BystanderError, match="--root"):
                Workspace(root).create("a", {"path": name}, None, "", settings)
    assert len(bystander.open(Workspace(root, [data]).create("a", {"path": "all.csv"}, None, "", {})).photos()) == 1
