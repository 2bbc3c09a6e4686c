"""Going through a list and judging each item, by key.

Key presses outrun the page. So each button is bound to the item that it was drawn for, and is ignored once
the selection has moved on: a verdict can be dropped, but never lands on an item that was not on the screen.
"""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice, takewhile
from typing import TypeAlias

import streamlit as st

from bystander import BystanderError
from bystander.audit import Topic, Verdict
from bystander_app.session import current_audit, just_arrived, own_name
from bystander_app.widgets.reviewer import ask_name, reviewing_as
from bystander_app.widgets.text import bold, explained, literal

Item: TypeAlias = tuple[str, ...]
VERDICT_BADGES = {"spurious": ":red-badge[:material/flag: spurious]", "valid": ":green-badge[:material/check: valid]"}
DISPUTED_BADGE = ":orange-badge[:material/forum: disputed]"
CHOICES = (
    ("spurious", "flag", "The model should not rely on this. It will be repaired."),
    ("valid", "check", "It is fair for the model to rely on this."),
)


@dataclass
class _Place:
    """Where one browser tab stands in a list.

    A newer key press stops a run at its next use of `st.session_state`, and starts another beside it. So a verdict
    and the step that follows it are made under the lock, with no use of the session between them.
    """

    item: Item | None = None
    # Whether a link or an undo led to the item, so that it must be shown whatever the filters.
    is_wanted: bool = False
    undo: list[tuple[Item, list[Verdict]]] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class Review:
    # The kind of topic. An item is its names.
    name: str
    # The query parameters that spell an item in the address, and what each is where a link leaves it out.
    parameters: Mapping[str, str]
    # Takes the item, verdict, note and author.
    record: Callable[[Item, str | None, str | None, str], object]
    # Where an item is not its topic's names.
    topic_of: Callable[[Item], Topic] | None = None

    @property
    def _place(self) -> _Place:
        return st.session_state.setdefault(f"review:{self.name}:{current_audit().path}", _Place())

    def wanted(self, exists: Callable[[Item], bool]) -> Item | None:
        """What a link or an undo asks for. Where that is not in this audit, the page says so and ends."""
        if just_arrived() and any(name in st.query_params for name in self.parameters):
            self.select(tuple(st.query_params.get(*each) for each in self.parameters.items()), is_wanted=True)
        place = self._place
        item = place.item if place.is_wanted else None
        if item and not exists(item):
            place.is_wanted = False
            named = " with ".join(map(bold, filter(None, item)))
            st.warning(f"This audit has no {self.name} {named}.", icon=":material/link_off:")
            st.button(f"Show its {self.name}s")
            st.stop()
        return item

    def selected(self, known: Callable[[Item], bool], default: Item | None) -> Item | None:
        """The session leads and the address follows, since a fast browser sends addresses that are behind."""
        self.wanted(known)
        place = self._place
        with place.lock:
            if place.item is None or not known(place.item):
                place.item = default
            item, place.is_wanted = place.item, False
        if item and item != tuple(st.query_params.get(name) for name in self.parameters):
            st.query_params.update(dict(zip(self.parameters, item, strict=True)))
        return item

    def select(self, item: Item | None, is_wanted: bool = False) -> None:
        place = self._place
        place.item, place.is_wanted = item, is_wanted

    def buttons(self, item: Item, listed: Collection[Item], unjudged: Callable[[Item], bool]) -> None:
        if not (author := own_name()):
            return ask_name("Start reviewing")
        after_verdict = next(filter(unjudged, _onward(listed, item)), item)
        topic = self.topic_of(item) if self.topic_of else Topic(self.name, item)
        key, review = f"{self.name}:{item!r}", current_audit().review
        own = next(
            (each.verdict for each in review.standing_as_scanned().get(topic, []) if each.author == author), None
        )
        note = review.note_of(topic, author)
        # A note that an undo has changed needs a new box.
        note_key = f"note:{key}:{author}:{note}"
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            for verdict, icon, hint in CHOICES:
                st.button(
                    # Not a primary button, on which Streamlit writes the key too faintly.
                    bold(verdict.capitalize()) if verdict == own else verdict.capitalize(),
                    key=f"{verdict}:{key}",
                    icon=f":material/{icon}:",
                    shortcut=verdict[0],
                    help=hint,
                    on_click=explained(self._judge),
                    args=(item, verdict, note_key, note, after_verdict),
                )
            skipped_to = next(_onward(listed, item), item)
            st.button("Skip", key=f"skip:{key}", shortcut="n", on_click=self._skip, args=(item, skipped_to))
            self.undo_button(key)
            st.text_input(
                "Note",
                note,
                key=note_key,
                placeholder="Note",
                label_visibility="collapsed",
                on_change=explained(self._save_note),
                args=(topic, note_key),
            )
        with st.container(horizontal=True, vertical_alignment="center"):
            reviewing_as()
            if own:
                arguments = item, None, note_key, note, item
                st.button(
                    "Withdraw my verdict",
                    key=f"withdraw:{key}",
                    type="tertiary",
                    icon=":material/close:",
                    on_click=explained(self._judge),
                    args=arguments,
                )
            elif note:
                st.caption("Your note is saved, and goes with your verdict.", width="content")

    def undo_button(self, key: str = "") -> None:
        depth = len(self._place.undo)
        st.button(
            "Undo",
            key=f"undo:{key}:{depth}",
            shortcut="u",
            disabled=not depth,
            on_click=explained(self._undo),
            args=(depth,),
        )

    def _judge(self, item: Item, verdict: str | None, note_key: str, shown_note: str, following: Item) -> None:
        place, author, review = self._place, own_name(), current_audit().review
        typed = st.session_state.get(note_key, shown_note).strip()
        # A box that was left alone must not undo a newer note from another tab.
        note = typed if verdict and typed != shown_note else None
        with place.lock:
            if place.item != item:
                return
            if given := review.given_by(author, lambda: self.record(item, verdict, note, author)):
                place.undo.append((item, given))
            place.item = following

    def _save_note(self, topic: Topic, note_key: str) -> None:
        current_audit().review.set_note(topic, st.session_state[note_key].strip(), own_name())

    def _skip(self, item: Item, following: Item) -> None:
        place = self._place
        with place.lock:
            if place.item == item:
                place.item = following

    def _undo(self, depth: int) -> None:
        place, review = self._place, current_audit().review
        with place.lock:
            if len(place.undo) != depth:
                return
            item, given = place.undo[-1]
            is_undone = review.undo(given)
            place.undo.pop()
            place.item, place.is_wanted = item, True
        if not is_undone:
            raise BystanderError("That verdict has been changed or moved since, so nothing was undone.")


def _onward(listed: Collection[Item], item: Item) -> Iterator[Item]:
    """From the one after `item`, round to the one before it."""
    yield from islice(dropwhile(item.__ne__, listed), 1, None)
    yield from takewhile(item.__ne__, listed)


def is_disputed(verdicts: Sequence[Verdict]) -> bool:
    return len({each.verdict for each in verdicts}) > 1


def show_verdicts(verdicts: Sequence[Verdict]) -> None:
    with st.container(gap="xsmall"):
        if is_disputed(verdicts):
            st.markdown(f"{DISPUTED_BADGE} Reviewers disagree. The newest verdict, the first here, decides.")
        for each in verdicts:
            note = f": {literal(each.note)}" if each.note else ""
            st.markdown(f"{VERDICT_BADGES[each.verdict or '']} {bold(each.author)}, {each.time[:10]}{note}")
