"""Choosing and fitting the repair of one part of the head: a multi-label class's row, or the whole of a softmax."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bystander.data.exposure import first_half
from bystander.data.names import listing
from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.models.classifier import Head
from bystander.models.linear import LinearFit
from bystander.repair.choosing import BUDGETS, Choice, Chooser
from bystander.repair.plans import Move
from bystander.repair.recipes import AUTO, Recipe
from bystander.repair.results import Candidate, ChoiceFacts
from bystander.repair.retraining import Edited, Pattern, Problem
from bystander.repair.targets import Target


@dataclass(frozen=True)
class ChosenRepair:
    recipe: Recipe
    # The photos that may score it.
    scoring: np.ndarray
    facts: ChoiceFacts


@dataclass(frozen=True)
class HeadPart:
    model: LoadedModel
    targets: list[Target]
    features: np.ndarray
    fill: str

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return (self.targets[0].main,) if self.model.task == "multilabel" else self.model.outputs.classes

    @cached_property
    def distinct(self) -> list[Target]:
        """Under a softmax, two classes that lean on one thing are one pattern to the fit."""
        return list({target.slice_id or target.spurious: target for target in self.targets}.values())

    @cached_property
    def usable(self) -> np.ndarray:
        known = np.logical_and.reduce([target.known for target in self.targets])
        return known if self.model.task == "multilabel" else known & self.model.labels.any(axis=1)

    @cached_property
    def train(self) -> np.ndarray:
        return self.model.exposure.fitting & self.usable

    @cached_property
    def val(self) -> np.ndarray:
        exposure = self.model.exposure
        is_val = np.array([photo.sample.split == "val" for photo in self.model.data.photos])
        return is_val & ~exposure.scoring & ~exposure.repeated & self.usable

    @cached_property
    def edits(self) -> list[dict[Move, dict[int, Picture]]]:
        return [target.training_edits(self.model, self.fill) for target in self.distinct]

    @cached_property
    def problem(self) -> Problem:
        model, is_row = self.model, self.model.task == "multilabel"
        classes = self.targets[0].has_main.astype(int) if is_row else model.labels.argmax(axis=1)
        names = [f"without {self.classes[0]}", *self.classes] if is_row else self.classes
        if lacking := [name for number, name in enumerate(names) if not (classes[self.train] == number).any()]:
            raise BystanderError(
                f"A repair needs training photos of every kind, and has none for: {listing(lacking)}. Where "
                f"{self.targets[0].spurious!r} was looked for in only some photos, run `bystander find` on them all."
            )
        patterns = []
        for target, edits in zip(self.distinct, self.edits, strict=True):
            edited = {
                move: Edited(
                    np.array(list(made)), model.features.of(list(made.values()), "Editing photos", model.progress)
                )
                for move, made in edits.items()
                if made
            }
            patterns.append(Pattern(names.index(target.main), target.present, target.label_can_change, edited))
        return Problem(model.task, self.features, classes, len(names), patterns, model.data.groups)

    @cached_property
    def rows(self) -> list[int]:
        """The head's row for each of the problem's outputs."""
        return [self.model.outputs.columns[name][0] for name in self.classes]

    @cached_property
    def chooser(self) -> Chooser:
        head = repairable_head(self.model)
        assert head.bias is not None
        if len(self.model.outputs.columns[self.classes[0]]) > 1:
            raise BystanderError(
                f"Several outputs stand for {self.classes[0]!r}. To repair it, map one to it in `class_map`."
            )
        own, threshold = (
            LinearFit(head.weight[self.rows], head.bias[self.rows]),
            self.model.outputs.thresholds[self.classes[0]],
        )
        return Chooser(self.problem, own, self.train, self.val, self.model.exposure.calibrating, threshold)

    def decide(self, strategy: str, budget: float | None, picked: bool) -> ChosenRepair:
        """`picked` says that the user took the strategy from the candidates' figures."""
        exposure, progress = self.model.exposure, self.model.progress
        scoring = exposure.scoring & self.usable & ~np.logical_or.reduce([each.defining for each in self.targets])
        spare, notes = exposure.unseen & ~exposure.repeated & self.usable & ~scoring & ~self.train, []
        first = first_half(self.model.data.photos)
        choice = self.chooser.choose(spare if spare.any() else scoring & first, budget, progress)
        if strategy != AUTO:
            choice = Choice(self._usable(Recipe.parse(strategy)), choice.candidates, "You chose it.")
            if picked and not spare.any():
                scoring = scoring & ~first
                notes.append("Half of the unseen photos went into that choice, so the other half scores it.")
        elif not spare.any() and choice.candidates:
            if self.chooser.choose(scoring & ~first, budget).recipe == choice.recipe:
                notes.append("Each half of the unseen photos chose it for the other, so both score it.")
            else:
                scoring = scoring & ~first
                notes.append("The halves of the unseen photos chose differently, so one chose and the other scores.")
        facts = ChoiceFacts(
            strategy=choice.recipe.name,
            why=" ".join([choice.reason, *notes]),
            candidates=[
                Candidate(strategy=each.recipe.name, gain=_measured(each.gains[0]), cost=_measured(each.costs[0]))
                for each in choice.candidates
            ],
            budget=BUDGETS[self.model.task] if budget is None else budget,
            unknown_photos=int((~self.usable).sum()),
        )
        return ChosenRepair(choice.recipe, scoring, facts)

    def _usable(self, recipe: Recipe) -> Recipe:
        if recipe.edits and not any(each.has_masks for each in self.targets):
            raise BystanderError(f"SPIRE's edits need masks, and {self.targets[0].spurious!r} has none. Use spire-r.")
        if len(recipe.edits) not in (0, 1, len(self.distinct)):
            raise BystanderError(
                f"{recipe.name!r} has {len(recipe.edits)} strengths, for {len(self.distinct)} patterns."
            )
        if recipe.with_val and not self.val.any():
            raise BystanderError("The val split can be fitted on only where a test split is left to score the repair.")
        return recipe


def _measured(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def repairable_head(model: LoadedModel) -> Head:
    head, outputs = model.classifier.head, model.outputs
    if head is None or head.bias is None:
        raise BystanderError(
            "A repair retrains the model's final linear layer and its bias, and this model does not end in one. "
            "Where it has one that was not found, name it as `head` in audit.toml."
        )
    if not model.exposure.fitting.any():
        raise BystanderError("A repair is fitted on the train split. Name one under [data] in audit.toml.")
    if model.task == "multiclass" and (
        len(outputs.classes) < outputs.output_count or model.labels.sum(axis=1).max() > 1
    ):
        raise BystanderError(
            "A softmax is retrained whole, so each output must be one class of the data, and each photo must have "
            "one class. Fit such a head with `bystander train`, and repair that."
        )
    return head


def head_parts(model: LoadedModel, targets: list[Target], fill: str) -> list[HeadPart]:
    repairable_head(model)
    features, scoring, progress = model.features, model.exposure.scoring, model.progress
    rest = features.of(model.data.originals(~scoring), "Running the model", progress)
    table = np.zeros((len(scoring), rest.shape[1]), dtype=np.float32)
    # In float32, so that the user's own code gives the very figures that are shown.
    table[scoring] = features.of(
        model.data.originals(scoring), "Running the model on unseen photos", progress, exact=True
    )
    table[~scoring] = rest
    by_part: dict[str, list[Target]] = {}
    for target in targets:
        by_part.setdefault(target.main if model.task == "multilabel" else "", []).append(target)
    return [HeadPart(model, own, table, fill) for own in by_part.values()]
