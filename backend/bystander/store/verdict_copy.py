"""The verdicts as text beside audit.sqlite, from which a damaged or lost database is made again."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from bystander.errors import BystanderError
from bystander.files import replacing
from bystander.store.verdict_file import parse_verdicts, verdicts_as_text
from bystander.verdicts import Verdict

log = logging.getLogger("bystander.store")


class VerdictCopy:
    def __init__(self, database: Path) -> None:
        self.path = database.with_name(f"{database.name}.jsonl")

    def add(self, stored: Sequence[Verdict], new: Sequence[Verdict]) -> None:
        """The caller holds the database's write lock. A copy that is behind is filled up, and never loses a line."""
        try:
            text = self._bytes()
            if text.count(b"\n") == len(stored) and (not text or text.endswith(b"\n")):
                with self.path.open("ab") as file:
                    file.write(_encoded(new))
                    file.flush()
                    os.fsync(file.fileno())
                return
            # A last line that a crash has torn is dropped.
            lines = [*text.split(b"\n")[:-1], *_encoded([*stored, *new]).split(b"\n")[:-1]]
            with replacing(self.path) as temporary:
                temporary.write_bytes(b"".join(line + b"\n" for line in dict.fromkeys(lines)))
        except OSError as error:
            raise BystanderError(
                f"Cannot write {self.path}: {error.strerror}. Check that its folder is writable and its disk has room."
            ) from error

    def read(self) -> list[Verdict]:
        whole, _, torn = self._bytes().rpartition(b"\n")
        if torn.strip():
            log.warning("The last line of %s was cut short, and is left out. Check your latest verdict.", self.path)
        return parse_verdicts(whole.decode(errors="replace"), self.path)

    def count(self) -> int:
        return self._bytes().count(b"\n")

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""


def _encoded(verdicts: Sequence[Verdict]) -> bytes:
    return verdicts_as_text(verdicts).encode()
