"""What all of an audit's verbs stand on."""

import getpass
import os
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from bystander.audit.jobs import Jobs
from bystander.audit.views import ResultView, Scan
from bystander.config import FILE_NAME, Config, load_config
from bystander.data.names import NameIndex, listing
from bystander.errors import BystanderError
from bystander.files import read_text
from bystander.store.folder import AuditFolder
from bystander.store.results import Result
from bystander.store.verdicts import SPURIOUS, VALID, Subject, Verdict

VIEWS_KEPT = 8
View = TypeVar("View", bound=ResultView)


class AuditBase:
    def __init__(self, path: str | PathLike[str], *, device: str | None = None, network: Any = None) -> None:
        self._folder = AuditFolder(Path(path))
        self._views: Any = lru_cache(VIEWS_KEPT)(lambda kind, result, _: kind(self._folder, result))
        self.path = self._folder.path
        self.jobs = Jobs(self._folder, device, network)

    def __repr__(self) -> str:
        return f"Audit({str(self.path)!r})"

    @property
    def config(self) -> Config:
        return load_config(self.path)

    def latest_scan(self) -> Scan | None:
        """The stored scan, whether or not its inputs have changed since."""
        return self._view(Scan, self._folder.scans.latest())

    def standing_verdicts(self) -> dict[Subject, list[Verdict]]:
        """Each author's present verdict on each pair and slice, the newest first."""
        return self._folder.verdicts.standing()

    def revision(self) -> list[str]:
        """Changes whenever a result appears."""
        return sorted(str(path) for path in (self.path / "results").glob("*/[0-9]*"))

    def settings_stamp(self) -> object:
        """Changes with audit.toml and with the made masks."""
        return read_text(self.path / FILE_NAME), self._folder.made.fingerprint()

    def _view(self, kind: type[View], result: Result | None) -> View | None:
        # Numbers start again where results are deleted, so the time tells two of them apart.
        return self._views(kind, result, result.path.stat().st_mtime_ns) if result else None

    def _record(
        self, subject: Subject, verdict: str | None, author: str | None, note: str, details: dict | None
    ) -> Verdict | None:
        if verdict not in (SPURIOUS, VALID, None):
            raise BystanderError(f"A verdict is {SPURIOUS!r} or {VALID!r}, not {verdict!r}.")
        previous = self._folder.verdicts.record(subject, verdict, author or default_author(), note, details)
        if verdict is None and previous is None and (others := self.standing_verdicts().get(subject)):
            raise BystanderError(
                f"That verdict is {others[0].author}'s to withdraw. Give your own, since the newest decides."
            )
        return previous

    def _current(self, view: View | None, command: str) -> View:
        if view is None:
            load_config(self.path)
            raise BystanderError(f"{self.path} has no such result yet. Run `bystander {command}` first.")
        if changes := view.changes():
            raise BystanderError(
                f"The stored result is out of date: {listing(changes, 3)} changed after it was computed. "
                f"Run `bystander {command}` again; your verdicts are kept."
            )
        return view


def known_name(typed: str, names: list[str], kind: str) -> str:
    index = NameIndex(names)
    if (name := index.match(typed)) is None:
        raise BystanderError(f"This audit has no {kind} called {typed!r}. {index.suggestion(typed)}")
    return name


def default_author() -> str:
    try:
        return os.environ.get("BYSTANDER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "reviewer"
