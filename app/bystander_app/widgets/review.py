"""Going through a list and judging each item, by key.

Key presses outrun the page. So each button is bound to the item that it was drawn for, and is ignored once
the selection has moved on: a verdict can be dropped, but never lands on an item that was not on the screen.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import streamlit as st

from bystander.audit import Verdict, default_author
from bystander_app.session import current_audit, just_arrived, reviewer
from bystander_app.widgets.text import bold, explained, literal

Item: TypeAlias = tuple[str, ...]
VERDICT_BADGES = {"spurious": ":red-badge[:material/flag: spurious]", "valid": ":green-badge[:material/check: valid]"}


@dataclass
class _Place:
    """Where one browser tab stands in a list.

    A newer key press stops a run at its next use of `st.session_state`, and starts another beside it. So a verdict
    and the step that follows it are made under the lock, with no use of the session between them.
    """

    item: Item | None = None
    undo: list[tuple[Item, Verdict | None, str]] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class Review:
    name: str
    # The query parameters that spell an item in the address, and what each is where a link leaves it out.
    parameters: Mapping[str, str]
    # Takes the item, verdict, note and author, and gives that author's previous verdict.
    record: Callable[[Item, str | None, str, str], Verdict | None]

    @property
    def _place(self) -> _Place:
        return st.session_state.setdefault(f"review:{self.name}:{current_audit().path}", _Place())

    def selected(self, known: Callable[[Item], bool], default: Item | None) -> Item | None:
        """The session leads and the address follows, since a fast browser sends addresses that are behind."""
        if just_arrived() and any(name in st.query_params for name in self.parameters):
            self.select(tuple(st.query_params.get(*each) for each in self.parameters.items()))
        place = self._place
        with place.lock:
            if place.item is None or not known(place.item):
                place.item = default
            item = place.item
        if item and item != tuple(st.query_params.get(name) for name in self.parameters):
            st.query_params.update(dict(zip(self.parameters, item, strict=True)))
        return item

    def select(self, item: Item | None) -> None:
        self._place.item = item

    def buttons(self, item: Item, listed: Sequence[Item], unjudged: Callable[[Item], bool]) -> None:
        position = listed.index(item) if item in listed else -1
        onward = [*listed[position + 1 :], *listed[: max(position, 0)]]
        # A pair may be listed again under another probe, which the same verdict settles.
        after_verdict = next((each for each in onward if each[:2] != item[:2] and unjudged(each)), item)
        key, undo = f"{self.name}:{item!r}", self._place.undo
        with st.container(horizontal=True, vertical_alignment="center"):
            for verdict, icon, hint in (
                ("spurious", "flag", "The model should not rely on this. It will be repaired."),
                ("valid", "check", "It is fair for the model to rely on this."),
            ):
                st.button(
                    verdict.capitalize(),
                    key=f"{verdict}:{key}",
                    type="primary" if verdict == "spurious" else "secondary",
                    icon=f":material/{icon}:",
                    shortcut=verdict[0],
                    help=hint,
                    on_click=explained(self._judge),
                    args=(item, verdict, f"note:{key}", after_verdict),
                )
            skipped_to = next(iter(onward), item)
            st.button("Skip", key=f"skip:{key}", shortcut="n", on_click=self._skip, args=(item, skipped_to))
            undo_key = f"undo:{key}:{len(undo)}"
            st.button(
                "Undo", key=undo_key, shortcut="u", disabled=not undo, on_click=explained(self._undo), args=(len(undo),)
            )
            st.text_input(
                "Note", key=f"note:{key}", placeholder="Note, saved with the verdict", label_visibility="collapsed"
            )
            with st.popover("", icon=":material/person:", help="Who is reviewing"):
                st.text_input("Your name", key="reviewer", placeholder=default_author(), persist_state="session")

    def _judge(self, item: Item, verdict: str, note_key: str, following: Item) -> None:
        place, author, note = self._place, reviewer(), st.session_state.get(note_key, "").strip()
        with place.lock:
            if place.item != item:
                return
            previous = self.record(item, verdict, note, author)
            if previous is None or (previous.verdict, previous.note) != (verdict, note):
                place.undo.append((item, previous, author))
            place.item = following

    def _skip(self, item: Item, following: Item) -> None:
        place = self._place
        with place.lock:
            if place.item == item:
                place.item = following

    def _undo(self, depth: int) -> None:
        place = self._place
        with place.lock:
            if len(place.undo) != depth:
                return
            item, previous, author = place.undo[-1]
            self.record(item, previous.verdict if previous else None, previous.note if previous else "", author)
            place.undo.pop()
            place.item = item


def show_verdicts(verdicts: Sequence[Verdict]) -> None:
    with st.container(gap="xsmall"):
        if len({each.verdict for each in verdicts}) > 1:
            st.markdown(":orange-badge[:material/forum: reviewers disagree] The newest verdict decides.")
        for each in verdicts:
            note = f": {literal(each.note)}" if each.note else ""
            st.markdown(f"{VERDICT_BADGES[each.verdict or '']} {bold(each.author)}, {each.time[:10]}{note}")
