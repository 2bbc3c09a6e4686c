"""From the labelled patterns to repaired weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.card import DIGEST_LENGTH, Card
from bystander.models.checkpoint import Checkpoint, read_checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.repair.choosing import Choice, Chooser
from bystander.repair.head_parts import HeadPart, repairable_head
from bystander.repair.layers import DEEP_PAIRING, on_pixels, retrain_deeper
from bystander.repair.options import MitigateOptions
from bystander.repair.recipes import AUTO, EQUAL, INDEPENDENT, Recipe
from bystander.repair.results import CandidateFacts, ChoiceFacts
from bystander.repair.retraining import examples_of


@dataclass(frozen=True)
class ChosenRepair:
    part: HeadPart
    choice: Choice
    # What the head is fitted by. It is the choice's recipe, but where more layers follow.
    head_recipe: Recipe

    def facts(self, budget: float) -> ChoiceFacts:
        candidates = [
            CandidateFacts(
                strategy=each.recipe.name, gain=_measured(each.gains[0]), cost=_measured(each.cost), shift=each.shift
            )
            for each in self.choice.candidates
        ]
        return ChoiceFacts(
            strategy=self.choice.recipe.name,
            why=self.choice.reason,
            candidates=candidates,
            budget=budget,
            unknown_photos=int((~self.part.usable).sum()),
            held_near_own=self.part.fitter.prior.own is not None,
        )


def recipes_by_main(targets: Sequence[Target], strategy: str | Mapping[str, str]) -> dict[str, Recipe]:
    """From one strategy for all or one for each Main. Those that are left to `auto` have none."""
    mains, recipes = NameIndex(target.main for target in targets), {}
    typed_names = {target.main: strategy for target in targets} if isinstance(strategy, str) else strategy
    for typed, name in typed_names.items():
        if (main := mains.match(typed)) is None:
            raise BystanderError(
                f"`strategy` names {typed!r}, which has no spurious pattern. {mains.suggestion(typed)}"
            )
        if name != AUTO:
            recipes[main] = Recipe.parse(name)
    return recipes


def choose_repair(part: HeadPart, options: MitigateOptions, budget: float, recall_drop: float) -> ChosenRepair:
    chooser = Chooser(part.fitter, budget, recall_drop, part.model.progress)
    choice = chooser.named(part.recipe, part.with_rivals) if part.recipe else chooser.auto()
    if not (options.all_layers or options.last_block) or (part.recipe and part.recipe.leaves):
        return ChosenRepair(part, choice, choice.recipe)
    recipe = choice.recipe
    if part.recipe is None:
        # The head's budget says little of what more layers can afford, and the result is held to it afterwards.
        recipe = Recipe(weighting=INDEPENDENT) if recipe.leaves else recipe
        recipe = replace(recipe, pairing=max(recipe.pairing or 0, DEEP_PAIRING)) if any(part.pairs) else recipe
    reason = "You chose it." if part.recipe else "It is the default for more layers than the last."
    return ChosenRepair(part, Choice(on_pixels(recipe), choice.candidates, reason), choice.recipe)


def repaired_classifiers(
    model: LoadedModel, repairs: Sequence[ChosenRepair], options: MitigateOptions
) -> dict[str, Classifier]:
    """The user's, the control and the repair."""
    control = _with_rows(model, [(each.part, each.choice.recipe.control) for each in repairs])
    after = _with_rows(model, [(each.part, each.head_recipe) for each in repairs])
    leaves = [each.choice.recipe.leaves for each in repairs]
    if (options.all_layers or options.last_block) and not all(leaves):
        if any(leaves):
            raise BystanderError(
                "More layers than the last serve every class, so none can be left as it is. Drop `leave`."
            )
        control = retrain_deeper(
            model, control, [(each.part, each.choice.recipe.control) for each in repairs], options.last_block
        )
        after = retrain_deeper(model, after, [(each.part, each.choice.recipe) for each in repairs], options.last_block)
    return {"before": model.classifier, "control": control, "after": after}


def _with_rows(model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]]) -> Classifier:
    head = repairable_head(model)
    weight, bias = head.weight.copy(), np.array(head.bias)
    for part, recipe in recipes:
        fit = part.fitter.fit(recipe)
        weight[part.rows], bias[part.rows] = fit.weight, fit.bias
    return with_head(model.classifier, weight, bias)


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
    layer = repaired.module.get_submodule(repaired.head.name).state_dict()
    return checkpoint, with_head(repaired, layer["weight"].numpy(), layer["bias"].numpy())


def card_of(model: LoadedModel, repaired: Classifier, repairs: Sequence[ChosenRepair]) -> Card:
    fitted = [each for each in repairs if not each.choice.recipe.leaves]
    used, splits = model.used_by_repair.copy(), set()
    for each in fitted:
        recipe = each.choice.recipe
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
        trained_on_edits=any(each.choice.recipe.pairing or each.choice.recipe.edits for each in fitted),
        used_photos=sorted({digest[:DIGEST_LENGTH] for digest in model.data.digests[used].tolist()}),
    )


def photo_weights(model: LoadedModel, repairs: Sequence[ChosenRepair]) -> pd.DataFrame:
    """For those who train with their own code: a column of weights for each part of the head."""
    table = pd.DataFrame({"image": [photo.name for photo in model.data.photos]})
    for each in repairs:
        recipe = Recipe(weighting=EQUAL if each.choice.recipe.weighting == EQUAL else INDEPENDENT)
        examples = examples_of(each.part.fitter.problem, recipe, each.part.photos.train)
        name = f"weight for {each.part.classes[0]}" if model.task == "multilabel" else "weight"
        table[name] = pd.Series(examples.weights / examples.weights.mean(), examples.sources)
    return table.dropna(thresh=2)


def _measured(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
