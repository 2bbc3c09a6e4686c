"""From files to an audit: init, the preflight, training, and what a browser may name."""

import functools
import hashlib
import http.server
import json
import threading
import zipfile

import pytest
import torch
from safetensors.torch import load_file
from torchvision import transforms

import bystander
from bystander import BystanderError
from bystander.audit.workspace import Workspace
from bystander.cli.demo import open_demo
from bystander.onboarding.demo import coco
from hand_built import needs_person
from stand_ins import write_tiny_clip
from worlds import NAMES, change_settings, correlated, make_audit, pair, scene_audit, together, write_data


def test_init_recognises_the_data_and_shows_the_preflight(tmp_path, cli, monkeypatch):
    make_audit(tmp_path / "own", contents=correlated, counts={"train": 60, "test": 40})
    (tmp_path / "own" / "images" / "train0.png").write_text("not a photo")
    monkeypatch.chdir(tmp_path)
    words = ("init", "audit", "--data", "own", "--model", "python:own/models.py:independent", "--trained-on", "train")
    code, out, _ = cli(*words, "--classes", "bat,person,ball,net,bench", "--map", "bat=racket", "--json")
    found = json.loads(out)
    assert (found["data"]["splits"], found["mapping"]["racket"]) == ({"train": 60, "test": 40}, ["bat"])
    assert any(note["examples"] == ["train0.png"] for note in found["data"]["notes"])
    assert "already exists" in cli(*words, "--classes", ",".join(NAMES))[2]
    change_settings(tmp_path / "audit", mean=[0, 0, 0], std=[1, 1, 1])
    code, out, _ = cli("preflight", "audit")
    assert code == 0 and "Mean AP is 100% on 40 unseen photos" in out


def test_classes_in_the_wrong_order_stop_at_chance(tmp_path, cli):
    folder = make_audit(tmp_path, "independent", correlated, {"test": 200}, classes=[*NAMES[1:], NAMES[0]])
    for verb in ("preflight", "scan", "slice"):
        code, _, error = cli(verb, folder)
        assert code == 2 and "order of its outputs" in error
    assert cli("scan", folder, "--force")[0] == 0


def test_a_module_and_its_transform_can_be_handed_over(tmp_path):
    write_data(tmp_path / "data", together, {"train": 30})
    transform = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor()])
    module = torch.nn.Sequential(needs_person(), torch.nn.Linear(5, 5))
    module[1].load_state_dict({"weight": torch.eye(5), "bias": torch.zeros(5)})
    audit = bystander.init(tmp_path / "audit", tmp_path / "data", module, transform=transform, classes=NAMES)
    assert pair(audit.scan()).flip_rate == 1
    module[1].bias.data += 9
    assert pair(audit.scan()).flip_rate == 0
    with pytest.raises(BystanderError, match="lives in a Python program"):
        bystander.open(tmp_path / "audit").scan()


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_softmax_baseline_is_trained_on_splits_that_were_made(tmp_path, fine_tune):
    scene_audit(tmp_path)
    (tmp_path / "scenes.csv").write_text("\n".join((tmp_path / "scenes.csv").read_text().splitlines()[:151]))
    audit = bystander.init(tmp_path / "audit", tmp_path / "scenes.csv", f"clip:{write_tiny_clip(tmp_path / 'clip')}")
    trained = audit.train(fine_tune=fine_tune)
    assert trained["accuracy"]["on_unseen"] and audit.config.model.classes == ["court", "street"]
    own, original = load_file(audit.config.model.weights), load_file(tmp_path / "clip" / "open_clip_model.safetensors")
    assert torch.equal(own["visual.conv1.weight"], original["visual.conv1.weight"]) != fine_tune


def test_the_browser_reaches_only_the_roots_and_names_no_code(tmp_path):
    own, secret = (make_audit(tmp_path / name) for name in ("root", "secret"))
    (own / "link").symlink_to(secret)
    (tmp_path / "audits").mkdir()
    workspace = Workspace(tmp_path / "audits", [own])
    data = {"path": str(own)}
    for name, paths, kind, model in (
        ("a", {"path": str(secret)}, None, ""),
        ("a", {"path": "../secret"}, None, ""),
        ("a", {"path": "link"}, None, ""),
        ("a", data | {"weights": str(secret / "train.json")}, "timm", "resnet18"),
        ("a", data, "python", "models.py:shortcut"),
        ("a", data, "hf", "../../secret"),
        ("a", data, "timm", f"local-dir:{secret}"),
        ("../a", data, None, ""),
    ):
        with pytest.raises(BystanderError):
            workspace.create(name, paths, kind, model, {})
    assert workspace.audits() == {} and not any("link" in each for each in workspace.suggestions((".json",), True))
    assert (
        bystander.open(workspace.create("a", data, "timm", "resnet18.tv_in1k", {})).config.model.source
        == "timm:resnet18.tv_in1k"
    )


def test_the_coco_demo_downloads_checks_and_audits(tmp_path, monkeypatch):
    write_data(tmp_path / "data", correlated, {"train": 90})
    contents = {
        "val2017.zip": {f"val2017/{path.name}": path.read_bytes() for path in (tmp_path / "data/images").iterdir()},
        "annotations.zip": {
            "annotations/instances_val2017.json": (tmp_path / "data/train.json").read_bytes(),
            "annotations/instances_train2017.json": b"not needed",
        },
    }
    for name, members in contents.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)
    checksums = {name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in contents}
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(coco, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(coco.pooch, "os_cache", lambda _: tmp_path / "downloads")
        audit = open_demo(tmp_path / "demo", coco=True)
        change_settings(audit.path, size=64)
        monkeypatch.setattr(coco, "ARCHIVES", checksums | {"annotations.zip": "0" * 64})
        with pytest.raises(BystanderError, match="SHA256 hash"):
            audit.jobs.run("demo", lambda *_: None)
        monkeypatch.setattr(coco, "ARCHIVES", checksums)
        audit.jobs.run("demo", lambda *_: None)
        server.shutdown()
    assert sum(audit.latest_scan().summary.data.splits.values()) == 90
    assert not (audit.path / "coco/annotations/instances_train2017.json").exists()
