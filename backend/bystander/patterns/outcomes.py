"""Running trials on photos, and writing down what the model said."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bystander.edits.edit import Edit, Picture
from bystander.inference.lanes import in_lanes
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.patterns.results import Outcome
from bystander.patterns.trials import PlannedTrial, Trials, plan_photo


def unedited_outcomes(model: LoadedModel, logits: np.ndarray, trials: Trials, indices: list[int]) -> list[Outcome]:
    """`logits` are those of all the unedited photos."""
    data, unseen = model.data, model.exposure.unseen
    answers = model.outputs.answers_about(logits[indices], [trials.test.pair] * len(indices))
    return [
        Outcome(
            PlannedTrial(trials.on(data.photo_set, index)),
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
    places_by_photo: dict[int, list[int]] = {}
    for place, outcome in enumerate(outcomes):
        places_by_photo.setdefault(outcome.index, []).append(place)
    by_photo = [[outcomes[place] for place in places] for places in places_by_photo.values()]
    engine = model.features.engine
    size = max(engine.shard_size * len(by_photo) // max(len(outcomes), 1), 1)
    shards = in_lanes(partial(_advance_shard, model), by_photo, size, engine.lanes, stage, model.progress)
    advanced = [outcome for shard in shards for outcome in shard]
    places = [place for places in places_by_photo.values() for place in places]
    return [advanced[at] for at in np.argsort(places)]


def _advance_shard(model: LoadedModel, by_photo: Sequence[list[Outcome]]) -> list[Outcome]:
    photo_set, planned = model.data.photo_set, []
    for outcomes in by_photo:
        photo = photo_set.photos[outcomes[0].index]
        plans = plan_photo(photo, photo_set.geometry, photo_set.subject, [outcome.plan for outcome in outcomes])
        planned += [replace(outcome, plan=plan) for outcome, plan in zip(outcomes, plans, strict=True)]
    wanted = [(outcome, edit) for outcome in planned for edit in _edits_to_run(outcome)]
    if not wanted:
        return planned
    logits = model.logits(model.features.of([Picture(outcome.photo, edit) for outcome, edit in wanted]))
    pairs = [(outcome.plan.trial.main, outcome.plan.trial.spurious) for outcome, _ in wanted]
    answers = iter(model.outputs.answers_about(logits, pairs))
    return [_answered(outcome, [next(answers) for _ in _edits_to_run(outcome)]) for outcome in planned]


def _edits_to_run(outcome: Outcome) -> list[Edit]:
    edit, controlled = outcome.plan.edit, outcome.plan.controlled
    if controlled:
        return [controlled.test, controlled.control]
    return [edit] if isinstance(edit, Edit) and not outcome.edited else []


def _answered(outcome: Outcome, answers: list[Answers]) -> Outcome:
    if outcome.plan.controlled:
        return replace(outcome, test=answers[0], control=answers[1])
    return replace(outcome, edited=answers[0]) if answers else outcome
