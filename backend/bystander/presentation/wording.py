"""Results in plain words, the same in the terminal and in the browser."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.edits.photo_set import BACKGROUND
from bystander.files import MB
from bystander.loading.results import Note
from bystander.models.results import Accuracy, headline_measure
from bystander.patterns.probes import PROBES, words_of
from bystander.patterns.results import TESTED
from bystander.patterns.splits import SPLIT_NAMES
from bystander.release.results import ComparisonSummary
from bystander.repair.plans import MoveFacts, PlanFacts
from bystander.repair.recipes import parts_of
from bystander.repair.results import MODELS, PatternScores, RepairedPattern
from bystander.repair.rungs import RUNGS
from bystander.statistics import MIN_IMAGES

# Marks up a name that came from the user's files.
Quote = Callable[[str], str]
NOT_MEASURED = "\N{EN DASH}"
TOO_FEW_HELD_OUT = "Too few were held out, so this counts the photos that the slice was found on."
SHIFT_MEANING = (
    "The shift is how far the object moves the class's score, beyond what the control does. 100% is the class's "
    "separation: the usual gap in score between photos with the class and without."
)
# From this excess of flips over the control's, flips tell a pattern's story. Below it, the score does.
CLEAR_EXCESS = 0.1
STRATEGY_WORDS = {name: rung.words for name, rung in RUNGS.items()} | {
    "head": "refitting the last layer",
    "erase": "erasing what is left of the cause",
    "leave": "no change",
    "retrain": "plain retraining",
    "pair": "scoring photos and their edits alike",
    "spire": "training on edited photos",
    "spire-r": "training on edited features",
    "reweight": "weighing rare photos more",
    "balance": "weighing all groups equally",
    "adjust": "logit adjustment",
    "val": "using the val photos too",
    "val-only": "using the val photos alone",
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
    return NOT_MEASURED if share is None or pd.isna(share) else f"{share:z.0%}"


def points(share: float | None, sign: str = "") -> str:
    return NOT_MEASURED if share is None or pd.isna(share) else f"{100 * share:{sign}z.1f}"


def probability(share: float) -> str:
    """A small one keeps its digits, since a score may rise a long way below 1%."""
    if share >= 0.0095:
        return percent(share)
    return f"{100 * share:.1g}%" if share >= 0.00001 else "0%"


def in_words(text: str) -> str:
    """A stored sentence, with each synset as its words. Those in a path stay."""
    return re.sub(r"(?<![\w/])n\d{8}(?![\w/])", lambda match: words_for(match[0]), text)


def of_the_gap(shift: float) -> str:
    return f"{percent(abs(shift))} of the gap between that class and the rest"


def pair_name(main: str, spurious: str, quote: Quote = str) -> str:
    return f"{quote(words_for(main))} with {quote(words_for(spurious))}"


def _names(row: Mapping[Any, Any], quote: Quote) -> dict[str, str]:
    return {key: quote(words_for(row[key])) for key in ("main", "spurious")}


def counted(count: float, noun: str) -> str:
    return f"{round(count):,} {noun}{'' if round(count) == 1 else 's'}"


def accuracy_sentence(accuracy: Accuracy) -> str:
    name, (value,) = headline_measure(accuracy)
    if accuracy.on_unseen:
        return f"{name} is {percent(value)} on {counted(accuracy.images, 'unseen photo')}."
    return f"{name} is {percent(value)} on {counted(accuracy.images, 'photo')}, none known to be unseen."


def note_sentence(note: Note) -> str:
    examples = listing(list(dict.fromkeys(note.examples))[:2])
    return f"{note.cause} ({note.count:,}, such as {examples})."


def scan_sentence(patterns: pd.DataFrame) -> str:
    if patterns.empty:
        return "No region or look goes with one class, or with mistakes for it, so none was tested."
    tested = int((patterns["status"] == TESTED).sum())
    sentence = f"Significant: {int(patterns['significant'].sum()):,} of {counted(tested, 'test')}."
    if untested := len(patterns) - tested:
        sentence += f" Not tested, mostly for want of photos with both: {untested:,}."
    return sentence


def pattern_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    if pd.isna(row["shift"]):
        return _flips_sentence(row, quote)
    way, size = "raises" if row["shift"] > 0 else "lowers", percent(abs(row["shift"]))
    shift = f"Beyond the control, {_names(row, quote)['spurious']} {way} the score by {size} of the class's separation."
    if prevalence := prevalence_sentence(row, quote):
        # Few of these flip an answer by themselves, so the score comes first.
        return f"{prevalence} {shift} {_flips_sentence(row, quote)}"
    return f"{_flips_sentence(row, quote)} {shift}"


def prevalence_sentence(row: Mapping[Any, Any], quote: Quote) -> str:
    for prefix, photos in (("train_", "training photos"), ("", "photos")):
        both, just_main, just_spurious, neither = (row[f"{prefix}{split}_images"] for split in SPLIT_NAMES)
        if both + just_main and just_spurious + neither and both + just_spurious:
            shares = percent(both / (both + just_main)), percent(just_spurious / (just_spurious + neither))
            words = words_of(row["probe"]).prevalence
            return words.format(**_names(row, quote), photos=photos, share=shares[0], other_share=shares[1])
    return ""


def _flips_sentence(row: Mapping[Any, Any], quote: Quote) -> str:
    main, spurious = _names(row, quote).values()
    if pd.isna(row["flip_rate"]):
        return f"{main} with {spurious} was {row['status']}."
    words = words_of(row["probe"])
    edit, control = (phrase.format(main=main, spurious=spurious) for phrase in (words.edit, words.control))
    sentence = f"{edit} in {percent(row['flip_rate'])} of {counted(row['images'], 'photo')}"
    if row["sampled"]:
        sentence += f" sampled from {row['available']:,}"
    if row["unseen_images"] and row["unseen_images"] < row["images"]:
        sentence += f" ({percent(row['unseen_flip_rate'])} of the {row['unseen_images']:,} it never trained on)"
    if row["status"] != TESTED:
        return f"{sentence}, but it was {row['status']}."
    if pd.isna(row["control_rate"]):
        return f"{sentence}: too little to need a control."
    if row["compared"] < min(row["images"] / 2, MIN_IMAGES):
        control += f", which fitted only {counted(row['compared'], 'photo')}"
    if (probe := PROBES.get(row["probe"])) and probe.one_way:
        way = "loses" if probe.counts_losses(row["lost_rate"], row["gained_rate"]) else "gains"
        test_rate, control_rate = percent(row["equal_area_flip_rate"]), percent(row["control_rate"])
        return f"{sentence}. It {way} a detection in {test_rate}; {control}, in {control_rate}."
    sentence += f"; {control}, in {percent(row['control_rate'])}"
    if abs(row["equal_area_flip_rate"] - row["flip_rate"]) >= 0.05:
        sentence += f". Hiding only as much as that control does changes {percent(row['equal_area_flip_rate'])}"
    return f"{sentence}."


def direction_phrase(row: Mapping[Any, Any], quote: Quote = str) -> str:
    words = words_of(row["probe"])
    return (words.negative if row["direction"] == "negative" else words.positive).format(**_names(row, quote))


def slicing_sentence(slices: pd.DataFrame, too_few: Mapping[str, int]) -> str:
    confirmed = slices[slices["confirmed"].eq(True)]
    sentence = f"Surely worse than usual: {len(confirmed):,} of {counted(len(slices), 'slice')}"
    causes = confirmed["caption"].nunique()
    sentence += f", with {counted(causes, 'cause')}." if causes < len(confirmed) else "."
    if too_few:
        names = [f"{words_for(name)} ({count})" for name, count in too_few.items()]
        sentence += f" Too few photos to slice: {listing(names)}."
    return sentence


def copies_sentence(count: int) -> str:
    return f"Near-duplicates of a photo in an earlier split, which do not count as unseen: {count:,}."


def slice_heading(row: Mapping[Any, Any], quote: Quote = str) -> str:
    name = quote(words_for(row["label"]))
    return f"Misses {name}" if row["side"] == "misses" else f"Wrongly sees {name}"


def is_measured_where_found(row: Mapping[Any, Any]) -> bool:
    return not row["held_out"] and not row["saved"]


def slice_sentence(row: Mapping[Any, Any], quote: Quote = str) -> str:
    if not row["measured"]:
        return "None of this slice's photos is among those that were sliced."
    others = f"all photos {'with' if row['side'] == 'misses' else 'without'} {quote(words_for(row['label']))}"
    if pd.notna(row["usual_photos"]):
        others = f"the {row['usual_photos']:,.0f} " + (
            f"{quote(row['usual'])}" if pd.notna(row["usual"]) else "usual ones"
        )
    sentence = (
        f"The model is right on {percent(row['accuracy'])} of {counted(row['measured'], 'photo')} like these "
        f"({percent(row['accuracy_low'])} to {percent(row['accuracy_high'])}), and on "
        f"{percent(row['usual_accuracy'])} of {others}."
    )
    if is_measured_where_found(row):
        sentence += f" {TOO_FEW_HELD_OUT}"
    if pd.notna(row["mistaken_for"]):
        sentence += (
            f" In {percent(row['mistaken_share'])} of its mistakes it said {quote(words_for(row['mistaken_for']))}."
        )
    if pd.notna(row["common_in"]):
        sentence += (
            f" {percent(row['common_share'])} of the photos of {quote(words_for(row['common_in']))} are like this."
        )
    if row["confirmed"] and pd.notna(row["retrieved"]):
        found = f"{counted(row['retrieved'], 'other photo')}, with {percent(row['retrieved_accuracy'])} right"
        sentence += f" The caption alone finds {found}."
    return sentence


def slice_column_table(groups: pd.DataFrame) -> pd.DataFrame:
    """Accuracy by class and column."""
    rows = [
        (
            slice_heading(row),
            row["value"],
            f"{row['photos']:,}",
            f"{percent(row['accuracy'])} ({percent(row['accuracy_low'])} to {percent(row['accuracy_high'])})",
            percent(row["class_accuracy"]),
        )
        for row in groups.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Errors", "Group", "Photos", "Right (95%)", "Its class"])


def strategy_phrase(name: str) -> str:
    parts = [
        STRATEGY_WORDS[word] + (f" at strength {strength}" if strength else "") for word, strength in parts_of(name)
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def move_phrase(main: str, spurious: str, facts: MoveFacts, quote: Quote = str) -> str:
    if spurious == BACKGROUND:
        return "the background swapped"
    name = words_for(main if facts.move.changes_main else spurious)
    return f"{quote(name)} {'pasted in' if facts.move.adds else 'hidden'}"


def plan_sentence(main: str, spurious: str, plan: PlanFacts, quote: Quote = str) -> str:
    if not plan.moves:
        return "The two are already independent in the training photos, so SPIRE has nothing to add."
    wanted: dict[str, float] = defaultdict(float)
    for edits in plan.moves:
        wanted[move_phrase(main, spurious, edits, quote)] += edits.wanted
    steps = " and ".join(f"{counted(count, 'photo')} with {words}" for words, count in wanted.items())
    capped = " The plan is capped: there are too few photos to edit, so some correlation remains."
    return f"At full strength, SPIRE's Setting {plan.setting} adds {steps}.{capped if plan.capped else ''}"


def strategy_sentence(pattern: RepairedPattern, quote: Quote = str) -> str:
    sentence = f"Strategy: {strategy_phrase(pattern.strategy)} ({pattern.strategy}). {pattern.why}"
    for name in {each.strategy for each in pattern.candidates}:
        named = rf"(would buy|fuller one,) {re.escape(name)}(?=[,.](?!\d))"
        sentence = re.sub(named, rf"\1 {strategy_phrase(name)} ({name})", sentence)
    if "spire" in (word for word, _ in parts_of(pattern.strategy)):
        sentence += f" {plan_sentence(pattern.main, pattern.spurious, pattern.plan, quote)}"
    if pattern.slice and pattern.is_estimate:
        sentence += " Which photos show it is an estimate, here and in the figures."
    if "elsewhere" in pattern.model_fields_set and pattern.elsewhere is None:
        sentence += " The second test set has no such pair."
    if pattern.unknown_photos:
        sentence += f" Left out as unknown: {counted(pattern.unknown_photos, 'photo')}."
    return sentence


def counterfactual_table(pattern: RepairedPattern, quote: Quote = str) -> pd.DataFrame:
    rows = [
        (
            split_names(pattern.main, pattern.spurious, quote)[move.source],
            move_phrase(pattern.main, pattern.spurious, move, quote),
            str(move.photos),
            *(f"{percent(move.original[model])} → {percent(move.edited[model])}" for model in MODELS),
        )
        for move in pattern.counterfactuals
    ]
    return pd.DataFrame(rows, columns=["Photos with", "Edit", "Photos", "Before", "Control", "After"])


def split_names(main: str, spurious: str, quote: Quote = str) -> dict[str, str]:
    main, spurious = quote(words_for(main)), quote(words_for(spurious))
    return {"both": "Both", "just_main": f"Only {main}", "just_spurious": f"Only {spurious}", "neither": "Neither"}


def ranged(value: float | None, low: float | None, high: float | None) -> str:
    """A difference in points, with its interval."""
    if value is None or pd.isna(value):
        return NOT_MEASURED
    return f"{points(value, '+')} ({points(low, '+')} to {points(high, '+')})"


def repair_table(scores: PatternScores) -> pd.DataFrame:
    """In points out of 100."""
    rows = []
    for key, name in MEASURE_NAMES.items():
        if all(getattr(getattr(scores, model), key) is None for model in MODELS):
            continue
        changes = scores.after_minus_before.get(key), scores.after_minus_control.get(key)
        versus = [ranged(change.value, *change.interval) if change else "" for change in changes]
        rows.append((name, *(points(getattr(getattr(scores, model), key)) for model in MODELS), *versus))
    columns = ["Measure", "Before", "Control", "After", "After less before (95%)", "After less control (95%)"]
    return pd.DataFrame(rows, columns=columns)


def comparison_tables(summary: ComparisonSummary) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of patterns, and of slices."""

    def flips(rate: float | None, control_rate: float | None) -> str:
        return "" if rate is None else f"{percent(rate)} ({percent(control_rate)})"

    patterns = [
        {
            "Class": words_for(row.main),
            "Cause": words_for(row.spurious),
            "Test": probe_name(row.probe),
            "Gate": row.result or "",
            "Photos": str(row.images or ""),
            "Shift": "" if row.shift is None else f"{percent(row.shift)} → {percent(row.other_shift)}",
            "Audited: flips (control)": flips(row.flip_rate, row.control_rate),
            "Other: flips (control)": flips(row.other_flip_rate, row.other_control_rate),
            "Change in flips (95%)": (
                row.status if row.change is None else ranged(row.change, row.change_low, row.change_high)
            ),
        }
        for row in summary.patterns
    ]
    slices = [
        {
            "Slice": slice_heading(dict(row)),
            "Caption": row.caption,
            "Gate": row.result or "",
            "Photos": str(row.images),
            "Audited: right": percent(row.accuracy),
            "Other: right": percent(row.other_accuracy),
            "Change (95%)": ranged(row.change, row.change_low, row.change_high),
        }
        for row in summary.slices
    ]
    return pd.DataFrame(patterns), pd.DataFrame(slices)


