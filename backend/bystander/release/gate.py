"""Whether a scan lets a model be released."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bystander.loading.results import ClassAccuracy
from bystander.patterns.evidence import too_few
from bystander.patterns.probes.alarm import AlarmProbe
from bystander.patterns.results import TESTED
from bystander.release.results import FAIL, NOT_TESTED, PASS, PatternCheck
from bystander.statistics import MIN_IMAGES, Estimate
from bystander.verdicts import PairDetails


@dataclass(frozen=True)
class Rates:
    """How often Main is seen where it is, and where it is not."""

    recall: float | None
    false_alarm_rate: float | None

    @classmethod
    def of(cls, figures: ClassAccuracy | PairDetails | None) -> "Rates":
        return cls(figures.recall, figures.false_alarm_rate) if figures else cls(None, None)


@dataclass(frozen=True)
class Labelled:
    main: str
    spurious: str
    probes: Collection[str]
    # When the verdict was given, and now.
    then: Rates
    now: Rates


def judge(
    patterns: pd.DataFrame,
    labelled: Collection[Labelled],
    judged: Collection[tuple[str, ...]],
    limit: float,
    recall_drop: float,
) -> list[PatternCheck]:
    """One result for each pair labelled spurious, and a failure for each strong pattern that nobody has judged."""
    # Where no control fitted, the flip rate bounds the excess.
    bounds = {"excess": "flip_rate", "excess_high": "flip_high"}
    patterns = patterns.assign(
        **{key: patterns[key].fillna(patterns[bound]) * patterns["reach"] for key, bound in bounds.items()}
    )
    results = [_labelled(patterns, each, limit, recall_drop) for each in labelled]
    strong = patterns[patterns["significant"] & (patterns["excess"] > limit)].drop_duplicates(["main", "spurious"])
    for row in strong.to_dict("records"):
        if (row["main"], row["spurious"]) not in judged:
            reason = f"A new pattern with no verdict: it flips {row['excess']:.0%} more answers than its control."
            results.append(_result(row, None, FAIL, reason))
    return results


def _labelled(patterns: pd.DataFrame, pair: Labelled, limit: float, recall_drop: float) -> PatternCheck:
    own = patterns[(patterns["main"] == pair.main) & (patterns["spurious"] == pair.spurious)]
    rows = own[own["probe"].isin(pair.probes)]
    tested = rows[rows["status"] == TESTED].sort_values("excess_high", ascending=False)
    worst: dict[Any, Any] = tested.iloc[0].to_dict() if len(tested) else {"main": pair.main, "spurious": pair.spurious}
    # A repair that works leaves too few false alarms to hide anything in, which is no want of evidence.
    untested = rows[(rows["status"] != TESTED) & ((rows["probe"] != AlarmProbe.name) | tested.empty)]
    then, now = pair.then.recall, pair.now.recall
    if collapse := _collapse(pair.then, pair.now, recall_drop):
        result, reason = FAIL, collapse
    elif len(tested) and worst["excess_high"] >= limit:
        result = FAIL
        reach = f"{worst['excess']:.0%}, and may be {worst['excess_high']:.0%}"
        reason = f"Its excess over the control is {reach}. The limit is {limit:.0%}."
    elif rows.empty or len(untested):
        result, reason = (
            NOT_TESTED,
            f"It was {untested['status'].iloc[0]}." if len(rows) else "The data has no masks for this pair.",
        )
    elif then is None or now is None:
        result, reason = (
            NOT_TESTED,
            "There is no recall to compare with. Scan the model that was judged, and label it again.",
        )
    else:
        result, reason = (
            PASS,
            f"Its excess over the control is at most {worst['excess_high']:.0%}, and recall is {now:.0%}.",
        )
    return _result(worst, "spurious", result, reason).model_copy(update={"recall": now, "recall_when_judged": then})


def _collapse(then: Rates, now: Rates, allowed: float) -> str | None:
    """A model that always gives one answer flips nothing, and must not pass for that."""
    if then.recall is None or now.recall is None:
        return None
    if now.recall < then.recall - allowed or now.recall == 0:
        return f"Recall fell from {then.recall:.0%} to {now.recall:.0%}. A model that sees nothing flips nothing."
    if now.false_alarm_rate == 1:
        return "It says yes to every photo without the class. A model that always says yes flips nothing."
    if then.false_alarm_rate is None or now.false_alarm_rate is None:
        return None
    # A repair may trade false alarms for recall, so the two count alike.
    fell = (now.false_alarm_rate - then.false_alarm_rate - (now.recall - then.recall)) / 2
    if fell > allowed:
        return f"False alarms rose from {then.false_alarm_rate:.0%} to {now.false_alarm_rate:.0%}."
    return None


def judge_slice(
    label: str,
    caption: str,
    measured: int,
    limit: float,
    drop: Estimate | None = None,
    accuracy: float = 0,
    fell: float = 0,
) -> PatternCheck:
    """A slice has no edit. Its excess is how much worse the model does on it than on the rest of its class.

    `fell` is how far its class's accuracy has dropped since it was judged, where that is too far.
    """
    row = {"main": label, "spurious": caption, "probe": "slice", "images": measured}
    if fell:
        return _result(row, "spurious", FAIL, f"Accuracy on its whole class fell by {fell:.0%}.")
    if drop is None or measured < MIN_IMAGES:
        return _result(row, "spurious", NOT_TESTED, f"The slice was {too_few(measured)}.")
    reason = f"Accuracy on the slice is {accuracy:.0%}, which may be {drop.high:.0%} below the rest of its class."
    result = PASS if drop.high < limit and accuracy > 0 else FAIL
    return _result(row | {"excess": drop.value, "excess_high": drop.high}, "spurious", result, reason)


def _result(row: Mapping[Any, Any], verdict: str | None, result: str, reason: str) -> PatternCheck:
    figures = {key: row.get(key) for key in ("main", "spurious", "probe", "images", "excess", "excess_high")}
    return PatternCheck.model_validate(figures | {"verdict": verdict, "result": result, "reason": reason})


def overall(results: Collection[PatternCheck]) -> str:
    return next((each for each in (FAIL, NOT_TESTED) if any(own.result == each for own in results)), PASS)
