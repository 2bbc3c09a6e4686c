"""The scan: hide each object beside each class, and see whether the answer changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bystander.edits.edit import Edit, Picture, edit_to_text
from bystander.edits.layout import Layout
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.patterns.evidence import MIN_IMAGES, PAIR, needs_control, rank_pairs, too_few, weigh_pair
from bystander.patterns.splits import split_table
from bystander.patterns.trials import HIDE, LeftOut, hiding_comparison, hiding_edit
from bystander.pipelines.bench import Bench, Work, name_matrix, open_bench
from bystander.pipelines.provenance import measure_accuracy, write_provenance
from bystander.progress import chunks

PHOTOS_PER_STEP = 48
VIEWS = ("edited", "test", "control")
OUTCOME_TYPES = {
    **dict.fromkeys([*PAIR, "photo", "left_out"], "str"),
    **{"index": "int64", "group": "int64", "unseen": "bool"},
    **{f"{view}_edit": "str" for view in VIEWS},
    **{f"{view}_probability": "float32" for view in ("original", *VIEWS)},
    **{f"{view}_detected": "boolean" for view in ("original", *VIEWS)},
}
Pair = tuple[str, str]
Outcome = dict[str, Any]


def scan(work: Work) -> None:
    with open_bench(work) as bench:
        if not bench.dataset.objects:
            raise BystanderError("The data has no annotated objects, so there is nothing to hide.")
        classes, objects = bench.decisions.classes, bench.dataset.objects
        logits = bench.logits(bench.features.of(bench.originals(), "Running the model", work.progress))
        labels = bench.labels
        present = name_matrix(objects, [photo.sample.objects for photo in bench.photos])
        answers = bench.decisions.all_answers(logits)
        splits = split_table(labels, present, answers.detected)
        for prefix, chosen in (("unseen", bench.exposure.unseen), ("train", bench.exposure.fitting)):
            part = split_table(labels[chosen], present[chosen], answers.detected[chosen])
            splits |= {f"{prefix}_{key}": values for key, values in part.items() if key != "bias"}
        pairs = {
            (main, spurious): {key: values[row, column].item() for key, values in splits.items()}
            for row, main in enumerate(classes)
            for column, spurious in enumerate(objects)
            if main != spurious
        }
        obstacles = {pair: _obstacle(bench, pair, facts["both_images"]) for pair, facts in pairs.items()}
        outcomes = _run_trials(bench, logits, {pair for pair, obstacle in obstacles.items() if not obstacle})
        weighed = {
            (main, spurious): weigh_pair(rows, bench.trained_on is not None)
            for (main, spurious), rows in outcomes.groupby(["main", "spurious"])
        }
        patterns = rank_pairs(
            [
                dict(zip(PAIR, (*pair, HIDE), strict=True))
                | facts
                | weighed.get(pair, {"images": facts["both_images"], "status": obstacles[pair]})
                for pair, facts in pairs.items()
            ]
        )
        summary = {
            "accuracy": measure_accuracy(bench, answers),
        }
        with work.folder.scans.publishing() as result:
            result.write_table("patterns", patterns)
            result.write_table("outcomes", outcomes.drop(columns="index").sort_values(PAIR, kind="stable"))
            write_provenance(result, bench, summary)


def _obstacle(bench: Bench, pair: Pair, together: int) -> str | None:
    if not bench.decisions.can_change(*pair):
        return "not tested: with Spurious set aside, the model has no other class to choose"
    return too_few(together) if together < MIN_IMAGES else None


def _run_trials(bench: Bench, logits: np.ndarray, pairs: set[Pair]) -> pd.DataFrame:
    """One row for each photo of each pair, in a seeded order of photos."""
    progress = bench.work.progress
    order = sorted(range(len(bench.photos)), key=lambda index: seed_of("scan", bench.photos[index].digest))
    outcomes: list[Outcome] = []
    for indices in chunks(order, PHOTOS_PER_STEP, "Hiding objects", progress):
        outcomes += _hide(bench, logits, indices, pairs)
    grouped = _table(outcomes).groupby(["main", "spurious"])
    flipping = {pair for pair, rows in grouped if needs_control(rows)}
    by_photo: dict[int, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if (outcome["main"], outcome["spurious"]) in flipping and "left_out" not in outcome:
            by_photo[outcome["index"]].append(outcome)
    for photos in chunks(list(by_photo.values()), PHOTOS_PER_STEP, "Running controls", progress):
        _add_controls(bench, photos)
    return _table(outcomes)


def _hide(bench: Bench, logits: np.ndarray, indices: Sequence[int], pairs: set[Pair]) -> list[Outcome]:
    outcomes, edits = [], []
    for index in indices:
        photo = bench.photos[index]
        layout, objects = Layout(photo, bench.geometry), photo.sample.objects
        for main, spurious in sorted(pairs & {(main, each) for main in photo.sample.labels for each in objects}):
            outcome = {
                "main": main,
                "spurious": spurious,
                "probe": HIDE,
                "photo": photo.digest,
                "index": index,
            }
            outcome |= {"group": bench.groups[index], "unseen": bench.exposure.unseen[index]}
            _record(bench, outcome, "original", logits[index])
            edit = hiding_edit(layout, main, spurious)
            if isinstance(edit, LeftOut):
                outcome["left_out"] = edit.cause
            else:
                edits.append((outcome, "edited", edit))
            outcomes.append(outcome)
    _run_edits(bench, edits)
    return outcomes


def _add_controls(bench: Bench, photos: Iterable[list[Outcome]]) -> None:
    edits = []
    for outcomes in photos:
        photo = bench.photos[outcomes[0]["index"]]
        layout = Layout(photo, bench.geometry)
        for outcome in outcomes:
            # Main is no part of the seed, so Mains that protect the same pixels share one control.
            rng = np.random.default_rng(seed_of("control", photo.digest, outcome["spurious"]))
            if comparison := hiding_comparison(layout, outcome["main"], outcome["spurious"], rng):
                edits += [(outcome, "test", comparison.test), (outcome, "control", comparison.control)]
    _run_edits(bench, edits)


def _run_edits(bench: Bench, edits: list[tuple[Outcome, str, Edit]]) -> None:
    if not edits:
        return
    logits = bench.logits(bench.features.of([Picture(outcome["photo"], edit) for outcome, _, edit in edits]))
    for (outcome, view, edit), row in zip(edits, logits, strict=True):
        outcome[f"{view}_edit"] = edit_to_text(edit)
        _record(bench, outcome, view, row)


def _record(bench: Bench, outcome: Outcome, view: str, logits: np.ndarray) -> None:
    answers = bench.decisions.answers(logits[None], outcome["main"], without=outcome["spurious"])
    outcome[f"{view}_probability"] = answers.probability.item()
    outcome[f"{view}_detected"] = answers.detected.item()


def _table(outcomes: list[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(outcomes, columns=list(OUTCOME_TYPES)).astype(OUTCOME_TYPES)
