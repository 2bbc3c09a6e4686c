"""People's verdicts. Rows are only ever added; each author's latest row on a subject is their view."""

import json
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bystander.store.database import Database, now, verdicts

SPURIOUS, VALID = "spurious", "valid"


@dataclass(frozen=True)
class Subject:
    """A pair, by its two names, or a slice, by its id."""

    kind: str
    names: tuple[str, ...]

    @classmethod
    def pair(cls, main: str, spurious: str) -> "Subject":
        return cls("pair", (main, spurious))


@dataclass(frozen=True)
class Verdict:
    subject: Subject
    # None withdraws the author's earlier verdict.
    verdict: str | None
    author: str
    note: str
    time: str
    # For a slice: its class, caption and members' hashes.
    details: dict[str, Any] | None = None


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(
        self, subject: Subject, verdict: str | None, author: str, note: str = "", details: dict | None = None
    ) -> Verdict | None:
        """Gives the author's previous verdict. Saying the same thing twice in a row adds nothing."""
        key = {"kind": subject.kind, "subject": json.dumps(subject.names, ensure_ascii=False)}
        newest_first = sa.select(verdicts).filter_by(**key).order_by(verdicts.c.time.desc(), verdicts.c.id.desc())
        with self._database.writing() as connection:
            rows = [_verdict(row) for row in connection.execute(newest_first)]
            previous = next((row for row in rows if row.author == author), None)
            repeats = rows and (rows[0].author, rows[0].verdict, rows[0].note) == (author, verdict, note)
            if not repeats and (previous or verdict):
                values = {"verdict": verdict, "author": author, "note": note, "details": details}
                connection.execute(verdicts.insert().values(**key, **values, time=now()))
        return previous

    def history(self) -> list[Verdict]:
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(verdicts).order_by(verdicts.c.time, verdicts.c.id))
            return [_verdict(row) for row in rows]

    def standing(self) -> dict[Subject, list[Verdict]]:
        """Each author's present verdict on each subject, the newest first."""
        latest: dict[tuple[Subject, str], Verdict] = {}
        for verdict in reversed(self.history()):
            latest.setdefault((verdict.subject, verdict.author), verdict)
        standing: dict[Subject, list[Verdict]] = {}
        for verdict in latest.values():
            if verdict.verdict:
                standing.setdefault(verdict.subject, []).append(verdict)
        return standing

    def labelled_spurious(self, kind: str) -> list[Verdict]:
        """Where reviewers disagree, the newest verdict decides."""
        newest = [views[0] for subject, views in self.standing().items() if subject.kind == kind]
        return sorted((each for each in newest if each.verdict == SPURIOUS), key=lambda each: each.subject.names)


def _verdict(row: sa.Row) -> Verdict:
    subject = Subject(row.kind, tuple(json.loads(row.subject)))
    return Verdict(subject, row.verdict, row.author, row.note, row.time, row.details)
