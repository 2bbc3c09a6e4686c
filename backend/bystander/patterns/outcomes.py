"""Running trials on photos, and writing down what the model said."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from bystander.edits.edit import Edit, Picture
from bystander.loading.model import LoadedModel
from bystander.patterns.planning import plan_photos
from bystander.patterns.results import Outcome
from bystander.patterns.trials import PlannedTrial, Trials
from bystander.progress import Progress

# Trials go to the model this many shards at a time, so that nearly every batch is full.
SHARDS_AT_ONCE = 32


def unedited_outcomes(
    model: LoadedModel, logits: np.ndarray, trials: Trials, indices: list[int], with_controls: bool
) -> list[Outcome]:
    """`logits` has a row for each unedited photo."""
    data, unseen = model.data, model.exposure.unseen
    answers = model.outputs.answers_about(logits[indices], [trials.test.pair] * len(indices))
    return [
        Outcome(
            PlannedTrial(trials.on(data.photo_set, index), at_once=with_controls),
            index,
            data.photos[index].digest,
            int(data.groups[index]),
            bool(unseen[index]),
            answer,
        )
        for index, answer in zip(indices, answers, strict=True)
    ]


def advance(model: LoadedModel, outcomes: Sequence[Outcome], stage: str) -> list[Outcome]:
    """Run each one's edit, or if it has had that, its control.

    All that one photo is wanted for is done together, so that its layout and equal edits are shared.
    """
    by_photo: dict[int, list[int]] = {}
    for place, outcome in enumerate(outcomes):
        by_photo.setdefault(outcome.index, []).append(place)
    wanted = [(index, [outcomes[place].plan for place in places]) for index, places in by_photo.items()]
    done: list[Outcome] = []
    ready: list[tuple[Outcome, PlannedTrial]] = []

    def progress(_: str, part: int, whole: int) -> None:
        model.progress(stage, len(done) + len(ready) * part // max(whole, 1), len(outcomes))

    with closing(plan_photos(model.data, wanted)) as planned:
        for places, plans in zip(by_photo.values(), planned, strict=True):
            ready += zip((outcomes[place] for place in places), plans, strict=True)
            if len(ready) >= min(SHARDS_AT_ONCE * model.features.engine.shard_size, len(outcomes) - len(done)):
                progress(stage, 0, 1)
                done += _run(model, ready, progress)
                ready.clear()
    return [done[at] for at in np.argsort([place for places in by_photo.values() for place in places]).tolist()]


def _run(model: LoadedModel, ready: Sequence[tuple[Outcome, PlannedTrial]], progress: Progress) -> list[Outcome]:
    views = [_pictures_to_run(*each) for each in ready]
    pairs = [(plan.trial.main, plan.trial.spurious) for (_, plan), own in zip(ready, views, strict=True) for _ in own]
    features = model.features.of([picture for own in views for picture in own.values()], "", progress)
    answers = iter(model.outputs.answers_about(model.logits(features), pairs) if pairs else ())
    return [_answered(*each, {view: next(answers) for view in own}) for each, own in zip(ready, views, strict=True)]


def _pictures_to_run(outcome: Outcome, plan: PlannedTrial) -> dict[str, Picture]:
    """By the field of the outcome that each one's answer goes to."""
    pictures = {}
    if isinstance(plan.edit, Edit) and not outcome.edited:
        pictures["edited"] = Picture(outcome.photo, plan.edit)
    if controlled := plan.controlled:
        pictures |= {
            "test": Picture(outcome.photo, controlled.test),
            "control": Picture(outcome.photo, controlled.control),
        }
        if controlled.other_photo:
            pictures["other_original"] = Picture(controlled.other_photo)
    return pictures


def _answered(outcome: Outcome, plan: PlannedTrial, answers: dict[str, Any]) -> Outcome:
    return replace(outcome, plan=plan, **answers)
