"""The share of the running job that is done, for other processes to read."""

from contextlib import suppress

from pydantic import ValidationError

from bystander.files import write_text
from bystander.records import Record
from bystander.store.folder import AuditFolder

FILE_NAME = "headway.json"


class Headway(Record):
    run: int
    share: float


def write_headway(folder: AuditFolder, run_id: int, share: float) -> None:
    write_text(folder.jobs_path / FILE_NAME, Headway(run=run_id, share=share).model_dump_json())


def headway_of(folder: AuditFolder, run_id: int) -> float:
    with suppress(OSError, ValidationError):
        if (headway := Headway.model_validate_json((folder.jobs_path / FILE_NAME).read_bytes())).run == run_id:
            return headway.share
    return 0.0
