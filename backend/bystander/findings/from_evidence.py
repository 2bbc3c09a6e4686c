"""A list from stored patterns and slices alone: for an audit of format 1 or 2, and while a scan is still at work.

It needs no model. So it merges only what has one name, and an edit's flips stand for its cost.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bystander.causes.cause import OBJECT_KIND, SLICE_KIND
from bystander.config import Task
from bystander.findings.results import Finding, finding_id
from bystander.models.results import Cost
from bystander.patterns.probes import PROBES
from bystander.records import Row
from bystander.slices.cohorts import MISSES
from bystander.slices.results import FoundSlice
from bystander.statistics import Estimate
from bystander.verdicts import SavedCause


def findings_from(
    patterns: pd.DataFrame | None, slices: Sequence[FoundSlice], task: Task, limit: float
) -> list[Finding]:
    rows = [] if patterns is None else patterns[patterns["significant"]].to_dict("records")
    merged: dict[str, Finding] = {}
    for found in (*map(_of_pattern, rows), *(_of_slice(each) for each in slices if each.confirmed)):
        main = found.classes[0] if task == "multilabel" else None
        if first := merged.get(key := finding_id(found.name, main)):
            cause = first.cause.model_copy(update={"classes": list(dict.fromkeys([*first.classes, *found.classes]))})
            merged[key] = first.model_copy(
                update={"cause": cause, "own": list(dict.fromkeys([*first.own, *found.own]))}
            )
        else:
            is_major = bool(found.cost and found.cost.gap.value > limit and found.cost.gap.low > 0)
            merged[key] = found.model_copy(
                update={"id": key, "major": is_major, "cause_keys": [f"{found.name} {main}"]}
            )
    return sorted(merged.values(), key=lambda each: (not each.major, -each.cost.gap.low if each.cost else 0))


def _of_pattern(row: Row) -> Finding:
    probe, raises = PROBES.get(row["probe"]), row["direction"] != "negative"
    splits = ("both", "just_main") if probe is None or probe.edits_main else ("neither", "just_spurious")
    accuracies = (
        row[f"{prefix}{split}_accuracy"] for split in splits[:: 1 if raises else -1] for prefix in ("unseen_", "")
    )
    usual = float(next(filter(pd.notna, accuracies), 1))
    gap = np.clip(np.array([row["excess"], row["excess_low"], row["excess_high"]]) * row["reach"], usual - 1, usual)
    kind = probe.cause_kinds[0] if probe else OBJECT_KIND
    cost = _cost(usual, Estimate(*gap.tolist()), False)
    cause = SavedCause(kind=kind, classes=[row["main"]], usual=(raises, not raises), cost=cost)
    pair = row["main"], row["spurious"]
    return Finding(id="", name=row["spurious"], cause=cause, major=False, own=[pair], edit=(*pair, row["probe"]))


def _of_slice(found: FoundSlice) -> Finding:
    usual, right = found.usual_accuracy or 0, found.accuracy or 0
    gap = Estimate(usual - right, usual - (found.accuracy_high or 0), usual - (found.accuracy_low or 0))
    counts = {"usual_photos": found.usual_photos or 0, "unusual_photos": found.measured}
    cost = _cost(usual, gap, True).model_copy(update=counts | {"unusual_right": round(right * found.measured)})
    sides = (found.lacks, None) if found.side == MISSES else (None, found.lacks)
    cause = SavedCause(kind=SLICE_KIND, classes=[found.label], usual=sides, cost=cost)
    return Finding(id="", name=found.cause or found.caption, cause=cause, major=False, own=[(found.id,)])


def _cost(usual: float, gap: Estimate, from_real_photos: bool) -> Cost:
    unusual = Estimate(usual - gap.value, usual - gap.high, usual - gap.low)
    return Cost(usual=Estimate(usual, usual, usual), unusual=unusual, gap=gap, from_real_photos=from_real_photos)
