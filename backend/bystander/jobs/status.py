"""What is running, for those who only watch."""

from filelock import Timeout

from bystander.jobs.running import WORK_LOCK, close_abandoned_runs
from bystander.store.folder import AuditFolder
from bystander.store.runs import CANCELLED, RUNNING, Run

WORKER_LOCK = "worker"
DEVICE_FILE = "device.txt"


def worker_device(folder: AuditFolder) -> str | None:
    """The device of the live worker, or None if there is none."""
    path = folder.jobs_path / DEVICE_FILE
    return path.read_text(encoding="utf-8") if path.exists() and folder.is_locked(WORKER_LOCK) else None


def list_runs(folder: AuditFolder) -> list[Run]:
    runs = folder.runs.recent()
    if not folder.is_writable or not any(run.active and not run.on_worker for run in runs):
        return runs
    try:
        with folder.lock(WORK_LOCK).acquire(timeout=0):
            close_abandoned_runs(folder)
    except Timeout:
        return runs
    return folder.runs.recent()


def cancel_run(folder: AuditFolder, run_id: int) -> None:
    folder.runs.update(run_id, cancel_requested=True)
    if folder.runs.get(run_id).state != RUNNING or not folder.is_locked(WORK_LOCK):
        folder.runs.finish(run_id, CANCELLED)
