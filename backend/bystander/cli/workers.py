"""Keeping workers running beside the dashboard."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bystander
from bystander.audit.shelf import Shelf
from bystander.errors import BystanderError

LOOK_SECONDS = 1
# In a folder of audits, a worker gives its memory back after this long without a job.
IDLE_SECONDS = 300
BAD_INPUT = 2


@contextmanager
def workers_beside(shelf: Shelf, device: str | None) -> Iterator[None]:
    """A worker that dies is replaced. All end with this process, however that ends."""
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(shelf, device, stopping))
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _supervise(shelf: Shelf, device: str | None, stopping: threading.Event) -> None:
    workers: dict[Path, subprocess.Popen] = {}
    needed: dict[Path, float] = {}
    while not stopping.is_set():
        for folder in shelf.audits().values():
            if folder == shelf.folder or _has_jobs(folder):
                needed[folder] = time.monotonic()
        for folder, when in needed.items():
            worker = workers.get(folder)
            if time.monotonic() - when > IDLE_SECONDS:
                _stop(workers.pop(folder, None))
            elif worker is None or worker.poll() not in (None, BAD_INPUT):
                _stop(worker)
                workers[folder] = _start(folder, device)
        stopping.wait(LOOK_SECONDS)
    for worker in workers.values():
        _stop(worker)


def _has_jobs(folder: Path) -> bool:
    with suppress(BystanderError, OSError):
        return (folder / "jobs").exists() and any(
            run.active and run.on_worker for run in bystander.open(folder).jobs.recent()
        )
    return False


def _start(folder: Path, device: str | None) -> subprocess.Popen:
    command = [sys.executable, "-P", "-m", "bystander", "worker", str(folder), "--until-stdin-closes"]
    # Its own session, so that Ctrl-C does not interrupt its imports with a traceback.
    return subprocess.Popen(
        command + (["--device", device] if device else []), stdin=subprocess.PIPE, start_new_session=True
    )


def _stop(worker: subprocess.Popen | None) -> None:
    if worker:
        with worker:
            worker.terminate()
