"""Results in plain words, the same in the terminal and in the browser."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bystander.data.names import listing
from bystander.edits.cast import BACKGROUND
from bystander.patterns.evidence import MIN_IMAGES
from bystander.patterns.trials import ONE_WAY
from bystander.repair.plans import Move

# Marks up a name that came from the user's files.
Quote = Callable[[str], str]
NOT_MEASURED = "\N{EN DASH}"
TOO_FEW_HELD_OUT = "Too few were held out, so this counts the photos that the slice was found on."
# Each probe's edit, and its control.
PROBE_WORDS = {
    "hide": ("Hiding the {spurious} changes the answer for {main}", "the same grey elsewhere"),
    "paste": ("Pasting in the {spurious} changes the answer for {main}", "an unrelated patch of the same shape"),
    "alarm": ("Hiding the {spurious} ends a false alarm for {main}", "the same grey elsewhere"),
    "swap": ("Another class's background changes the answer for {main}", "another background of its own class"),
}
STRATEGY_WORDS = {
    "leave": "no change",
    "retrain": "plain retraining",
    "spire": "SPIRE's edits",
    "spire-r": "SPIRE-R",
    "reweight": "reweighting to independence",
    "balance": "equal group weights",
    "adjust": "logit adjustment",
    "val": "the val photos",
    "val-only": "the val photos alone",
}
MEASURE_NAMES = {
    "balanced_ap": "Balanced AP",
    "recall_gap": "Recall gap",
    "hallucination_gap": "Hallucination gap",
    "balanced_accuracy": "Balanced accuracy",
    "worst_accuracy": "Accuracy in the worst split",
    "ap": "Ordinary AP",
    "accuracy": "Ordinary accuracy",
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
    name, key = headline_measure(accuracy)
    value = accuracy[key]
    if accuracy["on_unseen"]:
        return f"{name} is {percent(value)} on {counted(accuracy['images'], 'unseen photo')}."
    return f"{name} is {percent(value)} on {counted(accuracy['images'], 'photo')}, none known to be unseen."


def headline_measure(*accuracies: Mapping[str, Any]) -> tuple[str, str]:
    """The name and key of the measure that all of these have."""
    return ("Mean AP", "mean_ap") if any(each["top_1"] is None for each in accuracies) else ("Accuracy", "top_1")


def note_sentence(note: Mapping[str, Any]) -> str:
    examples = listing(list(dict.fromkeys(note["examples"]))[:2])
    return f"{note['cause']} ({note['count']:,}, such as {examples})."


def scan_sentence(patterns: pd.DataFrame) -> str:
    tested = int((patterns["status"] == "tested").sum())
    sentence = f"Significant: {int(patterns['significant'].sum()):,} of {counted(tested, 'test')}."
    if untested := len(patterns) - tested:
        sentence += f" Not tested, mostly for want of photos with both: {untested:,}."
    return sentence


def pattern_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    main, spurious = quote(row["main"]), quote(row["spurious"])
    if pd.isna(row["flip_rate"]):
        return f"{main} with {spurious} was {row['status']}."
    edit, control = (words.format(main=main, spurious=spurious) for words in PROBE_WORDS[row["probe"]])
    sentence = f"{edit} in {percent(row['flip_rate'])} of {counted(row['images'], 'photo')}"
    if row["sampled"]:
        sentence += f" sampled from {row['available']:,}"
    if row["unseen_images"] and row["unseen_images"] < row["images"]:
        sentence += f" ({percent(row['unseen_flip_rate'])} of the {row['unseen_images']:,} it never trained on)"
    if row["status"] != "tested":
        return f"{sentence}, but it was {row['status']}."
    if pd.isna(row["control_rate"]):
        return f"{sentence}: too seldom to need a control."
    if row["compared"] < min(row["images"] / 2, MIN_IMAGES):
        control += f", which fitted only {counted(row['compared'], 'photo')}"
    if row["probe"] in ONE_WAY:
        way = "loses" if row["lost_rate"] >= row["gained_rate"] else "gains"
        test_rate, control_rate = percent(row["equal_area_flip_rate"]), percent(row["control_rate"])
        return f"{sentence}. It {way} a detection in {test_rate}; {control}, in {control_rate}."
    sentence += f"; {control}, in {percent(row['control_rate'])}"
    if abs(row["equal_area_flip_rate"] - row["flip_rate"]) >= 0.05:
        sentence += f". Hiding only as much as that control does changes {percent(row['equal_area_flip_rate'])}"
    return f"{sentence}."


def direction_phrase(row: Mapping[Any, Any], quote: Quote = str) -> str:
    main, spurious = quote(row["main"]), quote(row["spurious"])
    if row["probe"] == "alarm":
        return f"Takes {spurious} for {main}"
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


def is_measured_where_found(row: Mapping[Any, Any]) -> bool:
    return not row["held_out"] and not row["saved"]


def slice_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    if not row["measured"]:
        return "None of this slice's photos is among those that were sliced."
    whole = f"all photos {'with' if row['side'] == 'misses' else 'without'} {quote(row['label'])}"
    sentence = (
        f"The model is right on {percent(row['accuracy'])} of {counted(row['measured'], 'photo')} like these "
        f"({percent(row['accuracy_low'])} to {percent(row['accuracy_high'])}), and on "
        f"{percent(row['class_accuracy'])} of {whole}."
    )
    if is_measured_where_found(row):
        sentence += f" {TOO_FEW_HELD_OUT}"
    if row["confirmed"]:
        found = f"{counted(row['retrieved'], 'other photo')}, with {percent(row['retrieved_accuracy'])} right"
        sentence += f" The caption alone finds {found}."
    return sentence


def strategy_phrase(name: str) -> str:
    parts = (part.partition(":") for part in name.split("+"))
    return " and ".join(
        STRATEGY_WORDS[word] + (f" at strength {strength}" if strength else "") for word, _, strength in parts
    )


def move_phrase(main: str, spurious: str, move: Mapping[str, Any], quote: Quote = str) -> str:
    own = Move(move["source"], move["target"])
    if spurious == BACKGROUND:
        return "the background swapped"
    return f"{quote(main if own.changes_main else spurious)} {'pasted in' if own.adds else 'hidden'}"


def plan_sentence(main: str, spurious: str, plan: Mapping[str, Any], quote: Quote = str) -> str:
    if not plan["moves"]:
        return "The two are already independent in the training photos, so SPIRE has nothing to add."
    wanted: Counter[str] = Counter()
    for move in plan["moves"]:
        wanted[move_phrase(main, spurious, move, quote)] += move["wanted"]
    steps = " and ".join(f"{counted(count, 'photo')} with {words}" for words, count in wanted.items())
    capped = " The plan is capped: there are too few photos to edit, so some correlation remains."
    return f"At full strength, SPIRE's Setting {plan['setting']} adds {steps}.{capped if plan['capped'] else ''}"


def strategy_sentence(pattern: Mapping[str, Any], quote: Quote = str) -> str:
    sentence = f"Strategy: {strategy_phrase(pattern['strategy'])}. {pattern['why']}"
    if any(part.partition(":")[0] == "spire" for part in pattern["strategy"].split("+")):
        sentence += f" {plan_sentence(pattern['main'], pattern['spurious'], pattern['plan'], quote)}"
    if pattern["slice"]:
        sentence += " Which photos show it is an estimate, here and in the figures."
    if pattern.get("elsewhere", True) is None:
        sentence += " The second test set has no such pair."
    if pattern["unknown_photos"]:
        sentence += f" Left out as unknown: {counted(pattern['unknown_photos'], 'photo')}."
    return sentence


def counterfactual_table(pattern: Mapping[str, Any], quote: Quote = str) -> pd.DataFrame:
    main, spurious = pattern["main"], pattern["spurious"]
    rows = [
        (
            split_names(quote(main), quote(spurious))[move["source"]],
            move_phrase(main, spurious, move, quote),
            str(move["photos"]),
            *(
                f"{percent(move['original'][model])} → {percent(move['edited'][model])}"
                for model in ("before", "control", "after")
            ),
        )
        for move in pattern["counterfactuals"]
    ]
    return pd.DataFrame(rows, columns=["Photos with", "Edit", "Photos", "Before", "Control", "After"])


def split_names(main: str, spurious: str) -> dict[str, str]:
    return {"both": "Both", "just_main": f"Only {main}", "just_spurious": f"Only {spurious}", "neither": "Neither"}


def ranged(value: float | None, low: float, high: float) -> str:
    """A difference in points, with its interval."""
    return (
        NOT_MEASURED
        if value is None or pd.isna(value)
        else f"{points(value, '+')} ({points(low, '+')} to {points(high, '+')})"
    )


def repair_table(pattern: Mapping[str, Any]) -> pd.DataFrame:
    """In points out of 100."""
    rows = []
    for key, name in MEASURE_NAMES.items():
        change = pattern["after_minus_control"].get(key)
        versus = ranged(change["value"], *change["interval"]) if change else ""
        rows.append((name, *(points(pattern[model][key]) for model in ("before", "control", "after")), versus))
    return pd.DataFrame(rows, columns=["Measure", "Before", "Control", "After", "After less control (95%)"])


def view_name(view: str, probe: str) -> str:
    """`view` is original, edited, test or control."""
    return (
        {"paste": "Pasted", "swap": "Swapped"}.get(probe, "Hidden") if view in ("edited", "test") else view.capitalize()
    )


def comparison_tables(summary: Mapping[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of patterns, and of slices."""

    def change(row: Mapping[str, Any]) -> str:
        return ranged(row["change"], row["change_low"], row["change_high"]) if "change" in row else row["status"]

    def flips(row: Mapping[str, Any], prefix: str) -> str:
        rates = [percent(row.get(prefix + key)) for key in ("flip_rate", "control_rate")]
        return f"{rates[0]} ({rates[1]})" if "change" in row else ""

    patterns = [
        (
            row["main"],
            row["spurious"],
            row["probe"],
            str(row.get("images", "")),
            flips(row, ""),
            flips(row, "other_"),
            change(row),
        )
        for row in summary["patterns"]
    ]
    slices = [
        (
            slice_subject(row),
            row["caption"],
            str(row["images"]),
            percent(row["accuracy"]),
            percent(row["other_accuracy"]),
            change(row),
        )
        for row in summary["slices"]
    ]
    return (
        pd.DataFrame(
            patterns,
            columns=[
                "Class",
                "Object",
                "Probe",
                "Photos",
                "Audited: flips (control)",
                "Other: flips (control)",
                "Change (95%)",
            ],
        ),
        pd.DataFrame(slices, columns=["Slice", "Caption", "Photos", "Audited: right", "Other: right", "Change (95%)"]),
    )


def comparison_sentence(summary: Mapping[str, Any]) -> str:
    both = summary["accuracy"], summary["other_accuracy"]
    name, key = headline_measure(*both)
    old, new = (each[key] for each in both)
    photos = "unseen photos only" if summary["unseen_only"] else "all photos"
    fill = "in-painted" if summary["fill"] == "inpaint" else "greyed out"
    return f"{name} goes from {percent(old)} to {percent(new)}. Patterns are tried on {photos}, with objects {fill}."
