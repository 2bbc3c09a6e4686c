"""Carrying a repair beyond the last layer: through the last block, or through all layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.models.answers import answers_of
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import BATCH_SIZE, FineTuner, TrainingSet, Twins, with_head
from bystander.models.last_block import find_last_block
from bystander.models.tuning_schedule import tune_until_plateau
from bystander.progress import chunks
from bystander.repair.head_parts import HeadPart
from bystander.repair.operating_point import bias_moves
from bystander.repair.plans import has_spurious
from bystander.repair.problem import pair_shares
from bystander.repair.recipes import INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of

# More layers can afford more pairing than the head, whose budget set the strength.
DEEP_PAIRING = 0.03
MAX_ACTIVATION_BYTES = 8 * 1024**3


def on_pixels(recipe: Recipe) -> Recipe:
    """What works on features alone gives way to weights, which aim at the same independence."""
    weighting = recipe.weighting or (INDEPENDENT if recipe.adjustment or recipe.shifted else None)
    return Recipe(
        recipe.edits, recipe.pairing, weighting=weighting, with_train=recipe.with_train, with_val=recipe.with_val
    )


@dataclass
class _Pictures:
    """The pictures to train on, by number."""

    numbers: dict[Picture, int] = field(default_factory=dict)
    sources: list[int] = field(default_factory=list)

    def number(self, picture: Picture, source: int) -> int:
        if picture not in self.numbers:
            self.numbers[picture] = len(self.sources)
            self.sources.append(source)
        return self.numbers[picture]


def retrain_deeper(
    model: LoadedModel, start: Classifier, recipes: Sequence[tuple[HeadPart, Recipe]], last_block: bool
) -> Classifier:
    """`start` has the repaired head. Outputs that are not repaired are taught what the user's model says."""
    numbered = _Pictures()
    targets, weights = _targets(model, recipes, numbered)
    twins, twin_sources = _twins(model, recipes, numbered)
    tuner = FineTuner(start, model.task, model.device, find_last_block(start) if last_block else None)
    pictures, groups = list(numbered.numbers), model.data.groups

    def frame_of(number: int) -> np.ndarray:
        return pictures[number].render(model.data.frames)

    input_of = _activations(model, tuner, frame_of, len(pictures)) if last_block else frame_of
    examples, sources = TrainingSet(input_of, targets, weights, twins), numbered.sources[: len(targets)]
    tuned = tune_until_plateau(tuner, model.task, examples, groups[sources], model.progress, groups[twin_sources])
    return _at_operating_points(model, tuned) if model.task == "multilabel" else tuned


def _targets(
    model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]], numbered: _Pictures
) -> tuple[np.ndarray, np.ndarray]:
    originals, taught = model.data.originals(), answers_of(recipes[0][0].meter.logits, model.task).probability
    for part, _ in recipes:
        problem = part.fitter.problem
        if problem.rest is None:
            taught[np.ix_(part.usable, np.array(part.rows))] = problem.targets(problem.classes)[part.usable]
    targets: dict[int, np.ndarray] = {}
    weights: dict[int, float] = {}
    for part, recipe in recipes:
        problem = part.fitter.problem
        examples = examples_of(problem, recipe, recipe.photos(part.photos.train, part.photos.val))
        for at, (source, origin) in enumerate(zip(examples.sources.tolist(), examples.origins, strict=True)):
            number = numbered.number(part.edits[origin[0]][origin[1]][source] if origin else originals[source], source)
            target = targets.setdefault(number, taught[source].copy())
            weights[number] = weights.get(number, 0) + examples.weights[at] / (1 if origin else len(recipes))
            if origin and model.task == "multilabel":
                # The edit took an object away or brought one, and what the model said before no longer holds.
                target[model.outputs.columns.get(part.distinct[origin[0]].spurious, [])] = has_spurious(
                    origin[1].target
                )
            if origin and problem.rest is None:
                target[part.rows] = problem.targets(examples.classes[[at]])[0]
    return np.array(list(targets.values())), np.array(list(weights.values()))


def _twins(
    model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]], numbered: _Pictures
) -> tuple[Twins | None, list[int]]:
    """With the photo that each pair was made from."""
    rows = [
        (
            numbered.number(pair.first, pair.source),
            numbered.number(pair.second, pair.source),
            model.outputs.columns[target.main][0],
            recipe.pairing * share,
            pair.source,
        )
        for part, recipe in recipes
        if recipe.pairing
        for target, pairs in zip(part.distinct, part.pairs, strict=True)
        for pair, share in zip(pairs, pair_shares(np.array([each.is_shift for each in pairs])), strict=True)
    ]
    if not rows:
        return None, []
    first, second, outputs, strengths, sources = map(np.array, zip(*rows, strict=True))
    return Twins(first, second, outputs, strengths), sources.tolist()


def _activations(
    model: LoadedModel, tuner: FineTuner, frame_of: Callable[[int], np.ndarray], count: int
) -> Callable[[int], np.ndarray]:
    if tuner.activations([frame_of(0)]).nbytes * count > MAX_ACTIVATION_BYTES:
        raise BystanderError(
            f"The last block's inputs would take over {MAX_ACTIVATION_BYTES // 1024**3} GB. Use --all-layers."
        )
    parts = chunks(range(count), BATCH_SIZE, "Running the model up to its last block", model.progress)
    return [row for part in parts for row in tuner.activations(list(map(frame_of, part)))].__getitem__


def _at_operating_points(model: LoadedModel, tuned: Classifier) -> Classifier:
    held_out, head = model.held_out, tuned.head
    assert head and head.bias is not None
    # Both models have learnt train by heart, so only other photos show where a threshold falls.
    chosen, bias = held_out.choosing if held_out.choosing.any() else held_out.fitting, head.bias.copy()
    before, after = model.original_logits(chosen), model.with_classifier(tuned).original_logits(chosen)
    for name, columns in model.outputs.columns.items():
        for column in columns:
            bias[column] += bias_moves(after[:, [column]], before[:, [column]], model.outputs.thresholds[name])[0]
    return with_head(tuned, head.weight, bias)
