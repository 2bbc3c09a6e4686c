"""The parts of a head that are repaired apart: each multi-label class's row, or the rows of a softmax together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bystander.data.names import listing
from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.findings.measurement import Meter
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.answers import is_top_right
from bystander.models.classifier import Head
from bystander.models.linear import LinearFit
from bystander.repair.augmenting import training_edits
from bystander.repair.fitting import Fitter, Photos, Start
from bystander.repair.pairing import PicturePair, as_arrays, picture_pairs
from bystander.repair.plans import Move
from bystander.repair.problem import Edited, Pattern, Problem, Rest
from bystander.repair.recipes import Recipe

# A softmax that is wider, or has a class with fewer training photos, has only its labelled classes' rows refitted.
MAX_WHOLE, MIN_PHOTOS_EACH = 20, 5


@dataclass(frozen=True)
class Backbone:
    """A network whose last layer is to be refitted."""

    model: LoadedModel
    # None where that is unknown.
    has_seen_train: bool | None
    # False where its head was made for other features.
    keeps_head: bool = True
    # Those that led to it.
    rungs: tuple[str, ...] = ()
    # By each part's first Main, where its layers were trained together with its head.
    trained_by: Mapping[str, Recipe] = field(default_factory=dict)

    @cached_property
    def features(self) -> np.ndarray:
        return self.model.features.of(self.model.data.originals(), "Running the model", self.model.progress)

    def of_head(self, recipe: Recipe) -> Recipe:
        """What is left for the head to do."""
        return Recipe(erases=recipe.erases) if self.trained_by else recipe


@dataclass(frozen=True)
class HeadPart:
    # Of the user's model, whatever the backbone.
    meter: Meter
    targets: list[Target]
    backbone: Backbone
    # None for `auto`.
    recipe: Recipe | None = None
    # Of SPIRE's edits.
    fill: str = "grey"
    # The same part on the user's backbone, whose edited pictures it shares.
    first: "HeadPart | None" = None

    def on(self, backbone: Backbone) -> "HeadPart":
        return replace(self, backbone=backbone, first=self)

    @property
    def model(self) -> LoadedModel:
        return self.meter.model

    @cached_property
    def can_refit_all(self) -> bool:
        """Whether this one part can be all of the head."""
        outputs, labels = self.model.outputs, self.model.labels
        is_plain = len(outputs.classes) == outputs.output_count and labels.sum(axis=1).max() == 1
        has_photos = labels[self.photos.train].sum(axis=0).min() >= MIN_PHOTOS_EACH
        return bool(is_plain and has_photos and (self.model.task == "multiclass" or outputs.output_count == 1))

    @property
    def is_whole_softmax(self) -> bool:
        is_narrow = self.model.outputs.output_count <= MAX_WHOLE
        return self.model.task == "multiclass" and self.can_refit_all and (is_narrow or bool(self.backbone.rungs))

    @property
    def picture_count(self) -> int:
        paired = {picture for pairs in self.pairs for pair in pairs for picture in (pair.first, pair.second)}
        return len(self.model.data.photos) + sum(picture.edit is not None for picture in paired)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Those whose rows are refitted."""
        return (
            self.model.outputs.classes
            if self.is_whole_softmax
            else tuple(dict.fromkeys(each.main for each in self.targets))
        )

    @cached_property
    def rows(self) -> list[int]:
        columns = self.model.outputs.columns
        if shared := [name for name in self.classes if len(columns[name]) > 1]:
            raise BystanderError(
                f"Several outputs stand for {shared[0]!r}. To repair it, map one to it in `class_map`."
            )
        return [columns[name][0] for name in self.classes]

    @cached_property
    def distinct(self) -> list[Target]:
        """Under a softmax, two classes that lean on one column or slice are one pattern to the fit."""
        return list(
            {(each.slice_id or each.spurious, each.cause_kind and each.main): each for each in self.targets}.values()
        )

    @cached_property
    def has_an_answer(self) -> np.ndarray:
        """False for a photo of no class, under a softmax that has no output for those."""
        needs_a_class = self.model.task == "multiclass" and self.model.outputs.spare_outputs != 1
        return np.logical_or(self.model.labels.any(axis=1), not needs_a_class)

    @cached_property
    def usable(self) -> np.ndarray:
        return np.logical_and.reduce([self.has_an_answer, *(target.known for target in self.targets)])

    @cached_property
    def photos(self) -> Photos:
        held_out = self.model.held_out
        is_val = np.array([photo.sample.split == "val" for photo in self.model.data.photos])
        val, train = is_val & ~held_out.scoring & ~held_out.repeated, held_out.fitting
        return Photos(train & self.usable, val & self.usable, held_out.choosing & ~train & self.usable)

    @cached_property
    def edits(self) -> list[dict[Move, dict[int, Picture]]]:
        if self.first:
            return self.first.edits
        is_wanted = self.recipe and self.recipe.edits
        return [training_edits(self.model, target, self.fill) if is_wanted else {} for target in self.distinct]

    @cached_property
    def pairs(self) -> list[list[PicturePair]]:
        if self.first:
            return self.first.pairs
        is_wanted, train = self.recipe is None or self.recipe.pairing != 0, self.model.held_out.fitting
        return [picture_pairs(self.meter, each, train, not self.recipe) if is_wanted else [] for each in self.distinct]

    @cached_property
    def fitter(self) -> Fitter:
        if self.recipe:
            self._require_means(self.recipe)
        backbone, has_bias = self.backbone, repairable_head(self.model).bias is not None
        fits_features = True if backbone.trained_by else None if backbone.keeps_head else False
        start = Start(self._rows_of_head(self.rows), backbone.has_seen_train, fits_features, has_bias)
        return Fitter(self._problem(), start, self.photos)

    def _problem(self) -> Problem:
        model, names, features = self.model, list(self.classes), self.backbone.model.features
        labels = np.column_stack([model.labels[:, model.outputs.classes.index(name)] for name in names])
        rest = None if model.task == "multilabel" else self._rest()
        classes = np.where(labels.any(axis=1), labels.argmax(axis=1), len(names) if rest else 0)
        if model.task == "multilabel":
            classes, names = labels[:, 0].astype(int), [f"without {names[0]}", *names]
        if lacking := [name for number, name in enumerate(names) if not (classes[self.photos.train] == number).any()]:
            raise BystanderError(
                f"A repair needs training photos of every kind, and has none for: {listing(lacking)}. Where "
                f"{self.targets[0].spurious!r} was looked for in only some photos, run `bystander find` on them all."
            )
        patterns = []
        for target, edits, pairs in zip(self.distinct, self.edits, self.pairs, strict=True):
            edited = {
                move: Edited(np.array(list(made)), features.of(list(made.values()), "Editing photos", model.progress))
                for move, made in edits.items()
                if made
            }
            arrays, main = as_arrays(model, features, target, pairs, self.rows), names.index(target.main)
            sides = target.usual, target.in_classes, len(target.classes) / max(len(model.outputs.classes), 2)
            patterns.append(Pattern(main, target.present, target.label_can_change and not rest, edited, arrays, *sides))
        return Problem(
            model.task,
            self.backbone.features,
            classes,
            len(names) + bool(rest),
            patterns,
            model.data.groups,
            model.outputs.thresholds[self.classes[0]],
            rest,
            model.outputs.output_count == 1,
        )

    def _rest(self) -> Rest | None:
        model, outputs = self.model, self.model.outputs
        if not (fixed := [output for output in range(outputs.output_count) if output not in self.rows]):
            return None
        logits = self.backbone.model.logits(self.backbone.features).copy()
        logits[:, self.rows] = -np.inf
        with np.errstate(invalid="ignore"):
            detected = outputs.answers(logits).detected
        return Rest(self._rows_of_head(fixed), is_top_right(model.labels, detected))

    def _rows_of_head(self, rows: list[int]) -> LinearFit:
        head = repairable_head(self.backbone.model)
        return LinearFit(head.weight[rows], np.zeros(len(rows), np.float32) if head.bias is None else head.bias[rows])

    def _require_means(self, recipe: Recipe) -> None:
        spurious = self.targets[0].spurious
        if recipe.edits and not any(target.has_masks for target in self.targets):
            raise BystanderError(f"SPIRE's edits need masks, and {spurious!r} has none. Use spire-r.")
        if len(recipe.edits) not in (0, 1, len(self.distinct)):
            raise BystanderError(
                f"{recipe.name!r} has {len(recipe.edits)} strengths, for {len(self.distinct)} patterns."
            )
        if recipe.pairing != 0 and not any(self.pairs):
            raise BystanderError(
                f"Pairing needs training photos in which {spurious!r} can be edited. Use reweight or adjust."
            )
        if recipe.with_val and not self.photos.val.any():
            raise BystanderError("The val split can be fitted on only where a test split is left to score the repair.")


