"""Running trials on photos, and writing down what the model said."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bystander.edits.edit import Edit, Picture, edit_from_text, edit_to_text
from bystander.edits.layout import Layout
from bystander.inference.lanes import in_lanes
from bystander.loading.model import Bench
from bystander.patterns.evidence import PAIR
from bystander.patterns.trials import LeftOut, Trials

VIEWS = ("edited", "test", "control")
OUTCOME_TYPES = {
    **dict.fromkeys([*PAIR, "photo", "left_out"], "str"),
    **{"group": "int64", "unseen": "bool"},
    **{f"{view}_edit": "str" for view in VIEWS},
    **{f"{view}_probability": "float32" for view in ("original", *VIEWS)},
    **{f"{view}_detected": "boolean" for view in ("original", *VIEWS)},
}
Outcome = dict[str, Any]
# Gives the edits to run for one outcome, by view.
Planner = Callable[[Trials, Layout, Outcome], dict[str, Edit]]


def outcome_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(
        {key: pd.array([each.get(key) for each in outcomes], dtype=kind) for key, kind in OUTCOME_TYPES.items()}
    )


def blank_outcome(bench: Bench, logits: np.ndarray, trials: Trials, index: int) -> Outcome:
    outcome = trials.test._asdict() | {"index": index, "photo": bench.photos[index].digest}
    outcome |= {"group": bench.groups[index], "unseen": bench.exposure.unseen[index]}
    _record(bench, outcome, "original", logits[index])
    return outcome


def plan_edit(trials: Trials, layout: Layout, outcome: Outcome) -> dict[str, Edit]:
    edit = trials.edit(layout)
    if isinstance(edit, LeftOut):
        outcome["left_out"] = edit.cause
        return {}
    return {"edited": edit}


def plan_comparison(trials: Trials, layout: Layout, outcome: Outcome) -> dict[str, Edit]:
    comparison = trials.comparison(layout, edit_from_text(outcome["edited_edit"]))
    return vars(comparison) if comparison else {}


def fill_in(bench: Bench, wanted: Sequence[tuple[Trials, Outcome]], plan: Planner, stage: str) -> None:
    """All that one photo is wanted for is done together, so that its layout and equal edits are shared."""
    by_photo: dict[str, list[tuple[Trials, Outcome]]] = {}
    for each in wanted:
        by_photo.setdefault(each[1]["photo"], []).append(each)
    engine, photos = bench.features.engine, list(by_photo.values())
    size = max(engine.shard_size * len(photos) // max(len(wanted), 1), 1)
    for _ in in_lanes(partial(_run_shard, bench, plan), photos, size, engine.lanes, stage, bench.work.progress):
        pass


def _run_shard(bench: Bench, plan: Planner, photos: Sequence[list[tuple[Trials, Outcome]]]) -> None:
    edits = []
    for own in photos:
        layouts = {index: bench.cast.layout(index) for index in {outcome["index"] for _, outcome in own}}
        for trials, outcome in own:
            edits += [(outcome, *each) for each in plan(trials, layouts[outcome["index"]], outcome).items()]
    if not edits:
        return
    # One row at a time, so that a picture's logits do not depend on what shares its shard.
    features = bench.features.of([Picture(outcome["photo"], edit) for outcome, _, edit in edits])
    for (outcome, view, edit), row in zip(edits, features, strict=True):
        outcome[f"{view}_edit"] = edit_to_text(edit)
        _record(bench, outcome, view, bench.logits(row[None])[0])


def _record(bench: Bench, outcome: Outcome, view: str, logits: np.ndarray) -> None:
    answers = bench.decisions.answers(logits[None], outcome["main"], without=outcome["spurious"])
    outcome[f"{view}_probability"] = answers.probability.item()
    outcome[f"{view}_detected"] = answers.detected.item()
