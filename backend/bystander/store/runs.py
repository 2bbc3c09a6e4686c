"""The record of each long task, whether the worker or a terminal runs it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bystander.errors import BystanderError
from bystander.records import now
from bystander.store.database import Database, runs

QUEUED, RUNNING, DONE, FAILED, CANCELLED = "queued", "running", "done", "failed", "cancelled"
ACTIVE = (QUEUED, RUNNING)


@dataclass(frozen=True)
class Run:
    id: int
    kind: str
    options: dict[str, Any]
    on_worker: bool
    state: str
    cancel_requested: bool
    stage: str | None
    done: int | None
    total: int | None
    seconds_left: float | None
    error: str | None
    created: str
    finished: str | None

    @property
    def active(self) -> bool:
        return self.state in ACTIVE


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, kind: str, options: dict[str, Any], on_worker: bool) -> int:
        """For the worker, an equal run that still waits is reused, so a double click starts one job."""
        waiting = sa.select(runs).filter_by(kind=kind, state=QUEUED, on_worker=True)
        with self._database.writing() as connection:
            for row in connection.execute(waiting).all() if on_worker else ():
                if row.options == options:
                    return int(row.id)
            values = {"kind": kind, "options": options, "on_worker": on_worker, "cancel_requested": False}
            insert = runs.insert().values(**values, state=QUEUED if on_worker else RUNNING, created=now())
            return int(connection.execute(insert.returning(runs.c.id)).scalar_one())

    def get(self, run_id: int) -> Run:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(runs).filter_by(id=run_id)).first()
        if row is None:
            raise BystanderError(f"There is no job {run_id}.")
        return Run(**row._asdict())

    def recent(self, most: int = 50) -> list[Run]:
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(runs).order_by(runs.c.id.desc()).limit(most))
            return [Run(**row._asdict()) for row in rows]

    def update(self, run_id: int, **values: Any) -> None:
        """A run that has ended stays as it ended."""
        with self._database.writing() as connection:
            connection.execute(runs.update().where(runs.c.id == run_id, runs.c.state.in_(ACTIVE)).values(values))

    def finish(self, run_id: int, state: str, error: str | None = None) -> None:
        self.update(run_id, state=state, error=error, finished=now(), seconds_left=None)
