"""From the labelled patterns to repaired weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.card import DIGEST_LENGTH, Card
from bystander.models.checkpoint import Checkpoint, read_checkpoint
from bystander.models.classifier import Classifier, Head
from bystander.models.pretrained import Pretrained
from bystander.repair.choosing import TIE
from bystander.repair.head_parts import head_parts
from bystander.repair.ladder import Ladder, Trials
from bystander.repair.options import MitigateOptions
from bystander.repair.recipes import EQUAL, INDEPENDENT, Recipe, parse_strategy
from bystander.repair.results import CandidateFacts, ChoiceFacts
from bystander.repair.retraining import examples_of
from bystander.repair.rungs import ALL_LAYERS, LAST_BLOCK
from bystander.repair.rungs.rung import Attempt


def climbed(
    model: LoadedModel,
    targets: list[Target],
    options: MitigateOptions,
    pretrained: Pretrained | str,
    budget: float | None,
) -> Ladder:
    strategies = _strategies_by_main(targets, options.strategy)
    named = {rungs for rungs, _ in strategies.values() if rungs is not None}
    if len(named) > 1:
        raise BystanderError("The layers before the last serve every class. Give all classes the same rungs.")
    rungs, recipes = next(iter(named), None), {main: recipe for main, (_, recipe) in strategies.items() if recipe}
    if options.last_block or options.all_layers:
        rungs = tuple(dict.fromkeys([*(rungs or ()), LAST_BLOCK if options.last_block else ALL_LAYERS]))
    leaves = [target.main in recipes and recipes[target.main].leaves for target in targets]
    if rungs and any(leaves) and not all(leaves):
        raise BystanderError("More layers than the last serve every class, so none can be left as it is. Drop `leave`.")
    was_fine_tuned = True if isinstance(pretrained, Pretrained) and pretrained.was_fine_tuned else None
    ladder = Ladder(head_parts(model, targets, recipes, options.fill, was_fine_tuned), pretrained, budget)
    ladder.climb(() if all(leaves) else rungs)
    return ladder


def _strategies_by_main(
    targets: Sequence[Target], strategy: str | Mapping[str, str]
) -> dict[str, tuple[tuple[str, ...] | None, Recipe | None]]:
    """From one strategy for all, or one for each Main."""
    mains, strategies = NameIndex(target.main for target in targets), {}
    typed_names = {target.main: strategy for target in targets} if isinstance(strategy, str) else strategy
    for typed, name in typed_names.items():
        if (main := mains.match(typed)) is None:
            raise BystanderError(
                f"`strategy` names {typed!r}, which has no spurious pattern. {mains.suggestion(typed)}"
            )
        strategies[main] = parse_strategy(name)
    return strategies


def choice_facts(trials: Trials, sentences: Sequence[str]) -> ChoiceFacts:
    standard, best = trials.standard, trials.best
    candidates = {each.candidate.strategy.name: each.candidate for each in trials.attempts}
    why = "You chose it." if trials.is_named else "It did best on the balanced mix, where the cause is no clue."
    if best.candidate is standard.own:
        why = "No repair was expected to beat your model on the balanced mix."
    refused = [
        each
        for each in candidates.values()
        if standard.is_better(each) and not standard.admits(each)
        if best.candidate is standard.own or each.balanced.value > best.candidate.balanced.value + TIE
    ]
    if refused and not trials.is_named:
        fullest = max(refused, key=standard.gain)
        why = "No repair fits the budget." if best.candidate is standard.own else why
        why += (
            f" A budget of {np.ceil(100 * standard.cost(fullest)) / 100:g} would buy {fullest.strategy.name}, which "
            f"gains about {100 * standard.gain(fullest):.0f} points on the balanced mix."
        )
    return ChoiceFacts(
        strategy=best.candidate.strategy.name,
        why=" ".join([why, *sentences]),
        candidates=[
            CandidateFacts(strategy=name, gain=standard.gain(each), cost=standard.cost(each), shift=each.shift)
            for name, each in candidates.items()
        ],
        budget=standard.budget,
        none_fits=bool(refused) and best.candidate is standard.own,
        unknown_photos=int((~best.part.usable).sum()),
        held_near_own=best.part.fitter.prior.own is not None,
    )


def as_stored(model: LoadedModel, repaired: Classifier) -> tuple[Checkpoint, Classifier]:
    """The user's own checkpoint with the repair written in, and the model as that file's precision holds it."""
    weights = model.classifier.weights
    checkpoint = (
        read_checkpoint(weights, model.config.weights_key) if weights else Checkpoint.of(model.classifier.module, {})
    )
    if weights in model.file_digests and weights and file_digest(weights) != model.file_digests[weights]:
        raise BystanderError(f"{weights} changed while the repair ran. Run it again.")
    checkpoint.take_changes(model.classifier.module, repaired.module)
    assert repaired.head
    return checkpoint, replace(repaired, head=Head.of(repaired.module, repaired.head.name))


def card_of(model: LoadedModel, repaired: Classifier, repairs: Sequence[Attempt]) -> Card:
    fitted = [each for each in repairs if not each.candidate.strategy.recipe.leaves]
    used, splits = model.used_by_repair.copy(), set()
    for each in fitted:
        recipe = each.candidate.strategy.recipe
        used |= model.held_out.choosing | (each.part.photos.val & recipe.with_val)
        splits |= {split for split, is_used in (("train", recipe.with_train), ("val", recipe.with_val)) if is_used}
    preprocessing = repaired.preprocessing
    return Card(
        source=model.config.source,
        classes=list(repaired.classes),
        task=model.task,
        thresholds=dict(model.outputs.thresholds) if model.task == "multilabel" else {},
        input=preprocessing.geometry,
        mean=list(preprocessing.mean),
        std=list(preprocessing.std),
        fitted_on=sorted(splits),
        trained_on_edits=any(
            each.candidate.strategy.recipe.pairing or each.candidate.strategy.recipe.edits for each in fitted
        ),
        used_photos=sorted({digest[:DIGEST_LENGTH] for digest in model.data.digests[used].tolist()}),
    )


def photo_weights(model: LoadedModel, repairs: Sequence[Attempt]) -> pd.DataFrame:
    """For those who train with their own code: a column of weights for each part of the head."""
    table = pd.DataFrame({"image": [photo.name for photo in model.data.photos]})
    for each in repairs:
        recipe = Recipe(weighting=EQUAL if each.candidate.strategy.recipe.weighting == EQUAL else INDEPENDENT)
        examples = examples_of(each.part.fitter.problem, recipe, each.part.photos.train)
        name = f"weight for {each.part.classes[0]}" if model.task == "multilabel" else "weight"
        table[name] = pd.Series(examples.weights / examples.weights.mean(), examples.sources)
    return table.dropna(thresh=2)
