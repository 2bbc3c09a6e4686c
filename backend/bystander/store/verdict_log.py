"""The rows of the verdict table, held in memory. Rows are only ever added, so each is read once."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from bystander.store.database import verdicts
from bystander.verdicts import NOTE, UNDO, Topic, Verdict


class Thread(NamedTuple):
    """All that was said on one topic, less what was undone."""

    # The oldest first.
    verdicts: list[Verdict]
    # Each author's present verdict, the newest first.
    standing: list[Verdict]
    # Each author's note, which may wait for a verdict.
    notes: dict[str, str]


NOTHING_SAID = Thread([], [], {})


class VerdictLog:
    def __init__(self, on_replaced: Callable[[], None]) -> None:
        self._on_replaced = on_replaced
        self._forget()

    def _forget(self) -> None:
        # In the order in which they were stored.
        self.rows: list[Verdict] = []
        self._last_id = 0
        self._rows_by_topic: dict[Topic, list[Verdict]] = {}
        self._threads: dict[str, dict[Topic, Thread]] = {}
        self._standing: dict[tuple[str, ...], dict[Topic, list[Verdict]]] = {}

    def catch_up(self, connection: sa.Connection) -> None:
        found = list(connection.execute(sa.select(verdicts).where(verdicts.c.id >= self._last_id).order_by("id")))
        if self.rows and (not found or verdict_of(found.pop(0)) != self.rows[-1]):
            self._on_replaced()
            self._forget()
            return self.catch_up(connection)
        touched: dict[Topic, None] = {}
        for row in found:
            self.rows.append(verdict := verdict_of(row))
            self._rows_by_topic.setdefault(verdict.topic.subject, []).append(verdict)
            touched[verdict.topic.subject], self._last_id = None, row.id
        for topic in touched:
            self._threads.setdefault(topic.kind, {})[topic] = _thread(self._rows_by_topic[topic])
        changed = {topic.kind for topic in touched}
        self._standing = {kinds: kept for kinds, kept in self._standing.items() if changed.isdisjoint(kinds)}

    def thread(self, topic: Topic) -> Thread:
        return self._threads.get(topic.kind, {}).get(topic, NOTHING_SAID)

    def newest_time(self, topic: Topic) -> str:
        return max((row.time for row in self._rows_by_topic.get(topic.subject, ())), default="")

    def history(self, kinds: tuple[str, ...]) -> list[Verdict]:
        threads = (thread for kind in kinds for thread in self._threads.get(kind, {}).values())
        return sorted((each for thread in threads for each in thread.verdicts), key=lambda each: each.time)

    def standing(self, kinds: tuple[str, ...]) -> dict[Topic, list[Verdict]]:
        if kinds not in self._standing:
            lists = [each.standing for kind in kinds for each in self._threads.get(kind, {}).values() if each.standing]
            lists.sort(key=lambda views: views[0].time)
            self._standing[kinds] = {views[0].topic: views for views in reversed(lists)}
        return self._standing[kinds]


def _thread(rows: list[Verdict]) -> Thread:
    said: list[Verdict] = []
    notes: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: row.time):
        if row.topic.kind not in (UNDO, NOTE):
            said.append(row)
            if row.verdict:
                notes[row.author] = row.note
            continue
        own = [place for place, each in enumerate(said) if each.author == row.author]
        if row.topic.kind == NOTE:
            notes[row.author] = row.note
            if own and said[own[-1]].verdict:
                said[own[-1]] = replace(said[own[-1]], note=row.note)
        elif own:
            undone = said.pop(own.pop())
            # With no earlier verdict to go back to, what was typed waits for the next.
            notes[row.author] = said[own[-1]].note if own and said[own[-1]].verdict else undone.note
    latest: dict[str, Verdict] = {}
    for verdict in reversed(said):
        latest.setdefault(verdict.author, verdict)
    return Thread(said, [each for each in latest.values() if each.verdict], notes)


def verdict_of(row: sa.Row) -> Verdict:
    topic = Topic(row.kind, tuple(json.loads(row.subject)))
    return Verdict(topic, row.verdict, row.author, row.note, row.time, row.details)