def comparison_sentence(summary: ComparisonSummary) -> str:
    name, (old, new) = headline_measure(summary.accuracy, summary.other_accuracy)
    sentence = f"On the photos as they come, {name[0].lower()}{name[1:]} goes from {points(old)} to {points(new)}."
    if summary.check:
        return f"{sentence} A pattern is tried on all photos only where too few are unseen."
    photos = "unseen photos only" if summary.unseen_only else "all photos"
    fill = "in-painted" if summary.fill == "inpaint" else "greyed out"
    return f"{sentence} Patterns are tried on {photos}, with objects {fill}."


def probe_name(probe: str) -> str:
    words = words_of(probe)
    return (words.mark or words.view).capitalize()


def megabytes(count: float) -> str:
    return f"{count / MB:,.{1 if 0 < count < 10 * MB else 0}f} MB"


def room_table(parts: pd.DataFrame, dry_run: bool) -> pd.DataFrame:
    freed = {"Can be freed" if dry_run else "Freed": parts["freed"].map(megabytes)}
    return pd.DataFrame({"Part": parts["part"], "Size": parts["bytes"].map(megabytes)} | freed)


def room_sentence(parts: pd.DataFrame, dry_run: bool) -> str:
    share = f"{megabytes(parts['freed'].sum())} of {megabytes(parts['bytes'].sum())}"
    return f"{'Cleaning would free' if dry_run else 'Freed'} {share}. The next job runs the model on the photos again."
