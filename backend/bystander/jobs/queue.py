"""The durable queue. No other module imports DBOS.

A job is one step, since the content cache already lets a repeated run skip all that was finished.
"""

import uuid
from collections.abc import Callable
from contextlib import closing

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from bystander.store.folder import AuditFolder
from bystander.store.runs import FAILED

NAME = "bystander"
QUEUE = "jobs"
WORKFLOW = "run"
# Fixed, so that a restarted or upgraded worker takes up the jobs of the one before.
VERSION = "1"
MAX_RECOVERIES = 5
ENDED = ("SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED")


def enqueue(folder: AuditFolder, run_id: int) -> None:
    """Enqueueing a run twice is harmless."""
    with closing(_Client(folder)) as client:
        client.enqueue(
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": _workflow_id(folder, run_id),
                "app_version": VERSION,
            },
            run_id,
        )


def start_consuming(folder: AuditFolder, run: Callable[[int], None]) -> None:
    """Take jobs one at a time on background threads, beginning with any that a dead worker left."""
    DBOS(
        config={
            "name": NAME,
            "system_database_url": _migrated_url(folder),
            "application_version": VERSION,
            "executor_id": "worker",
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
    )
    step = DBOS.step(name="pipeline")(run)

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=MAX_RECOVERIES)
    def workflow(run_id: int) -> None:
        step(run_id)

    DBOS.launch()
    DBOS.register_queue(QUEUE, global_concurrency=1, polling_interval_sec=0.25)


def reconcile(folder: AuditFolder) -> None:
    """Queue the runs that a crash kept out of the queue, and fail those that it has given up on."""
    for run in reversed(folder.runs.recent()):
        if not (run.active and run.on_worker):
            continue
        status = DBOS.get_workflow_status(_workflow_id(folder, run.id))
        if status is None:
            enqueue(folder, run.id)
        elif status.status in ENDED:
            cause = "The worker kept stopping during this job. Check its memory and disk, and retry."
            folder.runs.finish(run.id, FAILED, cause)


class _Client(DBOSClient):
    def __init__(self, folder: AuditFolder) -> None:
        super().__init__(system_database_url=_migrated_url(folder), serializer=DBOSPortableJSONSerializer())

    def close(self) -> None:
        self.destroy()


def _workflow_id(folder: AuditFolder, run_id: int) -> str:
    # Run numbers start again if audit.sqlite is replaced, so the time tells them apart.
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{run_id} {folder.runs.get(run_id).created}"))


def _migrated_url(folder: AuditFolder) -> str:
    url = sa.URL.create("sqlite", database=str(folder.jobs_path / "queue.sqlite")).render_as_string()
    with folder.lock("queue"):
        DBOS.migrate(url)
    return url
