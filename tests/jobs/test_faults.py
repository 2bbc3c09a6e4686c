"""Faults with real processes. No verdict is lost, and the result is that of an undisturbed run, or a clear error."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import bystander
from bystander import BystanderError
from hand_built import shortcut
from processes import run, started, wait_for
from stand_ins import write_tiny_clip
from worlds import correlated, make_audit

KILLS = 20
# Enough for a repair that changes the weights.
BUDGET = 0.15
# Workers are forked from a process that has done the imports, which would otherwise take most of the test's time.
NURSERY = """
import os, sys, bystander.jobs.worker
import bystander.repair.jobs, bystander.release.jobs, bystander.jobs.searching
import open_clip
for line in sys.stdin:
    if (child := os.fork()) == 0:
        bystander.open(sys.argv[1], device="cpu").jobs.work()
    print(child, flush=True)
    os.waitpid(child, 0)
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = make_audit(
        tmp_path_factory.mktemp("faults") / "audit", "shortcut", correlated, {"train": 200, "test": 120}
    )
    write_tiny_clip(folder / "clip")
    bystander.open(folder).label("racket", "person", "spurious")
    return folder


@pytest.fixture(scope="module")
def expected(template):
    audit = bystander.open(shutil.copytree(template, template.with_name("undisturbed")))
    scanned, slices = audit.scan(), audit.slice(clip="clip", captions=0).drop(columns="images")
    # Slicing finds near-duplicates among these plain scenes, which changes the unseen counts.
    return SimpleNamespace(
        scanned=scanned, slices=slices, sliced=audit.patterns(), repair=audit.mitigate(budget=BUDGET)
    )


@pytest.fixture
def audit(template, tmp_path):
    return bystander.open(shutil.copytree(template, tmp_path / "audit"))


def test_twenty_kills_across_scan_slice_and_repair_change_nothing(audit, expected):
    jobs = {"scan": {}, "slice": {"clip": "clip", "captions": 0}, "mitigate": {"budget": BUDGET}}
    rng, environment = np.random.default_rng(0), os.environ | {"SECONDS_PER_BATCH": "0.03"}
    interrupted = 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def at_work_on(kind):
        # Only a job that has ended is asked for again, so one that no worker took up would be waited for in vain.
        if not audit.jobs.recent()[0].active:
            audit.jobs.start(kind, **jobs[kind])
        return audit.jobs.worker_device() and audit._folder.is_locked("work")

    with subprocess.Popen([sys.executable, "-c", NURSERY, audit.path], env=environment, **pipes) as nursery:

        @contextmanager
        def doomed_worker():
            print(file=nursery.stdin, flush=True)
            worker = int(nursery.stdout.readline())
            try:
                yield
            finally:
                os.kill(worker, 9)
            wait_for(lambda: not audit.jobs.worker_device())

        # Four kills for each job, since the queue gives one up after five, as it would one that crashes the worker.
        for kind in ("scan", "slice", "mitigate", "scan", "mitigate"):
            audit.jobs.start(kind, **jobs[kind])
            for _ in range(KILLS // 5):
                with doomed_worker():
                    wait_for(partial(at_work_on, kind))
                    audit.label("ball", "net", "valid", note=str(len(audit.verdicts())))
                    time.sleep(rng.uniform(0, 1))
                interrupted += audit.jobs.recent()[0].active
            with doomed_worker():
                wait_for(lambda: not audit.jobs.recent()[0].active, 200)
    assert interrupted >= KILLS // 4 and {each.state for each in audit.jobs.recent()} == {"done"}
    assert len(audit.verdicts()) == KILLS + 1
    assert audit.patterns().drop(columns="verdict").equals(expected.sliced.drop(columns="verdict"))
    assert audit.slices().drop(columns="images").equals(expected.slices)
    assert audit.repairs()[0].table().equals(expected.repair)


def test_a_full_disk_is_a_clear_error_that_a_retry_mends(audit, expected):
    # A cap on the size of files fails writes as a full disk does, and needs no mount.
    code = "import resource as r, runpy; r.setrlimit(r.RLIMIT_FSIZE, (60_000,) * 2); runpy.run_module('bystander')"
    full = subprocess.run([sys.executable, "-B", "-c", code, "scan", audit.path], capture_output=True, text=True)
    assert full.returncode == 2 and "disk" in full.stderr and "Traceback" not in full.stderr
    assert audit.scan().equals(expected.scanned)


def test_two_workers_run_a_job_once_and_one_takes_over(audit, expected):
    with started("worker", audit.path, SECONDS_PER_BATCH="0.05") as first:
        wait_for(audit.jobs.worker_device)
        with started("worker", audit.path):
            audit.jobs.start("scan")
            wait_for(lambda: audit.jobs.recent()[0].total)
            first.kill()
            wait_for(lambda: audit.jobs.recent()[0].state == "done")
    assert audit.patterns().equals(expected.scanned) and audit.latest_scan().id == 1


def at_stage(wanted, action):
    done = []
    return lambda stage, *_: stage == wanted and not done and done.append(action())


@pytest.mark.parametrize("stage", ["Reading photos", "Editing photos"])
def test_a_photo_deleted_in_mid_run_is_listed_or_not_missed(audit, expected, stage):
    found = audit.scan(progress=at_stage(stage, (audit.path / "images" / "train0.png").unlink))
    notes = [note.examples for note in audit.latest_scan().summary.data.notes]
    assert ["train0.png"] in notes if stage == "Reading photos" else found.equals(expected.scanned)


@pytest.mark.parametrize(("verb", "stage"), [("scan", "Editing photos"), ("mitigate", "Trying repairs")])
def test_weights_replaced_in_mid_run_are_never_passed_off_as_the_new_ones(audit, verb, stage):
    model, settings = shortcut(), audit.path / "audit.toml"
    torch.save(model.state_dict(), audit.path / "own.pt")
    settings.write_text(settings.read_text() + 'weights = "own.pt"\n')
    model[1].bias.data += 1
    with pytest.raises(BystanderError, match=r"own\.pt changed"):
        getattr(audit, verb)(progress=at_stage(stage, lambda: torch.save(model.state_dict(), audit.path / "own.pt")))
    assert len(getattr(audit, verb)()) and len(audit.verdicts()) == 1


def test_a_damaged_result_is_a_clear_error_that_a_rerun_mends(audit, expected):
    audit.scan()
    for name in ("patterns.parquet", "summary.json"):
        (max((audit.path / "results" / "scans").iterdir()) / name).write_bytes(b"damaged")
        listed = run("patterns", audit.path)
        assert listed.returncode == 2 and "damaged" in listed.stderr
        assert audit.scan().equals(expected.scanned)
