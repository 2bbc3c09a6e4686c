"""Carrying a repair beyond the last layer: through the last block, or through all layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bystander.edits.edit import Picture
from bystander.loading.model import LoadedModel
from bystander.models.answers import answers_of
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import BATCH_SIZE, FineTuner, TrainingSet, Twins, with_head
from bystander.models.last_block import LastBlock, find_last_block
from bystander.models.tuning_schedule import brief_epochs, tune_briefly
from bystander.progress import chunks
from bystander.repair.head_parts import Backbone, HeadPart
from bystander.repair.operating_point import bias_moves
from bystander.repair.plans import has_spurious
from bystander.repair.problem import pair_shares
from bystander.repair.recipes import INDEPENDENT, Recipe
from bystander.repair.retraining import examples_of, offsets_of
from bystander.repair.rungs.rung import Attempt, CannotClimb, Foothold, classifier_of

# More layers can afford more pairing than the head can.
DEEP_PAIRING = 0.03
MAX_ACTIVATION_BYTES = 8 * 1024**3


@dataclass(frozen=True)
class MoreLayers:
    last_block_only: bool
    # A training step's work for one picture, in forward passes.
    step_passes: float

    def passes(self, foothold: Foothold) -> float:
        part = foothold.best[0].part
        self._block(part.backbone.model.classifier)
        photos = int(part.photos.train.sum())
        trained = brief_epochs(photos) * photos * (1 + any(part.pairs))
        return trained * self.step_passes + (1 + 2 * self.last_block_only) * part.picture_count

    def backbone(self, foothold: Foothold) -> Backbone:
        recipes = [(each.part, _on_pixels(each)) for each in foothold.best]
        below, start = foothold.best[0].part.backbone, classifier_of(foothold.best)
        model = recipes[0][0].model
        tuned = _retrained(model, start, recipes, self._block(start))
        trained_by = {part.targets[0].main: recipe for part, recipe in recipes}
        return Backbone(model.with_classifier(tuned), True, rungs=below.rungs, trained_by=trained_by)

    def _block(self, classifier: Classifier) -> LastBlock | None:
        assert classifier.head
        if all(name.rpartition(".")[0] == classifier.head.name for name, _ in classifier.module.named_parameters()):
            raise CannotClimb("The model has no weights but those of its last layer.")
        if self.last_block_only and (block := find_last_block(classifier)) is None:
            raise CannotClimb("No last block of this model can be run by itself. Use --all-layers.")
        return block if self.last_block_only else None


THE_LAST_BLOCK, EVERY_LAYER = MoreLayers(True, 2.5), MoreLayers(False, 8)


def _on_pixels(attempt: Attempt) -> Recipe:
    """What works on features alone gives way to weights, which aim at the same independence."""
    part, recipe = attempt.part, attempt.candidate.strategy.recipe
    if part.recipe is None:
        recipe = Recipe(adjustment=1, erases=part.fitter.problem.is_whole) if recipe.leaves else recipe
        recipe = replace(recipe, pairing=max(recipe.pairing or 0, DEEP_PAIRING)) if any(part.pairs) else recipe
    if recipe.shifted or (recipe.adjustment and part.fitter.problem.rest):
        return replace(recipe, shifted=False, adjustment=0, weighting=recipe.weighting or INDEPENDENT)
    return recipe


@dataclass
class _Pictures:
    """The pictures to train on, by number."""

    numbers: dict[Picture, int] = field(default_factory=dict)

    def number(self, picture: Picture) -> int:
        return self.numbers.setdefault(picture, len(self.numbers))


def _retrained(
    model: LoadedModel, start: Classifier, recipes: Sequence[tuple[HeadPart, Recipe]], block: LastBlock | None
) -> Classifier:
    """`start` has the repaired head. Outputs that are not repaired are taught what the user's model says."""
    numbered = _Pictures()
    targets, weights, offsets = _targets(model, recipes, numbered)
    twins, tuner = _twins(model, recipes, numbered), FineTuner(start, model.task, model.device, block)
    pictures = list(numbered.numbers)

    def frame_of(number: int) -> np.ndarray:
        return pictures[number].render(model.data.frames)

    input_of = _activations(model, tuner, frame_of, len(pictures)) if block else frame_of
    tuned = tune_briefly(tuner, TrainingSet(input_of, targets, weights, twins, offsets=offsets), model.progress)
    return _at_operating_points(model, tuned) if model.task == "multilabel" else tuned


