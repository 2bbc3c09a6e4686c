"""Handing work to the worker, and watching it."""

from collections.abc import Callable
from typing import Any

from bystander.audit.notebook_progress import or_in_notebook
from bystander.edits.looks import OwnLook
from bystander.jobs import status
from bystander.jobs.progress_file import share_done
from bystander.jobs.running import HandedOver, run_here
from bystander.jobs.table import JOBS, job_of
from bystander.progress import Progress
from bystander.store.folder import AuditFolder
from bystander.store.runs import FAILED, Run


class Jobs:
    def __init__(self, folder: AuditFolder, device: str | None, network: Callable[[], Any] | None = None) -> None:
        self._folder = folder
        self._device = device
        # Gives a model that lives in this process, which no worker can run.
        self._network = network
        # Likewise, functions.
        self.own_looks: dict[str, OwnLook] = {}

    def start(self, kind: str, **options: Any) -> int:
        """Queue one of the audit's long verbs, and give the job's number."""
        from bystander.jobs.queue import enqueue

        run_id = self._folder.runs.create(kind, job_of(kind).options.parse(options).as_json(), on_worker=True)
        enqueue(self._folder, run_id)
        return run_id

    def run(self, kind: str, progress: Progress, **options: Any) -> Any:
        """Run one in this process, and wait for it."""
        checked = job_of(kind).options.parse(options).as_json()
        handed = HandedOver(self._network() if self._network else None, tuple(self.own_looks.values()))
        with or_in_notebook(progress) as shown:
            return run_here(self._folder, kind, checked, self._device, shown, handed)

    @staticmethod
    def title(kind: str) -> str:
        """An earlier release may have recorded a kind that is gone."""
        return JOBS[kind].title if kind in JOBS else kind.capitalize()

    def recent(self) -> list[Run]:
        """The newest first."""
        return status.list_runs(self._folder)

    def cancel(self, run_id: int) -> None:
        status.cancel_run(self._folder, run_id)

    def retry(self, run_id: int) -> int:
        """Once: asking again gives the same job."""
        run = self._folder.runs.get(run_id)
        again = self.retried_as(run, self.recent())
        return again.id if again else self.start(run.kind, **run.options)

    @staticmethod
    def retried_as(run: Run, runs: list[Run]) -> Run | None:
        same = (each for each in runs if (each.kind, each.options) == (run.kind, run.options))
        return next((each for each in same if each.id > run.id), None)

    @staticmethod
    def open_failures(runs: list[Run]) -> list[Run]:
        """Those after which neither the same kind of job nor a preflight, as for new settings, was asked for.

        A job that was queued already hides nothing.
        """
        newest = {run.kind: run.created for run in reversed(runs)}
        failed = (run for run in runs if run.state == FAILED)
        return [run for run in failed if max(newest[run.kind], newest.get("preflight", "")) <= (run.finished or "")]

    def share_done(self, run_id: int) -> float:
        """The share of a running job that is done."""
        return share_done(self._folder, run_id)

    def worker_device(self) -> str | None:
        """None where no worker is alive."""
        return status.worker_device(self._folder)

    def work(self, until_stdin_closes: bool = False) -> None:
        """Be the worker, until the process is stopped."""
        from bystander.jobs.worker import work_forever

        work_forever(self._folder, self._device, until_stdin_closes)
