"""People's verdicts. Rows are only ever added; each author's latest row on a topic is their view."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bystander.data.names import folded
from bystander.records import Record, now
from bystander.store.database import Database, verdicts
from bystander.verdicts import (
    BASELINE,
    COPY,
    FINDER,
    KEPT,
    NO,
    PAIR,
    SLICE,
    SPURIOUS,
    YES,
    Baseline,
    SavedSlice,
    Topic,
    Verdict,
)


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(
        self, topic: Topic, verdict: str | None, author: str, note: str = "", saved: Record | None = None
    ) -> Verdict | None:
        """Gives the author's previous verdict. Saying the same thing twice in a row adds nothing."""
        key, details = _key(topic), saved.model_dump() if saved else None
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
        """Add the rows that are not here yet, with their own times, and give the number of people's."""
        with self._database.writing() as connection:
            known = {
                (own.topic, own.author, own.time) for own in map(_verdict, connection.execute(sa.select(verdicts)))
            }
            new = {key: each for each in incoming if (key := (each.topic, each.author, each.time)) not in known}
            for each in new.values():
                values = {key: value for key, value in vars(each).items() if key != "topic"}
                connection.execute(verdicts.insert().values(**_key(each.topic), **values))
        return sum(each.topic.kind != BASELINE and each.author != FINDER for each in new.values())

    def history(self, *kinds: str) -> list[Verdict]:
        """The oldest first; of pairs and slices unless other kinds are named."""
        chosen = sa.select(verdicts).where(verdicts.c.kind.in_(kinds or (PAIR, SLICE)))
        with self._database.reading() as connection:
            return [_verdict(row) for row in connection.execute(chosen.order_by(verdicts.c.time, verdicts.c.id))]

    def standing(self, *kinds: str) -> dict[Topic, list[Verdict]]:
        """Each author's present verdict on each topic, the newest first."""
        latest: dict[tuple[Topic, str], Verdict] = {}
        for verdict in reversed(self.history(*kinds)):
            latest.setdefault((verdict.topic, verdict.author), verdict)
        standing: dict[Topic, list[Verdict]] = {}
        for verdict in latest.values():
            if verdict.verdict:
                standing.setdefault(verdict.topic, []).append(verdict)
        return standing

    def labelled_spurious(self, *kinds: str) -> list[Verdict]:
        """Where reviewers disagree, the newest verdict decides. A slice is as it was last kept or judged."""
        newest = [views[0] for views in self.standing(*kinds).values() if views[0].verdict == SPURIOUS]
        saved = self.saved_slices() if any(each.slice_id for each in newest) else {}
        return [
            replace(each, details=saved[each.slice_id].model_dump()) if each.slice_id else each
            for each in sorted(newest, key=lambda each: each.topic.names)
        ]

    def newest_under(self, kind: str, name: str) -> dict[str, str | None]:
        """The deciding verdicts on the topics that begin with `name`, in any letter case, by their second name."""
        standing = reversed(self.standing(kind).items())
        return {topic.names[1]: views[0].verdict for topic, views in standing if folded(topic.names[0]) == folded(name)}

    def saved_slices(self) -> dict[str, SavedSlice]:
        """The newest details of each slice that is kept or judged, by its id."""
        deciding = (views[0] for views in reversed(self.standing(KEPT, SLICE).values()))
        return {each.topic.names[0]: SavedSlice.model_validate(each.details) for each in deciding if each.verdict != NO}

    def copies(self) -> list[tuple[str, ...]]:
        """The near-duplicates, but for those that a person has denied."""
        return [topic.names for topic, view in self.answered(COPY).items() if view.verdict == YES]

    def answered(self, kind: str) -> dict[Topic, Verdict]:
        """What a person said counts before a later finding of the same thing on another machine."""
        return {
            topic: min(views, key=lambda view: view.author == FINDER) for topic, views in self.standing(kind).items()
        }

    def baselines(self) -> dict[str, Baseline]:
        """The newest figures of each model that was judged, by its digest; the newest model last."""
        baselines: dict[str, Baseline] = {}
        for row in self.history(BASELINE):
            baseline = Baseline.model_validate(row.details)
            baselines.pop(baseline.model, None)
            baselines[baseline.model] = baseline
        return baselines


def _key(topic: Topic) -> dict[str, str]:
    return {"kind": topic.kind, "subject": json.dumps(topic.names, ensure_ascii=False)}


def _after(newest: str) -> str:
    """Now; or just after the newest verdict, where that came from a machine whose clock runs ahead."""
    later = datetime.fromisoformat(newest) + timedelta(microseconds=1) if newest else None
    return max(now(), later.isoformat(timespec="microseconds") if later else "")


def _verdict(row: sa.Row) -> Verdict:
    topic = Topic(row.kind, tuple(json.loads(row.subject)))
    return Verdict(topic, row.verdict, row.author, row.note, row.time, row.details)
