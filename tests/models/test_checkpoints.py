"""Weight files as training scripts save them."""

import argparse
import copy
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_model, save_file, save_model
from test_loaders import CLASSES, load, small, used
from torch import nn

from bystander import BystanderError
from bystander.models.checkpoint import read_checkpoint


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "model.", "model._orig_mod.module.", "net.backbone."])
@pytest.mark.parametrize("name", ["a.safetensors", "a.pt", "lightning.ckpt"])
def test_wrapped_weights_load(tmp_path, name, prefix):
    trained, fresh, path = small(), small(), tmp_path / name
    tensors = {prefix + key: tensor for key, tensor in trained.state_dict().items()}
    save = save_file if name.endswith("safetensors") else torch.save
    save({"state_dict": tensors, "epoch": 3} if name.endswith("ckpt") else tensors, path)
    read_checkpoint(path).load_into(fresh, path)
    torch.testing.assert_close(fresh.state_dict(), trained.state_dict(), rtol=0, atol=0)


def test_weights_of_another_architecture_are_refused(tmp_path):
    tensors = small().state_dict() | {"0.bias": torch.zeros(7)}
    tensors["fc.bias"] = tensors.pop("5.bias")
    save_file(tensors, path := tmp_path / "a.safetensors")
    with pytest.raises(BystanderError, match=r"Missing: 5.bias. Extra: fc.bias. Of another shape: 0.bias \(\[7\]"):
        read_checkpoint(path).load_into(small(), path)


class Callback:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_objects_are_named_and_never_loaded(tmp_path, zipped):
    whole = {"state_dict": small().state_dict(), "args": argparse.Namespace(), "callback": Callback(tmp_path / "ran")}
    torch.save(whole, tmp_path / "a.ckpt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(BystanderError, match=r"pickled objects \(.*(Path|getattr).*save_model"):
        read_checkpoint(tmp_path / "a.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["a.pt", "a.safetensors"])
@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"PK\x03\x04", b"J\x01", b"X\x01\0\0\0\xff"])
def test_a_damaged_weights_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BystanderError, match="is damaged"):
        read_checkpoint(tmp_path / name)


def loaded(folder, whole, key=None):
    torch.save(whole, path := folder / "a.pt")
    read_checkpoint(path).load_into(fresh := small(), path, key)
    return fresh.state_dict()


def prefixed(prefix, module):
    return {prefix + key: tensor for key, tensor in module.state_dict().items()}


def test_plain_data_and_any_key_that_fits(tmp_path):
    trained = small().state_dict()
    beside = {"args": argparse.Namespace(out=Path("runs")), "auc": np.float64(0.9), "matrix": np.eye(2, dtype=int)}
    for whole in ({"best": {"weights": trained}, "scaler": {"scale": torch.ones(1)}}, dict(trained, epoch=3)):
        torch.testing.assert_close(loaded(tmp_path, whole | beside), trained)


def test_two_sets_of_weights_need_a_choice(tmp_path):
    student, teacher = small(), small()
    for whole in (
        {"student": student.state_dict(), "teacher": teacher.state_dict()},
        prefixed("student.", student) | prefixed("teacher.", teacher),
    ):
        with pytest.raises(BystanderError, match=r"'student', 'teacher'.*weights_key"):
            loaded(tmp_path, whole)
        torch.testing.assert_close(loaded(tmp_path, whole, "teacher"), teacher.state_dict())


def test_a_backbone_is_not_taken_for_the_whole(tmp_path):
    with pytest.raises(BystanderError, match=r"further layers beside it: head\.weight"):
        loaded(tmp_path, prefixed("backbone.", small()) | prefixed("head.", nn.Linear(3, 3)))


def test_a_head_inside_a_sequential(tmp_path):
    module = timm.create_model("test_resnet", num_classes=3)
    module.fc = nn.Sequential(nn.Dropout(), layer := module.fc)
    torch.save(module.state_dict(), path := tmp_path / "a.pt")
    head = load(tmp_path, "timm:test_resnet", weights=path, classes=CLASSES).head
    np.testing.assert_array_equal(head.weight, layer.weight.detach())
    module.fc = nn.Sequential(layer, nn.ReLU(), nn.Linear(3, 3))
    torch.save(module.state_dict(), path)
    with pytest.raises(BystanderError, match=r"head has several layers.*`python:`"):
        load(tmp_path, "timm:test_resnet", weights=path, classes=CLASSES)


def repair(path, module, layer):
    changed, checkpoint = copy.deepcopy(module), read_checkpoint(path)
    changed.get_submodule(layer).weight.data += 1
    checkpoint.take_changes(module, changed)
    checkpoint.save(path)
    return changed.state_dict()


def test_the_averaged_weights_are_audited_and_timm_loads_their_repair(tmp_path):
    last, averaged = (used(timm.create_model("test_resnet", num_classes=3)) for _ in range(2))
    whole = {"state_dict": last.state_dict(), "state_dict_ema": prefixed("module.", averaged)}
    torch.save(whole | {"args": argparse.Namespace()}, path := tmp_path / "a.pth")
    classifier = load(tmp_path, "timm:test_resnet", weights=path, classes=CLASSES)
    torch.testing.assert_close(classifier.module.state_dict(), averaged.state_dict())
    repaired = repair(path, classifier.module, "fc")
    for use_ema in (True, False):
        timm.models.load_checkpoint(last, str(path), use_ema=use_ema)
        torch.testing.assert_close(last.state_dict(), repaired)


def test_shared_tensors_load_and_take_a_repair(tmp_path):
    def tied():
        return nn.ModuleDict({"out": (layer := nn.Linear(4, 3)), "alias": layer})

    save_model(trained := tied(), path := tmp_path / "a.safetensors")
    read_checkpoint(path).load_into(fresh := tied(), path)
    torch.testing.assert_close(fresh.state_dict(), trained.state_dict())
    repaired = repair(path, fresh, "out")
    load_model(trained, path)
    torch.testing.assert_close(trained.state_dict(), repaired)
