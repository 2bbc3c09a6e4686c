"""How far a whole job has come. Its steps are not known beforehand, so each takes a part of what is left."""

from contextlib import suppress

from pydantic import ValidationError

from bystander.files import write_text
from bystander.records import Record
from bystander.store.folder import AuditFolder

FILE_NAME = "headway.json"
# A job that has more steps than usual gives each at most one in this many parts of what is left.
FEWEST_PARTS = 3


class Headway(Record):
    run: int
    step: int = 0
    # It never falls.
    share: float = 0.0


class HeadwayMeter:
    def __init__(self, run_id: int, usual_steps: int) -> None:
        self._run_id, self._usual_steps = run_id, usual_steps
        self._stage, self._step = "", 0
        self._start = self._end = self._share = 0.0

    def note(self, stage: str, done: int, total: int) -> None:
        if not total:
            return
        if stage != self._stage:
            parts = max(self._usual_steps - self._step, FEWEST_PARTS)
            self._stage, self._step = stage, self._step + 1
            self._start, self._end = self._end, self._end + (1 - self._end) / parts
        self._share = max(self._share, self._start + (self._end - self._start) * min(done / total, 1))

    def write(self, folder: AuditFolder) -> None:
        headway = Headway(run=self._run_id, step=self._step, share=self._share)
        write_text(folder.jobs_path / FILE_NAME, headway.model_dump_json())


def headway_of(folder: AuditFolder, run_id: int) -> Headway:
    with suppress(OSError, ValidationError):
        if (headway := Headway.model_validate_json((folder.jobs_path / FILE_NAME).read_bytes())).run == run_id:
            return headway
    return Headway(run=run_id)
