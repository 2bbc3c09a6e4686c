"""Repairing all that is labelled spurious."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.loading.model import LoadedModel
from bystander.models.checkpoint import Checkpoint, read_checkpoint
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.repair.head_parts import ChosenRepair, HeadPart, repairable_head
from bystander.repair.layers import on_pixels, retrain_all_layers
from bystander.repair.recipes import AUTO, EQUAL, INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of

Decided = Sequence[tuple[HeadPart, ChosenRepair]]


def strategies_of(parts: Sequence[HeadPart], strategy: str | Mapping[str, str]) -> list[str]:
    """One for each part, from one for all or one for each Main."""
    if isinstance(strategy, str):
        return [strategy] * len(parts)
    mains, by_main = NameIndex(target.main for part in parts for target in part.targets), {}
    for typed, name in strategy.items():
        if (main := mains.match(typed)) is None:
            raise BystanderError(
                f"`strategy` names {typed!r}, which has no spurious pattern. {mains.suggestion(typed)}"
            )
        by_main[main] = name
    named = [{by_main[target.main] for target in part.targets if target.main in by_main} for part in parts]
    if any(len(names) > 1 for names in named):
        raise BystanderError("The classes of a softmax are repaired together. Give them one strategy.")
    return [next(iter(names), AUTO) for names in named]


def with_new_heads(model: LoadedModel, decided: Decided) -> dict[str, Classifier]:
    head, classifiers = repairable_head(model), {"before": model.classifier}
    for role in ("control", "after"):
        weight, bias = head.weight.copy(), np.array(head.bias)
        for part, chosen in decided:
            recipe = chosen.recipe.control if role == "control" else chosen.recipe
            for output, name in enumerate(() if recipe.leaves else part.classes):
                rows, fit = model.outputs.columns[name], part.chooser.fit(recipe)
                weight[rows], bias[rows] = fit.weight[output], fit.bias[output]
        classifiers[role] = with_head(model.classifier, weight, bias)
    return classifiers


def with_all_layers(model: LoadedModel, decided: Decided) -> dict[str, Classifier]:
    return {
        "before": model.classifier,
        "control": retrain_all_layers(model, [(part, chosen.recipe.control) for part, chosen in decided]),
        "after": retrain_all_layers(model, [(part, on_pixels(chosen.recipe)) for part, chosen in decided]),
    }


def as_stored(model: LoadedModel, repaired: Classifier) -> tuple[Checkpoint, Classifier]:
    """The user's own checkpoint with the repair written in, and the model as that file's precision holds it."""
    weights = model.classifier.weights
    checkpoint = read_checkpoint(weights) if weights else Checkpoint.of(model.classifier.module, {})
    if weights in model.file_digests and weights and file_digest(weights) != model.file_digests[weights]:
        raise BystanderError(f"{weights} changed while the repair ran. Run it again.")
    checkpoint.take_changes(model.classifier.module, repaired.module)
    assert repaired.head
    layer = repaired.module.get_submodule(repaired.head.name).state_dict()
    return checkpoint, with_head(repaired, layer["weight"].numpy(), layer["bias"].numpy())


def photo_weights(model: LoadedModel, decided: Decided) -> pd.DataFrame:
    """For those who train with their own code: a column of weights for each part of the head."""
    table = pd.DataFrame({"image": [photo.name for photo in model.data.photos]})
    for part, chosen in decided:
        recipe = Recipe(weighting=EQUAL if chosen.recipe.weighting == EQUAL else INDEPENDENT)
        examples = examples_of(part.problem, recipe, part.train)
        name = f"weight for {part.classes[0]}" if model.task == "multilabel" else "weight"
        table[name] = pd.Series(examples.weights / examples.weights.mean(), examples.sources)
    return table.dropna(thresh=2)
