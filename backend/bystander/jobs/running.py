"""Running one job, in a terminal or in the worker, with its record kept up to date."""

import pkgutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from filelock import Timeout
from threadpoolctl import threadpool_limits

from bystander.config import load_config
from bystander.edits.looks import OwnLook
from bystander.errors import BystanderError, Cancelled
from bystander.eta import ProgressMeter
from bystander.jobs.progress_file import write_share_done
from bystander.jobs.table import job_of
from bystander.loading.context import JobContext
from bystander.progress import Progress
from bystander.store.folder import AuditFolder
from bystander.store.runs import CANCELLED, DONE, FAILED, RUNNING

WORK_LOCK = "work"
REPORT_SECONDS = 0.5


class HandedOver(NamedTuple):
    """What lives in the caller's process, and so no worker can have."""

    network: Any = None
    looks: tuple[OwnLook, ...] = ()


def run_here(
    folder: AuditFolder, kind: str, options: dict, device: str | None, progress: Progress, handed: HandedOver
) -> Any:
    return _holding_work_lock(
        folder,
        progress,
        lambda: _run(folder, folder.runs.create(kind, options, on_worker=False), device, progress, handed),
    )


def run_queued(folder: AuditFolder, run_id: int, device: str | None, progress: Progress) -> None:
    def start() -> None:
        if folder.runs.get(run_id).active:
            _run(folder, run_id, device, progress, HandedOver())

    _holding_work_lock(folder, progress, start)


def _holding_work_lock(folder: AuditFolder, progress: Progress, action: Callable[[], Any]) -> Any:
    """One run at a time works on an audit; the others wait."""
    lock = folder.lock(WORK_LOCK)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            progress("Waiting for another run on this audit", 0, 0)
    try:
        close_abandoned_runs(folder)
        return action()
    finally:
        lock.release()


def close_abandoned_runs(folder: AuditFolder) -> None:
    """The caller holds the work lock, so a terminal's run that still reads as running has lost its process."""
    for run in folder.runs.recent():
        if run.active and not run.on_worker:
            folder.runs.finish(run.id, FAILED, "Its process ended. Retry, and it carries on where it stopped.")


def _run(folder: AuditFolder, run_id: int, device: str | None, progress: Progress, handed: HandedOver) -> Any:
    run = folder.runs.get(run_id)
    try:
        folder.runs.update(run_id, state=RUNNING)
        reporter = _Reporter(folder, run_id, progress)
        config = load_config(folder.path)
        reporter("Starting", 0, 0)
        job = job_of(run.kind)
        function, options = pkgutil.resolve_name(job.function), job.options.parse(run.options)
        # NumPy and SciPy each keep a pool of spinning BLAS threads, which starve each other and torch.
        with threadpool_limits(1, user_api="blas"), reporter.meter.running(), ExitStack() as resources:
            result = function(JobContext(folder, config, device, reporter, resources, *handed), options)
    except (Cancelled, KeyboardInterrupt):
        folder.runs.finish(run_id, CANCELLED)
        raise
    except OSError as error:
        place, cause = error.filename or folder.path, error.strerror or error
        problem = BystanderError(f"Cannot use {place}: {cause}. Check the path, and that its disk has room.")
        folder.runs.finish(run_id, FAILED, str(problem))
        raise problem from error
    except Exception as error:
        known = isinstance(error, BystanderError)
        folder.runs.finish(run_id, FAILED, str(error) if known else f"Unexpected {type(error).__name__}: {error}")
        raise
    folder.runs.finish(run_id, DONE)
    return result


class _Reporter:
    """Passes progress on, writes it to the run's record now and then, and stops the work when asked to."""

    def __init__(self, folder: AuditFolder, run_id: int, progress: Progress) -> None:
        self._runs, self._run_id, self._progress = folder.runs, run_id, progress
        self._folder, self.meter = folder, ProgressMeter()
        self._stage, self._written = "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.meter.note(stage, done, total)
        self._progress(stage, done, total)
        now = time.monotonic()
        if stage == self._stage and now - self._written < REPORT_SECONDS:
            return
        self._stage, self._written = stage, now
        write_share_done(self._folder, self._run_id, self.meter.share)
        self._runs.update(self._run_id, stage=stage, done=done, total=total, seconds_left=self.meter.seconds_left)
        if self._runs.get(self._run_id).cancel_requested:
            raise Cancelled("The run was cancelled. What it had computed is kept.")
