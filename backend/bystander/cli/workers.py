"""Keeping workers running beside the dashboard."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import bystander
from bystander.audit.workspace import Workspace
from bystander.errors import BystanderError

LOOK_SECONDS = 1
# In a folder of audits, a worker gives its memory back after this long without a job.
IDLE_SECONDS = 300
BAD_INPUT = 2


@contextmanager
def workers_beside(workspace: Workspace, device: str | None) -> Iterator[None]:
    """A worker that dies is replaced. All end with this process, however that ends."""
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(workspace, device, stopping))
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _supervise(workspace: Workspace, device: str | None, stopping: threading.Event) -> None:
    # By the folder's inode too, since an audit may be removed and another made under its name.
    workers: dict[tuple[Path, int], subprocess.Popen | None] = {}
    needed: dict[tuple[Path, int], float] = {}
    while not stopping.is_set():
        present = _present(workspace)
        for key in present:
            if key[0] == workspace.folder or _has_jobs(key[0]):
                needed[key] = time.monotonic()
        for key, when in needed.items():
            worker = workers.get(key)
            if key not in present or time.monotonic() - when > IDLE_SECONDS:
                _stop(workers.pop(key, None))
            elif worker is None or worker.poll() not in (None, BAD_INPUT):
                _stop(worker)
                workers[key] = _start(key[0], device)
        stopping.wait(LOOK_SECONDS)
    for worker in workers.values():
        _stop(worker)


def _present(workspace: Workspace) -> list[tuple[Path, int]]:
    present = []
    for folder in workspace.audits().values():
        with suppress(OSError):
            present.append((folder, folder.stat().st_ino))
    return present


def _has_jobs(folder: Path) -> bool:
    with suppress(BystanderError, OSError):
        return (folder / "jobs").exists() and any(
            run.active and run.on_worker for run in bystander.open(folder).jobs.recent()
        )
    return False


def _start(folder: Path, device: str | None) -> subprocess.Popen | None:
    """None where the system refuses, as when it is short of memory. The next look tries again."""
    command = [sys.executable, "-P", "-m", "bystander", "worker", str(folder), "--until-stdin-closes"]
    try:
        return subprocess.Popen(
            command + (["--device", device] if device else []),
            stdin=subprocess.PIPE,
            # Its own session, so that Ctrl-C does not interrupt its imports with a traceback.
            start_new_session=True,
            # A copy, since exec fails if the server's thread sets a variable while it reads the real one.
            env=os.environ.copy(),
        )
    except OSError as error:
        print(f"A worker could not be started: {error.strerror}. Trying again.", file=sys.stderr)
        return None


def _stop(worker: subprocess.Popen | None) -> None:
    if worker:
        with worker:
            worker.terminate()
