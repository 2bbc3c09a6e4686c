"""Running trials on photos, and writing down what the model said."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bystander.edits.edit import Edit, Picture
from bystander.inference.lanes import in_lanes
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.patterns.plan_cache import plan_photos
from bystander.patterns.results import Outcome
from bystander.patterns.trials import PlannedTrial, Trials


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
    plans = plan_photos(
        model.data, {outcomes[0].index: [outcome.plan for outcome in outcomes] for outcomes in by_photo}
    )
    planned = [
        replace(outcome, plan=plan)
        for outcomes in by_photo
        for outcome, plan in zip(outcomes, plans[outcomes[0].index], strict=True)
    ]
    pictures = [_pictures_to_run(outcome) for outcome in planned]
    pairs = [
        (outcome.plan.trial.main, outcome.plan.trial.spurious)
        for outcome, own in zip(planned, pictures, strict=True)
        for _ in own
    ]
    if not pairs:
        return planned
    logits = model.logits(model.features.of([picture for own in pictures for picture in own]))
    answers = iter(model.outputs.answers_about(logits, pairs))
    return [_answered(outcome, [next(answers) for _ in own]) for outcome, own in zip(planned, pictures, strict=True)]


def _pictures_to_run(outcome: Outcome) -> list[Picture]:
    edit, controlled = outcome.plan.edit, outcome.plan.controlled
    if controlled:
        pictures = [Picture(outcome.photo, controlled.test), Picture(outcome.photo, controlled.control)]
        return [*pictures, Picture(controlled.other_photo)] if controlled.other_photo else pictures
    return [Picture(outcome.photo, edit)] if isinstance(edit, Edit) and not outcome.edited else []


def _answered(outcome: Outcome, answers: list[Answers]) -> Outcome:
    if outcome.plan.controlled:
        test, control, *other = answers
        return replace(outcome, test=test, control=control, other_original=other[0] if other else None)
    return replace(outcome, edited=answers[0]) if answers else outcome
