"""The fast paths against the plain ones. On a GPU machine this needs no data and no network."""

import itertools
from functools import partial

import numpy as np
import pytest
import timm
import torch
from torchvision import transforms

import bystander
from bystander.config import ModelConfig
from bystander.data.masks import RunLengths
from bystander.edits.edit import Hide, Paste, Picture
from bystander.inference import runner as inference
from bystander.inference.engine import render_on_device
from bystander.inference.runner import Runner
from bystander.models.sources.loaders import assemble
from bystander.models.sources.module_source import network_of
from worlds import shortcut_audit

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
FRAMES = list(np.random.default_rng(0).integers(0, 255, (20, 48, 64, 3), dtype=np.uint8))


def runner_of(module, device):
    transform = transforms.Compose([transforms.Resize((48, 64)), transforms.ToTensor()])
    return Runner(
        assemble(network_of(module, transform), ModelConfig(source="module"), ["a", "b"]), torch.device(device)
    )


@on_each_device
def test_edits_on_the_device_are_those_of_the_plain_renderer(device):
    region = RunLengths.of(FRAMES[0][..., 0] > 200)
    edits = [None, Hide(region), Hide(region, "inpaint"), Paste(region, 5), Hide.of(FRAMES[1][..., 0] > 99)]
    pictures = [Picture(photo, edit) for photo in (1, 2) for edit in edits]
    batch = render_on_device(pictures, FRAMES.__getitem__, torch.device(device))
    assert (batch.cpu().numpy() == [picture.render(FRAMES.__getitem__) for picture in pictures]).all()


@on_each_device
def test_the_tuned_model_answers_as_the_plain_one(device):
    torch.manual_seed(0)
    model = timm.create_model("resnet18", num_classes=2).eval()
    runner = runner_of(model, device)
    plain = model(torch.from_numpy(np.stack(FRAMES)).permute(0, 3, 1, 2) / 255).detach().numpy()
    assert runner.classifier.head.logits(runner.features(FRAMES)) == pytest.approx(plain, abs=2e-3)
    assert runner.half_precision is None or runner.half_precision_agrees(FRAMES)


def without_a_compiler(function, dynamic):
    return lambda batch: 1 / 0


def miscompiled(function, dynamic):
    return lambda batch: torch.ones(len(batch), 3)


@pytest.mark.parametrize("compiler", [partial(torch.compile, backend="aot_eager"), without_a_compiler, miscompiled])
def test_compiling_never_changes_the_features(compiler, monkeypatch):
    model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 2))
    runner, seconds = runner_of(model, "cpu"), itertools.count()
    plain = runner.features(FRAMES)
    monkeypatch.setattr(torch, "compile", compiler)
    # What is timed first, the compiled module, always seems the faster.
    monkeypatch.setattr(inference, "_seconds", lambda *_: next(seconds))
    runner.compiles = True
    assert runner.features(FRAMES) == pytest.approx(plain, abs=1e-6)
    assert bool(next(seconds)) == (compiler not in (without_a_compiler, miscompiled))


class Touchy(torch.nn.Module):
    """Runs out of memory on more than three photos, and turns on differences that half precision cannot hold."""

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(1, 2)
        self.mix.load_state_dict({"weight": torch.ones(2, 1), "bias": torch.full((2,), 4000.0)})

    def forward(self, images):
        if len(images) > 3:
            raise torch.OutOfMemoryError
        return 9 * (self.mix(images[:, :1, 0, 0]).float() - 4000.5)


@on_each_device
def test_the_batch_shrinks_to_fit_and_half_precision_is_dropped_where_it_changes_answers(device):
    runner = runner_of(Touchy(), device)
    assert runner.features(FRAMES)[:, 0] == pytest.approx(
        [9 * (each[0, 0, 0] / 255 - 0.5) for each in FRAMES], abs=0.01
    )
    assert runner.batch_size == 2 and not runner.half_precision_agrees(FRAMES)


@needs_cuda
def test_a_scan_and_a_repair_on_cuda_agree_with_the_cpu(tmp_path):
    audits = [bystander.open(shortcut_audit(tmp_path / device), device=device) for device in ("cpu", "cuda")]
    cpu, cuda = (
        audit.scan().set_index(["main", "spurious", "probe"]).sort_index()["flip_rate"].dropna() for audit in audits
    )
    assert (cpu - cuda).abs().max() <= 0.02
    for audit in audits:
        audit.label("racket", "person", "spurious")
    cpu, cuda = (audit.mitigate("spire")["balanced_ap"] for audit in audits)
    assert (cpu - cuda).abs().max() <= 0.01
