"""The fast paths against the plain ones. On a GPU machine this needs no data and no network."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import timm
import torch
from torchvision import transforms

import bystander
from bystander.config import ModelConfig
from bystander.data.masks import RunLengths
from bystander.edits.edit import Hide, InAnother, Paste, Picture
from bystander.edits.looks import Paint, Restyle
from bystander.inference import features, processes
from bystander.inference.devices import choose_device
from bystander.inference.lanes import feeding
from bystander.inference.runner import Runner
from bystander.inference.staging import Staged
from bystander.models.fine_tuning import FineTuner, TrainingSet, Twins
from bystander.models.seeding import seeded
from bystander.models.sources.loaders import assemble
from bystander.models.sources.module_source import network_of
from bystander.patterns import planning
from bystander.progress import silent
from worlds import SIZE, make_audit, shortcut_audit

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
    region, device = RunLengths.of(FRAMES[0][..., 0] > 200), torch.device(device)
    patches = [Hide(region), Paste(region, 5), Paint(region, (1, 2, 3)), InAnother(7, Hide.of(FRAMES[1][..., 0] > 99))]
    edits = [
        None,
        *patches,
        Hide(region, "inpaint"),
        Paste(region, 5, blended=True),
        Restyle("blur", 80, (0, 0, 64, 48)),
    ]
    pictures = [Picture(photo, edit) for photo in (1, 2) for edit in edits]
    staged = Staged.of(pictures, FRAMES.__getitem__, device)
    assert len(staged.patched) == 2 * len(patches)
    assert (staged.render(device).cpu().numpy() == [picture.render(FRAMES.__getitem__) for picture in pictures]).all()


def test_one_thread_owns_any_device_but_the_cpu():
    def threads(device):
        def run(prepared):
            return prepared, threading.get_ident()

        shards = feeding(torch.device(device), lambda _: threading.get_ident(), run, range(64), 4, "", silent)
        return map(set, zip(*shards, strict=True))

    preparing, running = threads("mps")
    assert running == {threading.get_ident()} and not preparing & running
    assert threading.get_ident() not in set.union(*threads("cpu"))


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
    runner = runner_of(model, "cpu")
    plain = runner.features(FRAMES)
    monkeypatch.setattr(torch, "compile", compiler)
    runner.compiles = True
    assert runner.features(FRAMES) == pytest.approx(plain, abs=1e-6)
    kept = [run._compiled for runs in runner._idle.values() for run in runs]
    assert any(kept) == (compiler not in (without_a_compiler, miscompiled))


@pytest.mark.parametrize(("passes", "compiles"), [(600, True), (100_000, False)])
def test_compiling_goes_by_the_passes_edited_photos_included(tmp_path, monkeypatch, passes, compiles):
    tried = []
    monkeypatch.setitem(features.COMPILING_PAYS, "cpu", passes * (SIZE / 224) ** 2)
    monkeypatch.setattr(torch, "compile", lambda function, dynamic: tried.append(1) or function)
    bystander.open(shortcut_audit(tmp_path), device="cpu").scan()
    assert bool(tried) == compiles


def test_plans_from_worker_processes_are_those_made_here(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "MIN_FOR_PROCESSES", 0)
    scans = []
    for count in (0, 2):
        monkeypatch.setattr(processes, "PROCESSES", count)
        assert (os.getpid() in processes.in_processes(lambda _: os.getpid(), range(4), 1, True)) == (count == 0)
        scans.append(bystander.open(make_audit(tmp_path / str(count))).scan())
    assert scans[0].equals(scans[1])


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


class Cramped(torch.nn.Sequential):
    def __init__(self, most, error):
        super().__init__(torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten(), torch.nn.Linear(12, 2))
        self.most, self.error = most, error

    def forward(self, images):
        if len(images) > self.most:
            raise self.error
        return super().forward(images)


OUT_OF_MEMORY = [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)")]


@pytest.mark.parametrize("error", OUT_OF_MEMORY)
def test_lanes_that_all_run_out_of_memory_halve_the_batch_once(error):
    runner, together = runner_of(Cramped(10, error), "cpu"), threading.Barrier(8)
    runner.batch_size, forward = 16, runner._forward

    def all_at_once(batch, *more):
        if len(batch) == 16:
            together.wait(30)
        return forward(batch, *more)

    runner._forward = all_at_once
    with ThreadPoolExecutor(8) as pool:
        assert [len(each) for each in pool.map(runner.features, [FRAMES] * 8)] == [20] * 8
    assert runner.batch_size == 8


@pytest.mark.parametrize("error", OUT_OF_MEMORY)
def test_fine_tuning_in_parts_takes_the_steps_of_whole_batches(error):
    twins = Twins(np.arange(8), np.arange(8, 16), np.zeros(8, int), np.full(8, 0.1))
    examples = TrainingSet(lambda at: FRAMES[at % 20], np.eye(2)[np.arange(128) % 2], twins=twins)
    weights = []
    for most in (1000, 20):
        with seeded(0):
            tuner = FineTuner(runner_of(Cramped(most, error), "cpu").classifier, "multiclass", torch.device("cpu"))
        tuner.train_epoch(examples, torch.optim.SGD(tuner.module.parameters(), 1.0), "", silent)
        weights.append(tuner.logits(examples, "", silent))
    assert weights[0] == pytest.approx(weights[1], abs=1e-5)


def test_a_gpu_that_cannot_be_used_gives_way_to_the_cpu_unless_it_was_named(monkeypatch, caplog):
    ones = torch.ones

    def on_an_old_gpu(count, device):
        if device == "cuda":
            raise RuntimeError("no kernel image is available")
        return ones(count)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", on_an_old_gpu)
    assert choose_device(None).type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(bystander.BystanderError, match="Leave out --device"):
        choose_device("cuda")


def test_seeding_leaves_the_callers_generators_alone(monkeypatch):
    reseeded, state = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseeded.append)
    with seeded(3):
        assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(3))
    assert torch.get_rng_state().equal(state) and not reseeded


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


def test_planning_processes_end_with_a_killed_parent():
    code = """
import os, signal, time
from bystander.inference import processes
processes.PROCESSES = 2
results = processes.in_processes(lambda _: bytes(200_000), range(100), 1, True)
next(results)
time.sleep(0.5)
os.kill(os.getpid(), signal.SIGKILL)
"""
    # The pipe stays open for as long as any of them lives.
    assert subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=120).returncode == -9
