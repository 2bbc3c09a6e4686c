"""Results in plain words, the same in the terminal and in the browser."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bystander.data.names import listing

# Marks up a name that came from the user's files.
Quote = Callable[[str], str]
NOT_MEASURED = "\N{EN DASH}"
MEASURE_NAMES = {
    "balanced_ap": "Balanced AP",
    "recall_gap": "Recall gap",
    "hallucination_gap": "Hallucination gap",
    "ap": "Ordinary AP",
    "precision": "Precision at the threshold",
    "recall": "Recall at the threshold",
}


def percent(share: float | None) -> str:
    return NOT_MEASURED if share is None or pd.isna(share) else f"{share:.0%}"


def points(share: float | None, sign: str = "") -> str:
    return NOT_MEASURED if share is None or pd.isna(share) else f"{100 * share:{sign}.1f}"


def counted(count: float, noun: str) -> str:
    return f"{round(count):,} {noun}{'' if round(count) == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 2 * 3600 else f"{round(seconds / 3600)} h"


def accuracy_sentence(accuracy: Mapping[str, Any]) -> str:
    name, value = headline_accuracy(accuracy)
    if accuracy["on_unseen"]:
        return f"{name} is {percent(value)} on {counted(accuracy['images'], 'unseen photo')}."
    return f"{name} is {percent(value)} on {counted(accuracy['images'], 'photo')}, none known to be unseen."


def headline_accuracy(accuracy: Mapping[str, Any]) -> tuple[str, float | None]:
    return ("Mean AP", accuracy["mean_ap"]) if accuracy["top_1"] is None else ("Accuracy", accuracy["top_1"])


def note_sentence(note: Mapping[str, Any]) -> str:
    examples = listing(list(dict.fromkeys(note["examples"]))[:2])
    return f"{note['cause']} ({note['count']:,}, such as {examples})."


def scan_sentence(patterns: pd.DataFrame) -> str:
    tested = int((patterns["status"] == "tested").sum())
    sentence = f"Significant: {int(patterns['significant'].sum()):,} of {counted(tested, 'tested pair')}."
    if untested := len(patterns) - tested:
        sentence += f" Not tested, mostly for want of photos with both: {untested:,}."
    return sentence


def pattern_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    main, spurious = quote(row["main"]), quote(row["spurious"])
    if pd.isna(row["flip_rate"]):
        return f"{main} with {spurious} was {row['status']}."
    sentence = (
        f"Hiding the {spurious} changes the answer for {main} in {percent(row['flip_rate'])} of "
        f"{counted(row['images'], 'photo')}"
    )
    if row["unseen_images"] and row["unseen_images"] < row["images"]:
        sentence += f" ({percent(row['unseen_flip_rate'])} of the {row['unseen_images']:,} it never trained on)"
    if row["status"] != "tested":
        return f"{sentence}, but it was {row['status']}."
    if pd.isna(row["control_rate"]):
        return f"{sentence}: too seldom to need a control."
    sentence += f"; the same grey elsewhere, in {percent(row['control_rate'])}"
    if abs(row["equal_area_flip_rate"] - row["flip_rate"]) >= 0.05:
        sentence += f". Hiding only as much as that control does changes {percent(row['equal_area_flip_rate'])}"
    return f"{sentence}."


def direction_phrase(row: Mapping[Any, Any], quote: Quote = str) -> str:
    main, spurious = quote(row["main"]), quote(row["spurious"])
    if row["direction"] == "negative":
        return f"Misses {main} when {spurious} is there"
    return f"Needs {spurious} to see {main}"


def slicing_sentence(slices: pd.DataFrame, too_few: Mapping[str, int]) -> str:
    sentence = f"Confirmed: {int(slices['confirmed'].sum()):,} of {counted(len(slices), 'slice')}."
    if too_few:
        sentence += f" Too few images to slice: {listing([f'{name} ({count})' for name, count in too_few.items()])}."
    return sentence


def slice_subject(row: Mapping[Any, Any], quote: Quote = str) -> str:
    return (
        f"Sees {quote(row['label'])} where there is none"
        if row["side"] != "misses"
        else f"Misses {quote(row['label'])}"
    )


def slice_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    if not row["measured"]:
        return "None of this slice's photos is among those that were sliced."
    whole = f"all photos {'with' if row['side'] == 'misses' else 'without'} {quote(row['label'])}"
    sentence = (
        f"The model is right on {percent(row['accuracy'])} of {counted(row['measured'], 'photo')} like these "
        f"({percent(row['accuracy_low'])} to {percent(row['accuracy_high'])}), and on "
        f"{percent(row['class_accuracy'])} of {whole}."
    )
    if not row["held_out"] and not row["saved"]:
        sentence += " Too few were held out, so this counts the photos that the slice was found on."
    if row["confirmed"]:
        found = f"{counted(row['retrieved'], 'other photo')}, with {percent(row['retrieved_accuracy'])} right"
        sentence += f" The caption alone finds {found}."
    return sentence


def plan_sentence(main: str, spurious: str, plan: Mapping[str, Any], quote: Quote = str) -> str:
    if not plan["moves"]:
        return "The two are already independent in the training photos, so there is nothing to add."
    steps = []
    for move in plan["moves"]:
        with_main = [split in ("both", "just_main") for split in (move["source"], move["target"])]
        name = quote(main if with_main[0] != with_main[1] else spurious)
        action = "pasted in" if move["target"] == "both" or move["source"] == "neither" else "hidden"
        unmade = " (none could be made)" if move.get("made") == 0 else ""
        steps.append(f"{counted(move['wanted'], 'photo')} with {name} {action}{unmade}")
    capped = " The plan is capped: there are too few photos to edit, so some correlation remains."
    return f"Training gains {' and '.join(steps)}.{capped if plan['capped'] else ''}"


def repair_table(pattern: Mapping[str, Any]) -> pd.DataFrame:
    """In points out of 100."""
    rows = []
    for key, name in MEASURE_NAMES.items():
        change = pattern["after_minus_control"].get(key)
        low, high = change["interval"] if change else (None, None)
        versus = f"{points(change['value'], '+')} ({points(low, '+')} to {points(high, '+')})" if change else ""
        rows.append((name, *(points(pattern[model][key]) for model in ("before", "control", "after")), versus))
    return pd.DataFrame(rows, columns=["Measure", "Before", "Control", "After", "After less control (95%)"])
