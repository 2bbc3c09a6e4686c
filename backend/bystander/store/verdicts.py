"""People's verdicts. Rows are only ever added; each author's latest row on a topic is their view."""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from bystander.data.names import folded
from bystander.records import Record, now
from bystander.store.database import Database, verdicts
from bystander.store.verdict_copy import VerdictCopy
from bystander.store.verdict_log import Thread, VerdictLog, verdict_of
from bystander.verdicts import (
    BASELINE,
    COPY,
    FINDER,
    KEPT,
    NO,
    NOTE,
    PAIR,
    SLICE,
    SPURIOUS,
    UNDO,
    YES,
    Baseline,
    SavedSlice,
    Topic,
    Verdict,
)


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database, self._copy = database, VerdictCopy(database.path)
        self._log, self._log_lock = VerdictLog(database.require_whole), threading.Lock()

    def record(
        self, topic: Topic, verdict: str | None, author: str, note: str | None = "", saved: Record | None = None
    ) -> Verdict | None:
        """Gives the author's previous verdict. A note of None keeps theirs. Saying the same again adds nothing."""
        details = saved.model_dump(mode="json") if saved else None
        with self._adding() as (log, new):
            said, _, notes = log.thread(topic)
            previous = next((each for each in reversed(said) if each.author == author), None)
            note = (notes.get(author, "") if verdict else "") if note is None else note
            last = [(each.author, each.verdict, each.note, each.details) for each in said[-1:]]
            if last != [(author, verdict, note, details)] and (previous or verdict):
                new.append(Verdict(topic, verdict, author, note, _after(log.newest_time(topic)), details))
        return previous

    def set_note(self, topic: Topic, author: str, note: str) -> None:
        """It leaves the order of the verdicts, and so the decision, as it is."""
        with self._adding() as (log, new):
            if log.thread(topic).notes.get(author, "") != note:
                new.append(Verdict(topic.under(NOTE), YES, author, note, _after(log.newest_time(topic))))

    def undo(self, verdict: Verdict) -> bool:
        """Leave its topic as if it had never been given. False where its author has spoken on that since."""
        with self._adding() as (log, new):
            own = [each.time for each in log.thread(verdict.topic).verdicts if each.author == verdict.author]
            if own[-1:] == [verdict.time]:
                time = _after(log.newest_time(verdict.topic))
                new.append(Verdict(verdict.topic.under(UNDO), YES, verdict.author, "", time))
        return bool(new)

    def merge(self, incoming: Iterable[Verdict]) -> int:
        """Add the rows that are not here yet, with their own times, and give the number of people's."""
        with self._adding() as (log, new):
            known = {(own.topic, own.author, own.time) for own in log.rows}
            new += {
                key: each for each in incoming if (key := (each.topic, each.author, each.time)) not in known
            }.values()
        return sum(each.topic.kind not in (BASELINE, UNDO, NOTE) and each.author != FINDER for each in new)

    def only_in_copy(self) -> list[Verdict]:
        """There are some after another audit.sqlite was put in this one's place."""
        with self._database.reading() as connection:
            count = connection.scalar(sa.select(sa.func.count()).select_from(verdicts)) or 0
            last = connection.execute(sa.select(verdicts).order_by(verdicts.c.id.desc()).limit(1)).all()
        if self._copy.matches(count, list(map(verdict_of, last))) or not (copied := self._copy.read()):
            return []
        known = {(own.topic, own.author, own.time) for own in self.rows()}
        return [each for each in copied if (each.topic, each.author, each.time) not in known]

    def rows(self) -> Sequence[Verdict]:
        """Everything, undone or not, in the order in which it was stored."""
        with self._current() as log:
            return tuple(log.rows)

    def thread(self, topic: Topic) -> Thread:
        with self._current() as log:
            return log.thread(topic)

    def history(self, *kinds: str) -> list[Verdict]:
        """The oldest first, less what was undone; of pairs and slices unless other kinds are named."""
        with self._current() as log:
            return log.history(kinds or (PAIR, SLICE))

    def standing(self, *kinds: str) -> dict[Topic, list[Verdict]]:
        """Each author's present verdict on each topic, the newest first. Callers share it, and must not change it."""
        with self._current() as log:
            return log.standing(kinds or (PAIR, SLICE))

    @contextmanager
    def _current(self) -> Iterator[VerdictLog]:
        with self._log_lock, self._database.reading() as connection:
            self._log.catch_up(connection)
            yield self._log

    @contextmanager
    def _adding(self) -> Iterator[tuple[VerdictLog, list[Verdict]]]:
        """What the caller puts in the list is stored, in the text copy too."""
        new: list[Verdict] = []
        with self._log_lock, self._database.writing() as connection:
            self._log.catch_up(connection)
            yield self._log, new
            if new:
                connection.execute(sa.insert(verdicts), list(map(_as_row, new)))
                self._copy.add(self._log.rows, new)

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


def _as_row(verdict: Verdict) -> dict[str, object]:
    values = {key: value for key, value in vars(verdict).items() if key != "topic"}
    return values | {"kind": verdict.topic.kind, "subject": json.dumps(verdict.topic.names, ensure_ascii=False)}


def _after(newest: str) -> str:
    """Now; or just after the newest verdict, where that came from a machine whose clock runs ahead."""
    later = datetime.fromisoformat(newest) + timedelta(microseconds=1) if newest else None
    return max(now(), later.isoformat(timespec="microseconds") if later else "")
