"""What goes into a user's own loop and notebook, and the examples."""

import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import retrain
import torch
from IPython.core.formatters import HTMLFormatter
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision.transforms import PILToTensor

import bystander
from bystander import BystanderError
from plain_worlds import has_sticker, plain_audit, sticker, write_photos

pytestmark = pytest.mark.usefixtures("stand_in_models")


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("<b>ingredients")
    audit = bystander.open(plain_audit(folder, "by_sticker", {sticker: (0.9, 0.1)}, {"train": 100, "test": 140}))
    audit.scan(looks=False)
    audit.label_finding(audit.findings()["id"][0], "spurious")
    return audit


def test_weights_and_offsets_need_no_repair_and_join_the_photos(audit, tmp_path):
    table = pd.read_csv(audit.export_photo_weights(tmp_path / "weights.csv"))
    table = table.merge(audit.photos().astype({"path": str}), on="path")
    assert len(table) == 100 and (table["has sticker"] == table["path"].map(has_sticker)).all()
    first = table["labels"].str[0] == "kind0"
    shares = [np.average(part["has sticker"], weights=part["weight"]) for _, part in table.groupby(first)]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)
    assert ((table["offset for kind0"] > table["offset for kind1"]) == table["has sticker"]).all()


def test_the_edits_work_in_a_loader_with_workers_and_the_offsets_follow_them(audit):
    ingredients = pickle.loads(pickle.dumps(audit.ingredients()))
    photos = retrain.Photos(audit.path / "data" / "train", PILToTensor(), ingredients)
    loader = DataLoader(photos, 10, num_workers=2)
    epochs = []
    for _ in range(2):
        images, _, offsets = map(torch.cat, zip(*loader, strict=True))
        epochs.append(((images[:, 0] > 230) & (images[:, 1] > 230)).flatten(1).any(1))
        assert torch.equal(epochs[-1], offsets[:, 0] > offsets[:, 1])
    assert 0.6 < epochs[0].float().mean() < 0.9 and not torch.equal(*epochs)
    with pytest.raises(BystanderError, match="no training photo"):
        ingredients.edit(Image.new("RGB", (8, 8)), "elsewhere.png")


def test_a_region_s_edited_photos_are_exported(audit, tmp_path):
    count = audit.export_augmented(tmp_path / "edited")
    assert count == len(list(tmp_path.glob("edited/images/*.png"))) > 20


def test_a_notebook_shows_short_tables_with_pictures(audit):
    shown = [HTMLFormatter()(each) for each in (audit, audit.findings(), audit.preflight(), audit.check())]
    assert all("<img" in each for each in shown[:3]) and "The gate: fail" in shown[3]
    assert all(0 < each.count("</th>") <= 6 and "<b>" not in each for each in shown)
    assert pickle.loads(pickle.dumps(audit.findings())).equals(audit.findings())


def test_a_long_verb_shows_progress_in_a_notebook(audit, monkeypatch):
    lines = []
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=True))
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: SimpleNamespace(update=lines.append))
    audit.predictions()
    assert lines[0].data and lines[-1].data == ""


class Tiny(nn.Module):
    """It sees the sticker far more clearly than the subject, so that plain training leans on it."""

    def __init__(self, num_classes=2):
        super().__init__()
        self.head = nn.Linear(2, num_classes)

    def forward(self, images):
        middle = images[:, :, 28:36, 28:36].mean((2, 3))
        seen = ((images[:, 0] > 0.9) & (images[:, 1] > 0.9)).flatten(1).any(1).float()
        return self.head(torch.stack([0.3 * (middle[:, 0] - middle[:, 1]).sign(), 2 * seen - 1], 1))


class TinyFromTimm(Tiny):
    pretrained_cfg = {"mean": [0] * 3, "std": [1] * 3}


def test_the_example_goes_from_training_to_a_passing_gate(tmp_path, monkeypatch, capsys):
    write_photos(tmp_path, {sticker: (0.9, 0.1)}, {"train": 200, "val": 450})
    real_init = bystander.init
    monkeypatch.setattr(retrain.timm, "create_model", lambda *_, **__: TinyFromTimm())
    monkeypatch.setattr(
        bystander,
        "init",
        lambda out, data, _, **given: real_init(
            out, data, f"python:{__file__}:Tiny", mean=[0] * 3, std=[1] * 3, **given
        ),
    )
    monkeypatch.setattr("bystander.audit.Audit.run", lambda audit: audit.scan(looks=False))
    words = [str(tmp_path / "data"), str(tmp_path / "out"), "--size", "64", "--rate", "0.15", "--workers", "0"]
    assert retrain.main(words) == 0
    (finding,) = bystander.open(tmp_path / "out" / "audit").findings().query("major").itertuples()
    assert finding.name == "sticker" and finding.id in capsys.readouterr().out
    assert retrain.main([*words, "--spurious", finding.id]) == 0


def test_the_workflow_is_valid():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-workflows"]
    result = subprocess.run([*command, Path(retrain.__file__).with_name("gate.yml")], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
