"""Carrying a chosen repair through all of the model's layers."""

from collections.abc import Sequence

import numpy as np

from bystander.edits.edit import Picture, render
from bystander.errors import BystanderError
from bystander.loading.model import Bench
from bystander.models.all_layers import tune_all_layers
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import Lessons, with_head
from bystander.models.linear import LinearFit
from bystander.repair.head_parts import Unit
from bystander.repair.measuring import features_of
from bystander.repair.plans import has_main, has_spurious
from bystander.repair.recipes import INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of, keep_operating_point


def on_pixels(recipe: Recipe) -> Recipe:
    """What works on features alone gives way to weights, which aim at the same independence."""
    weighting = recipe.weighting or (INDEPENDENT if recipe.adjustment or recipe.shifted else None)
    return Recipe(recipe.edits, weighting=weighting, with_train=recipe.with_train, with_val=recipe.with_val)


def retrain_all_layers(bench: Bench, recipes: Sequence[tuple[Unit, Recipe]]) -> Classifier:
    decisions, originals = bench.decisions, bench.originals()
    if (
        any(len(decisions.columns[name]) > 1 for name in decisions.classes)
        or len(decisions.classes) < decisions.output_count
    ):
        raise BystanderError(
            "Training all layers needs a class of the data for each output, or the others would drift."
        )
    weights: dict[tuple[int, Picture], float] = {}
    labels: dict[Picture, np.ndarray] = {}
    for unit, recipe in recipes:
        examples = examples_of(unit.problem, recipe, recipe.photos(unit.train, unit.val))
        for source, origin, weight in zip(examples.sources.tolist(), examples.origins, examples.weights, strict=True):
            picture = originals[source] if origin is None else unit.edits[origin[0]][origin[1]][source]
            own = labels.setdefault(picture, bench.labels[source].copy())
            if origin:
                target, split = unit.distinct[origin[0]], origin[1].target
                _relabel(
                    own,
                    bench,
                    {target.spurious: has_spurious(split), target.main: has_main(split)},
                    origin[1].changes_main,
                )
            weights[source, picture] = weights.get((source, picture), 0) + weight / (1 if origin else len(recipes))
    sources, pictures = zip(*weights, strict=True)
    in_output_order = np.argsort([decisions.columns[name][0] for name in decisions.classes])
    targets = np.array([labels[picture] for picture in pictures], dtype=float)[:, in_output_order]
    lessons = Lessons(lambda at: render(pictures[at], bench.frames), targets, np.array(list(weights.values())))
    tuned = tune_all_layers(bench, bench.classifier, lessons, bench.groups[list(sources)], np.ones(len(pictures), bool))
    return _at_operating_points(bench, tuned) if bench.task == "multilabel" else tuned


def _relabel(labels: np.ndarray, bench: Bench, present: dict[str, bool], changes_main: bool) -> None:
    if bench.task == "multiclass":
        labels ^= changes_main
        return
    for column, name in enumerate(bench.decisions.classes):
        labels[column] = present.get(name, labels[column])


def _at_operating_points(bench: Bench, tuned: Classifier) -> Classifier:
    chosen, head = bench.exposure.calibrating, tuned.head
    assert head and head.bias is not None
    features, bias = features_of(bench, tuned).of(bench.originals(chosen), exact=True), head.bias.copy()
    for name, detections in zip(bench.decisions.classes, bench.answers(chosen).detected.sum(axis=0), strict=True):
        rows = bench.decisions.columns[name]
        fit = LinearFit(head.weight[rows], bias[rows])
        bias[rows] = keep_operating_point(fit, features, [detections], bench.decisions.thresholds[name]).bias
    return with_head(tuned, head.weight, bias)
