"""Carrying a chosen repair through all of the model's layers."""

from collections.abc import Sequence

import numpy as np

from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.models.all_layers import tune_all_layers
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import TrainingSet, with_head
from bystander.models.linear import LinearFit
from bystander.repair.head_parts import HeadPart
from bystander.repair.plans import has_main, has_spurious
from bystander.repair.recipes import INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of, keep_operating_point


def on_pixels(recipe: Recipe) -> Recipe:
    """What works on features alone gives way to weights, which aim at the same independence."""
    weighting = recipe.weighting or (INDEPENDENT if recipe.adjustment or recipe.shifted else None)
    return Recipe(recipe.edits, weighting=weighting, with_train=recipe.with_train, with_val=recipe.with_val)


def retrain_all_layers(model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]]) -> Classifier:
    outputs, originals = model.outputs, model.data.originals()
    if any(len(outputs.columns[name]) > 1 for name in outputs.classes) or len(outputs.classes) < outputs.output_count:
        raise BystanderError(
            "Training all layers needs a class of the data for each output, or the others would drift."
        )
    weights: dict[tuple[int, Picture], float] = {}
    labels: dict[Picture, np.ndarray] = {}
    for unit, recipe in recipes:
        examples = examples_of(unit.problem, recipe, recipe.photos(unit.train, unit.val))
        for source, origin, weight in zip(examples.sources.tolist(), examples.origins, examples.weights, strict=True):
            picture = originals[source] if origin is None else unit.edits[origin[0]][origin[1]][source]
            own = labels.setdefault(picture, model.labels[source].copy())
            if origin:
                target, split = unit.distinct[origin[0]], origin[1].target
                _relabel(
                    own,
                    model,
                    {target.spurious: has_spurious(split), target.main: has_main(split)},
                    origin[1].changes_main,
                )
            weights[source, picture] = weights.get((source, picture), 0) + weight / (1 if origin else len(recipes))
    sources, pictures = zip(*weights, strict=True)
    in_output_order = np.argsort([outputs.columns[name][0] for name in outputs.classes])
    targets = np.array([labels[picture] for picture in pictures], dtype=float)[:, in_output_order]
    training_set = TrainingSet(
        lambda at: pictures[at].render(model.data.frames), targets, np.array(list(weights.values()))
    )
    tuned = tune_all_layers(
        model.classifier, model.task, training_set, model.data.groups[list(sources)], model.device, model.progress
    )
    return _at_operating_points(model, tuned) if model.task == "multilabel" else tuned


def _relabel(labels: np.ndarray, model: LoadedModel, present: dict[str, bool], changes_main: bool) -> None:
    if model.task == "multiclass":
        labels ^= changes_main
        return
    for column, name in enumerate(model.outputs.classes):
        labels[column] = present.get(name, labels[column])


def _at_operating_points(model: LoadedModel, tuned: Classifier) -> Classifier:
    chosen, head = model.exposure.calibrating, tuned.head
    assert head and head.bias is not None
    features, bias = (
        model.with_classifier(tuned).features.of(model.data.originals(chosen), exact=True),
        head.bias.copy(),
    )
    for name, detections in zip(model.outputs.classes, model.answers(chosen).detected.sum(axis=0), strict=True):
        rows = model.outputs.columns[name]
        fit = LinearFit(head.weight[rows], bias[rows])
        bias[rows] = keep_operating_point(fit, features, [detections], model.outputs.thresholds[name]).bias
    return with_head(tuned, head.weight, bias)