def _targets(
    model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]], numbered: _Pictures
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With the weights and the logit offsets."""
    originals, taught = model.data.originals(), answers_of(recipes[0][0].meter.logits, model.task).probability
    for part, _ in recipes:
        problem = part.fitter.problem
        if problem.rest is None:
            taught[np.ix_(part.usable, np.array(part.rows))] = problem.targets(problem.classes)[part.usable]
    targets: dict[int, np.ndarray] = {}
    weights: dict[int, float] = {}
    offsets: dict[int, np.ndarray] = {}
    for part, recipe in recipes:
        problem = part.fitter.problem
        examples = examples_of(problem, recipe, recipe.photos(part.photos.train, part.photos.val))
        adjustments = offsets_of(problem, recipe, examples)
        for at, (source, origin) in enumerate(zip(examples.sources.tolist(), examples.origins, strict=True)):
            number = numbered.number(part.edits[origin[0]][origin[1]][source] if origin else originals[source])
            target = targets.setdefault(number, taught[source].copy())
            weights[number] = weights.get(number, 0) + examples.weights[at] / (1 if origin else len(recipes))
            offsets.setdefault(number, np.zeros(len(target)))[part.rows] = 0 if problem.rest else adjustments[at]
            if origin and model.task == "multilabel":
                # The edit took an object away or brought one, and what the model said before no longer holds.
                target[model.outputs.columns.get(part.distinct[origin[0]].spurious, [])] = has_spurious(
                    origin[1].target
                )
            if origin and problem.rest is None:
                target[part.rows] = problem.targets(examples.classes[[at]])[0]
    return np.array(list(targets.values())), np.array(list(weights.values())), np.array(list(offsets.values()))


def _twins(model: LoadedModel, recipes: Sequence[tuple[HeadPart, Recipe]], numbered: _Pictures) -> Twins | None:
    rows = [
        (
            numbered.number(pair.first),
            numbered.number(pair.second),
            model.outputs.columns[target.main][0],
            recipe.pairing * share,
        )
        for part, recipe in recipes
        if recipe.pairing
        for target, pairs in zip(part.distinct, part.pairs, strict=True)
        for pair, share in zip(pairs, pair_shares(np.array([each.is_shift for each in pairs])), strict=True)
    ]
    return Twins(*map(np.array, zip(*rows, strict=True))) if rows else None


def _activations(
    model: LoadedModel, tuner: FineTuner, frame_of: Callable[[int], np.ndarray], count: int
) -> Callable[[int], np.ndarray]:
    if tuner.activations([frame_of(0)]).nbytes * count > MAX_ACTIVATION_BYTES:
        raise CannotClimb(
            f"The last block's inputs would take over {MAX_ACTIVATION_BYTES // 1024**3} GB. Use --all-layers."
        )
    parts = chunks(range(count), BATCH_SIZE, "Running the model up to its last block", model.progress)
    return [row for part in parts for row in tuner.activations(list(map(frame_of, part)))].__getitem__


def _at_operating_points(model: LoadedModel, tuned: Classifier) -> Classifier:
    held_out, head = model.held_out, tuned.head
    if head is None or head.bias is None:
        return tuned
    # Both models have learnt train by heart, so only other photos show where a threshold falls.
    chosen, bias = held_out.choosing if held_out.choosing.any() else held_out.fitting, head.bias.copy()
    before, after = model.original_logits(chosen), model.with_classifier(tuned).original_logits(chosen)
    for name, columns in model.outputs.columns.items():
        for column in columns:
            bias[column] += bias_moves(after[:, [column]], before[:, [column]], model.outputs.thresholds[name])[0]
    return with_head(tuned, head.weight, bias)