def repairable_head(model: LoadedModel) -> Head:
    head = model.classifier.head
    if head is None:
        raise BystanderError(
            "A repair retrains the model's final linear layer, and this model does not end in one. "
            "Where it has one that was not found, name it as `head` in audit.toml."
        )
    if not model.exposure.fitting.any():
        raise BystanderError("A repair is fitted on the train split. Name one under [data] in audit.toml.")
    return head


def head_parts(
    model: LoadedModel,
    targets: list[Target],
    recipes: Mapping[str, Recipe] | None = None,
    fill: str = "grey",
    has_seen_train: bool | None = None,
) -> list[HeadPart]:
    """`recipes` has one for each Main that is not left to `auto`."""
    repairable_head(model)
    meter, recipes, backbone = Meter(model), recipes or {}, Backbone(model, has_seen_train)
    by_part: dict[str, list[Target]] = {}
    for target in targets:
        by_part.setdefault(target.main if model.task == "multilabel" else "", []).append(target)
    parts = []
    for together in by_part.values():
        named = {recipes[target.main] for target in together if target.main in recipes}
        if len(named) > 1:
            raise BystanderError("The classes of a softmax are repaired together. Give them one strategy.")
        parts.append(HeadPart(meter, together, backbone, next(iter(named), None), fill))
    return parts
