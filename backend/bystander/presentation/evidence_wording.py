"""The words under a pair's pictures and beside its bars, for the pages and the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bystander.data.synsets import words_for
from bystander.patterns.probes import PROBES, words_of
from bystander.patterns.reliance import MIN_EXCESS
from bystander.presentation.wording import CLEAR_EXCESS, Quote, counted, percent, probability

# After a probability of this size, the digits of a tiny one say nothing.
PLAIN_FROM = 0.1
Row = Mapping[Any, Any]


@dataclass(frozen=True)
class Bars:
    title: str
    # Of the edit, and then of its control: the label and the share.
    shares: list[tuple[str, float]]
    note: str = ""


def view_name(view: str, row: Row, quote: Quote = str) -> str:
    """`view` is original, edited, test or control."""
    if view == "original":
        return "as it is"
    elsewhere = ", in another photo" if view == "control" and row.get("control_is_elsewhere") else ""
    return words_of(row["probe"]).label(quote(words_for(row["spurious"])), view == "control") + elsewhere


def view_answer(view: str, case: Row, quote: Quote = str) -> tuple[str, bool]:
    """Such as `skateboard: 100% → 0%`, and whether the model's yes or no changed."""
    base = "control_base" if view == "control" else "original"
    views = (view,) if view == "original" else (base, view)
    shares = [case[f"{each}_probability"] for each in views]
    figures = " → ".join(map(percent if shares[0] >= PLAIN_FROM else probability, shares))
    return f"{quote(words_for(case['main']))}: {figures}", bool(case[f"{view}_detected"] != case[f"{base}_detected"])


def shows_in_flips(row: Row) -> bool:
    return pd.isna(row["shift"]) or not row["significant"] or row["excess"] >= CLEAR_EXCESS


def unseen_bars(row: Row, cases: pd.DataFrame, quote: Quote = str) -> Bars | None:
    cases = cases[cases["unseen"]]
    compared = cases[cases["control_detected"].notna()]
    bases = compared["original_detected"], compared["control_base_detected"]
    flips = [compared[f"{view}_detected"] != base for view, base in zip(("test", "control"), bases, strict=True)]
    if (probe := PROBES.get(row["probe"])) and probe.one_way:
        lost = probe.counts_losses(row["lost_rate"], row["gained_rate"])
        flips = [own & (base == lost) for own, base in zip(flips, bases, strict=True)]
    figures = {"images": len(cases), "compared": len(compared), "flip_rate": cases["flipped"].mean()}
    figures |= {"equal_area_flip_rate": flips[0].mean(), "control_rate": flips[1].mean()}
    return bars_of({**row, **figures}, cases, quote, "unseen photo")


def bars_of(row: Row, cases: pd.DataFrame, quote: Quote = str, noun: str = "photo") -> Bars | None:
    """How often the answer changes; or, where it seldom does, which of the two edits moves the score more."""
    if pd.isna(row["flip_rate"]):
        return None
    main, edit, control = (
        quote(words_for(row["main"])),
        view_name("edited", row, quote),
        view_name("control", row, quote),
    )
    if not shows_in_flips(row):
        beyond = (cases["test_change"] - cases["control_change"]).dropna()
        way = 1 if beyond.mean() >= 0 else -1
        return Bars(
            f"Which {'raises' if way > 0 else 'lowers'} the score for {main} more, in {counted(len(beyond), noun)}",
            [(edit, float((way * beyond > 0).mean())), (control, float((way * beyond < 0).mean()))],
            f"The answer itself changes in {percent(row['flip_rate'])} of them.",
        )
    title = f"How often the answer for {main} changes, in {counted(row['images'], noun)}"
    if pd.isna(row["control_rate"]):
        return Bars(title, [(edit, row["flip_rate"])], "No control was run.")
    if (probe := PROBES.get(row["probe"])) and probe.one_way:
        way_words = "misses" if probe.counts_losses(row["lost_rate"], row["gained_rate"]) else "sees"
        title = f"How often the model newly {way_words} {main}, in {counted(row['compared'], noun)}"
        return Bars(title, [(edit, row["equal_area_flip_rate"]), (control, row["control_rate"])])
    note = ""
    if abs(row["equal_area_flip_rate"] - row["flip_rate"]) >= MIN_EXCESS:
        note = f"Hiding only as much as the control does changes {percent(row['equal_area_flip_rate'])}."
    return Bars(title, [(edit, row["flip_rate"]), (control, row["control_rate"])], note)
