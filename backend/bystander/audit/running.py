"""`run`: every step that applies, in order."""

from collections.abc import Callable

from bystander.audit.jobs import Jobs
from bystander.config import Config
from bystander.errors import BystanderError, Cancelled, NothingToScan
from bystander.progress import Progress


def _steps(config: Config) -> list[str]:
    return [*([] if config.model else ["train"]), "scan", "slice"]


def queue_steps(config: Config, jobs: Jobs) -> None:
    active = {run.kind for run in jobs.recent() if run.active}
    for kind in _steps(config):
        if kind not in active:
            jobs.start(kind)


def run_steps(config: Config, jobs: Jobs, progress: Progress, on_step: Callable[[str], None] | None) -> list[str]:
    """The scan and the slices each stand without the other. `on_step` is told the kind of each that is done."""
    skipped: list[str] = []
    for kind in _steps(config):
        try:
            jobs.run(kind, progress)
        except BystanderError as error:
            is_spare = isinstance(error, NothingToScan) or (kind == "slice" and not skipped)
            if isinstance(error, Cancelled) or not is_spare:
                raise
            skipped.append(f"{jobs.title(kind)} was skipped. {error}")
        else:
            if on_step:
                on_step(kind)
    return skipped
