"""The verdicts as text beside audit.sqlite, from which a damaged or lost database is made again."""

import json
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

    def matches(self, count: int, last: Sequence[Verdict]) -> bool:
        """Whether it has as many lines as the database has rows, and ends in the same one."""
        text = self._bytes()
        return text.count(b"\n") == count and (text.endswith(_encoded(last)) if last else not text)

    def add(self, stored: Sequence[Verdict], new: Sequence[Verdict]) -> None:
        """The caller holds the database's write lock. A copy that differs is filled up, and never loses a line."""
        try:
            if self.matches(len(stored), stored[-1:]):
                with self.path.open("ab") as file:
                    file.write(_encoded(new))
                    file.flush()
                    os.fsync(file.fileno())
                return
            own = dict.fromkeys(_encoded([*stored, *new]).splitlines())
            lines = [*(line for line in self._lines() if line not in own), *own]
            with replacing(self.path) as temporary:
                temporary.write_bytes(b"".join(line + b"\n" for line in lines))
        except OSError as error:
            raise BystanderError(
                f"Cannot write {self.path}: {error.strerror}. Check that its folder is writable and its disk has room."
            ) from error

    def read(self) -> list[Verdict]:
        return parse_verdicts(b"\n".join(self._lines()).decode("utf-8-sig", errors="replace"), self.path)

    def _lines(self) -> list[bytes]:
        """Less a last one that a crash has torn."""
        lines = self._bytes().splitlines()
        try:
            if lines and not self._bytes().endswith(b"\n"):
                json.loads(lines[-1])
        except ValueError:
            log.warning("The last line of %s was cut short, and is left out. Check your latest verdict.", self.path)
            lines.pop()
        return lines

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""


def _encoded(verdicts: Sequence[Verdict]) -> bytes:
    return verdicts_as_text(verdicts).encode()
