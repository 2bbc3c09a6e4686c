"""The worker process."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from bystander.errors import BystanderError
from bystander.files import write_text
from bystander.inference.devices import choose_device, describe_device, free_memory
from bystander.jobs import queue
from bystander.jobs.running import run_queued
from bystander.jobs.status import DEVICE_FILE, WORKER_LOCK
from bystander.progress import silent
from bystander.store.folder import AuditFolder

RECONCILE_SECONDS = 2
log = logging.getLogger("bystander.worker")


def work_forever(folder: AuditFolder, device: str | None, until_stdin_closes: bool = False) -> NoReturn:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: _exit())
    if until_stdin_closes:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    description = describe_device(choose_device(device))

    def run(run_id: int) -> None:
        log.info("Job %d started", run_id)
        try:
            run_queued(folder, run_id, device, silent)
            log.info("Job %d finished", run_id)
        except BystanderError as error:
            log.warning("Job %d stopped: %s", run_id, error)
        finally:
            free_memory()

    if folder.is_locked(WORKER_LOCK):
        log.info("Another worker serves this audit. This one takes over if that one stops.")
    with folder.lock(WORKER_LOCK):
        write_text(folder.jobs_path / DEVICE_FILE, description)
        queue.start_consuming(folder, run)
        log.info("Worker ready on %s", description)
        while True:
            # A full disk must not end the worker; the next round tries again.
            with suppress(BystanderError):
                queue.reconcile(folder)
            time.sleep(RECONCILE_SECONDS)


def _exit_with_parent() -> None:
    """The pipe closes however the server ends, `kill -9` included."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    _exit()


def _exit() -> NoReturn:
    # Every write is atomic, so the job can be dropped where it is; it resumes with the next worker.
    os._exit(0)
