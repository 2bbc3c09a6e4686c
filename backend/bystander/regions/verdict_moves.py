"""Verdicts and notes follow a region to its new name, and go back when a merged one is split."""

from itertools import pairwise

from bystander.errors import BystanderError
from bystander.store.verdicts import Verdicts
from bystander.verdicts import NOTE, PAIR, SLICE, PairDetails, Topic

# On the withdrawal that a move leaves behind. A split finds the move by it.
MOVED_NOTE = "Renamed to {}."


def move_verdicts(verdicts: Verdicts, name: str, new_name: str) -> None:
    standing = verdicts.standing(PAIR)
    topics = [*standing, *(row.topic.subject for row in verdicts.rows() if row.topic.kind == NOTE)]
    moves = {old: Topic.pair(old.names[0], new_name) for old in topics if old.kind == PAIR and old.names[1] == name}
    for old, new in moves.items():
        if old in standing and new in standing and standing[new][0].verdict != standing[old][0].verdict:
            raise BystanderError(
                f"With {old.names[0]}, {name} is labelled {standing[old][0].verdict} and {new_name} "
                f"{standing[new][0].verdict}. Make the two agree, and merge them then."
            )
    for old, new in moves.items():
        notes = _joined_notes(verdicts, old, new)
        for view in reversed(standing.get(old, [])):
            saved = PairDetails.model_validate(view.details) if view.details else None
            verdicts.record(new, view.verdict, view.author, notes[view.author], saved)
            verdicts.record(old, None, view.author, MOVED_NOTE.format(new_name))
        for author, note in notes.items():
            verdicts.set_note(new, author, note)
    saved_slices = verdicts.saved_slices()
    for topic, views in verdicts.standing(SLICE).items():
        if (kept := saved_slices[topic.names[0]]).cause == name:
            moved = kept.model_copy(update={"cause": new_name, "caption": kept.caption.replace(name, new_name)})
            verdicts.record(topic, views[0].verdict, views[0].author, views[0].note, moved)


def _joined_notes(verdicts: Verdicts, old: Topic, new: Topic) -> dict[str, str]:
    earlier = verdicts.thread(new).notes
    return {
        author: note if (kept := earlier.get(author, "")) in note else f"{kept}; {note}".removesuffix("; ")
        for author, note in verdicts.thread(old).notes.items()
    }


def return_verdicts(verdicts: Verdicts, part_name: str, merged_name: str) -> None:
    """Undo each move of the merge. What was judged again since then stays with the merged name too."""
    for before, row in pairwise(verdicts.history(PAIR)):
        is_move = (row.topic.names[1], row.verdict, row.note) == (part_name, None, MOVED_NOTE.format(merged_name))
        copy = Topic.pair(row.topic.names[0], merged_name), row.author
        if is_move and verdicts.undo(row) and (before.topic, before.author) == copy:
            verdicts.undo(before)
