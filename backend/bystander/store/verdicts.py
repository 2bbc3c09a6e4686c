"""People's verdicts. Rows are only ever added; each author's latest row on a subject is their view."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from bystander.store.database import Database, now, verdicts

SPURIOUS, VALID, YES, NO = "spurious", "valid", "yes", "no"
# What is judged spurious or valid.
PAIR, SLICE = "pair", "slice"
# What is answered yes or no: keep this slice; this photo shows that concept; this made mask is right.
KEPT, ATTRIBUTE, MASK = "kept", "attribute", "mask"
KINDS = (PAIR, SLICE, KEPT, ATTRIBUTE, MASK)


@dataclass(frozen=True)
class Subject:
    """A pair, by its two names, or a slice, by its id."""

    kind: str
    names: tuple[str, ...]

    @classmethod
    def pair(cls, main: str, spurious: str) -> "Subject":
        return cls(PAIR, (main, spurious))


@dataclass(frozen=True)
class Verdict:
    subject: Subject
    # None withdraws the author's earlier verdict.
    verdict: str | None
    author: str
    note: str
    time: str
    # For a slice: its class, caption and members' hashes. For a pair: Main's recall and the significant probes.
    details: dict[str, Any] | None = None


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(
        self, subject: Subject, verdict: str | None, author: str, note: str = "", details: dict | None = None
    ) -> Verdict | None:
        """Gives the author's previous verdict. Saying the same thing twice in a row adds nothing."""
        key = _key(subject)
        newest_first = sa.select(verdicts).filter_by(**key).order_by(verdicts.c.time.desc(), verdicts.c.id.desc())
        with self._database.writing() as connection:
            rows = [_verdict(row) for row in connection.execute(newest_first.limit(1))]
            previous = next(
                map(_verdict, connection.execute(newest_first.filter_by(author=author).limit(1)).all()), None
            )
            said = (author, verdict, note, details)
            repeats = rows and (rows[0].author, rows[0].verdict, rows[0].note, rows[0].details) == said
            if not repeats and (previous or verdict):
                values = {"verdict": verdict, "author": author, "note": note, "details": details}
                connection.execute(verdicts.insert().values(**key, **values, time=_after(rows[0].time if rows else "")))
        return previous

    def merge(self, incoming: Iterable[Verdict]) -> int:
        """Add the rows that are not here yet, with their own times, and give their number."""
        with self._database.writing() as connection:
            known = {
                (own.subject, own.author, own.time) for own in map(_verdict, connection.execute(sa.select(verdicts)))
            }
            new = {key: each for each in incoming if (key := (each.subject, each.author, each.time)) not in known}
            for each in new.values():
                values = {key: value for key, value in vars(each).items() if key != "subject"}
                connection.execute(verdicts.insert().values(**_key(each.subject), **values))
        return len(new)

    def history(self, *kinds: str) -> list[Verdict]:
        """The oldest first; of pairs and slices unless other kinds are named."""
        chosen = sa.select(verdicts).where(verdicts.c.kind.in_(kinds or (PAIR, SLICE)))
        with self._database.reading() as connection:
            return [_verdict(row) for row in connection.execute(chosen.order_by(verdicts.c.time, verdicts.c.id))]

    def standing(self, *kinds: str) -> dict[Subject, list[Verdict]]:
        """Each author's present verdict on each subject, the newest first."""
        latest: dict[tuple[Subject, str], Verdict] = {}
        for verdict in reversed(self.history(*kinds)):
            latest.setdefault((verdict.subject, verdict.author), verdict)
        standing: dict[Subject, list[Verdict]] = {}
        for verdict in latest.values():
            if verdict.verdict:
                standing.setdefault(verdict.subject, []).append(verdict)
        return standing

    def labelled_spurious(self, *kinds: str) -> list[Verdict]:
        """Where reviewers disagree, the newest verdict decides."""
        newest = [views[0] for views in self.standing(*kinds).values()]
        return sorted((each for each in newest if each.verdict == SPURIOUS), key=lambda each: each.subject.names)

    def newest_under(self, kind: str, name: str) -> dict[str, str | None]:
        """The deciding verdicts on the subjects that begin with `name`, by their second name."""
        standing = self.standing(kind).items()
        return {subject.names[1]: views[0].verdict for subject, views in standing if subject.names[0] == name}

    def saved_slices(self) -> dict[str, dict[str, Any]]:
        """The details of each slice that is kept or judged, by its id."""
        return {subject.names[0]: views[0].details or {} for subject, views in self.standing(KEPT, SLICE).items()}


def _key(subject: Subject) -> dict[str, str]:
    return {"kind": subject.kind, "subject": json.dumps(subject.names, ensure_ascii=False)}


def _after(newest: str) -> str:
    """Now; or just after the newest verdict, where that came from a machine whose clock runs ahead."""
    later = datetime.fromisoformat(newest) + timedelta(microseconds=1) if newest else None
    return max(now(), later.isoformat(timespec="microseconds") if later else "")


def _verdict(row: sa.Row) -> Verdict:
    subject = Subject(row.kind, tuple(json.loads(row.subject)))
    return Verdict(subject, row.verdict, row.author, row.note, row.time, row.details)
