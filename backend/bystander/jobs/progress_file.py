"""The share of the running job that is done, for other processes to read."""

from contextlib import suppress

from pydantic import ValidationError

from bystander.files import write_text
from bystander.records import Record
from bystander.store.folder import AuditFolder

FILE_NAME = "progress.json"


class ShareDone(Record):
    run: int
    share: float


def write_share_done(folder: AuditFolder, run_id: int, share: float) -> None:
    write_text(folder.jobs_path / FILE_NAME, ShareDone(run=run_id, share=share).model_dump_json())


def share_done(folder: AuditFolder, run_id: int) -> float:
    with suppress(OSError, ValidationError):
        if (headway := ShareDone.model_validate_json((folder.jobs_path / FILE_NAME).read_bytes())).run == run_id:
            return headway.share
    return 0.0
