"""A cause, the classes that it touches, and so which photos are usual: from a verdict, or for a new finding."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TypeAlias

import numpy as np

from bystander.causes.cause import BACKGROUND_KIND, COLUMN_KIND, OBJECT_KIND, SLICE_KIND, Cause
from bystander.causes.directions import Direction
from bystander.data.attributes import column_values, presence
from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.findings.sources import SOURCES, Search, editable
from bystander.loading.model import LoadedModel
from bystander.models.downloads import Unavailable
from bystander.models.results import Cost
from bystander.patterns.probes import PROBES
from bystander.slices.cohorts import MISSES
from bystander.statistics import MIN_IMAGES, share_contrast
from bystander.verdicts import PAIR, PairDetails, SavedCause, SavedSlice, Topic, Verdict

# Whether the usual photos have the cause: those of its classes, and the others. None for a side that is not measured.
Usual: TypeAlias = tuple[bool | None, bool | None]
SIGN_OF, SIGN_AGAINST = (True, False), (False, True)
# In standard errors: how surely a cause must be commoner on one side, to go with a class.
MIN_CONTRAST = 4


@dataclass(frozen=True, eq=False)
class Target:
    """Each array has a flag for every photo."""

    model: LoadedModel
    cause: Cause
    main: str
    # Main, and under a softmax the classes that the cause goes with as it does with Main.
    classes: tuple[str, ...]
    usual: Usual
    # What the verdict kept, where there is one.
    saved: PairDetails | SavedSlice

    @property
    def spurious(self) -> str:
        return self.cause.name

    @cached_property
    def presence_name(self) -> str:
        """What the `present` photos have: a column of two values that goes by its own name stands for its second."""
        samples = [photo.sample for photo in self.model.data.photos] if self.cause.kind == COLUMN_KIND else []
        values = column_values(samples).get(self.spurious)
        return values.names[-1] if values else self.spurious

    @property
    def present(self) -> np.ndarray:
        return self.cause.present

    @property
    def topic(self) -> Topic:
        return Topic.of_names([self.slice_id] if self.slice_id else [self.main, self.spurious])

    @property
    def slice_id(self) -> str | None:
        return self.saved.id if isinstance(self.saved, SavedSlice) else None

    @property
    def cost_when_judged(self) -> Cost | None:
        kept = self.saved if isinstance(self.saved, SavedSlice) else self.saved.cause
        return kept.cost if kept else None

    @property
    def has_main(self) -> np.ndarray:
        return self.model.labels[:, self.model.outputs.classes.index(self.main)]

    @cached_property
    def known(self) -> np.ndarray:
        """False where it is unknown whether Main or the cause is there."""
        return self.cause.known & self.model.known_labels[:, self.model.outputs.classes.index(self.main)]

    @property
    def defining(self) -> np.ndarray:
        return np.zeros_like(self.present) if self.cause.defining is None else self.cause.defining

    @cached_property
    def in_classes(self) -> np.ndarray:
        return reduce(
            np.logical_or, (self.model.labels[:, self.model.outputs.classes.index(name)] for name in self.classes)
        )

    def side(self, number: int) -> np.ndarray:
        """0 for the photos of its classes, and 1 for the others."""
        return self.known & ~self.defining & (self.in_classes == (number == 0))

    @cached_property
    def unusual(self) -> np.ndarray:
        """False on a side that is not measured."""
        sides = (self.side(at) & (self.present != has) for at, has in enumerate(self.usual) if has is not None)
        return reduce(np.logical_or, sides)

    @property
    def cause_kind(self) -> str | None:
        """None where no probe can edit it."""
        return self.cause.kind if any(self.cause.kind in probe.cause_kinds for probe in PROBES.values()) else None

    @property
    def has_masks(self) -> bool:
        return self.cause.kind in (OBJECT_KIND, BACKGROUND_KIND)

    @property
    def is_estimate(self) -> bool:
        return isinstance(self.saved, SavedSlice) and not self.saved.cause

    @property
    def label_can_change(self) -> bool:
        """Whether hiding or pasting Main leaves a photo with a label."""
        outputs, objects = self.model.outputs, self.model.data.dataset.objects
        rivals = set(outputs.classes) - {self.main, *objects}
        can_say_no = self.model.task == "multilabel" or (outputs.output_count == 2 and len(rivals) == 1)
        return self.cause.kind == OBJECT_KIND and can_say_no and self.main in objects


class NoSuchPair(BystanderError):
    def __init__(self, main: str, spurious: str) -> None:
        super().__init__(
            f"({main}, {spurious}) is labelled spurious, but the model and this data have no such pair. "
            "Check the data, or withdraw that verdict with `bystander label ... none`."
        )


@dataclass(frozen=True)
class Prevalence:
    """How common a cause is in each class and outside it, in the photos that taught the model."""

    inside: np.ndarray
    outside: np.ndarray
    # In standard errors. Below zero where it is rarer in the class.
    contrast: np.ndarray

    @classmethod
    def of(cls, model: LoadedModel, cause: Cause) -> "Prevalence":
        taught = cause.known & model.exposure.fitting
        rows = taught if taught.any() else cause.known
        sizes, hits = (model.labels[flags].sum(axis=0) for flags in (rows, rows & cause.present))
        others, other_hits = (model.known_labels[flags].sum(axis=0) for flags in (rows, rows & cause.present))
        counts = hits, sizes, other_hits - hits, others - sizes
        contrast = share_contrast(*counts) - share_contrast(*counts[2:], *counts[:2])
        return cls(hits / sizes.clip(1), counts[2] / counts[3].clip(1), contrast)


def target_of(
    model: LoadedModel,
    cause: Cause,
    main: str,
    usual: Usual | None = None,
    saved: PairDetails | SavedSlice | None = None,
) -> Target:
    """What `usual` leaves open is settled by how the cause goes with Main in train."""
    shares, column = Prevalence.of(model, cause), model.outputs.classes.index(main)
    in_train = SIGN_OF if shares.contrast[column] >= 0 else SIGN_AGAINST
    usual, classes = usual or in_train, [main]
    agrees = all(own in (None, theirs) for own, theirs in zip(usual, in_train, strict=True))
    if agrees and abs(shares.contrast[column]) >= MIN_CONTRAST:
        usual = in_train
        if model.task == "multiclass":
            middle = (shares.inside[column] + shares.outside[column]) / 2
            is_alike = ((shares.inside > middle) == usual[0]) & model.labels.any(axis=0)
            classes += [model.outputs.classes[at] for at in np.flatnonzero(is_alike) if at != column]
    return Target(model, cause, main, tuple(classes), usual, saved or PairDetails())


def slice_usual(side: str, usually_present: bool) -> Usual:
    return (usually_present, None) if side == MISSES else (None, usually_present)


def targets_of(search: Search, verdict: Verdict) -> list[Target]:
    """One; but for a column of many values, one for each, so that its worst group counts."""
    if verdict.topic.kind != PAIR:
        return [slice_target(search, SavedSlice.model_validate(verdict.details))]
    (main, spurious), details = verdict.main_and_spurious, PairDetails.model_validate(verdict.details or {})
    values = presence([photo.sample for photo in search.model.data.photos], spurious)
    common = [name for name, flags in values.items() if np.nansum(flags) >= MIN_IMAGES] if len(values) > 1 else []
    return [pair_target(search, main, name, details) for name in common or [spurious]]


def slice_target(search: Search, saved: SavedSlice) -> Target:
    main, attribute = _class_named(search.model, saved.label, saved.caption), search.attribute_of(saved)
    if np.isnan(attribute.odds).all():
        raise NoSuchPair(main, saved.caption)
    cause = Cause.of_odds(saved.caption, SLICE_KIND, attribute.odds, attribute.defining)
    return target_of(search.model, replace(cause, key=saved.id), main, slice_usual(saved.side, saved.helps), saved)


def pair_target(search: Search, main: str, spurious: str, saved: PairDetails | None = None) -> Target:
    model, main, kept = search.model, _class_named(search.model, main, spurious), saved.cause if saved else None
    cause = _cause_named(search, spurious, kept)
    if cause is None or not cause.known.any():
        if problem := model.data.made.problem:
            raise Unavailable(f"({main}, {spurious}) needs the regions. {problem}")
        if cause is None or cause.detector:
            raise NoSuchPair(main, spurious)
    if kept:
        classes = tuple(dict.fromkeys([main, *(name for name in kept.classes if name in model.outputs.classes)]))
        return Target(model, cause, main, classes, kept.usual, saved or PairDetails())
    return target_of(model, cause, main, saved=saved)


def _cause_named(search: Search, typed: str, kept: SavedCause | None) -> Cause | None:
    data = search.model.data
    if kept and kept.detector:
        return replace(search.along(Direction.from_text(kept.detector), typed, kept.kind), key=kept.key)
    causes = {cause.name: cause for cause in editable(search)}
    name = NameIndex([*causes, *data.dataset.classes]).match(typed)
    if name in causes:
        return causes[name]
    if values := presence([photo.sample for photo in data.photos], typed):
        name, flags = max(values.items(), key=lambda value: np.nansum(value[1]))
        return Cause.of_odds(name, COLUMN_KIND, flags - 0.5)
    if name:
        return Cause(name, COLUMN_KIND, data.has_label(name), data.knows_label(name) & ~data.has_label(name))
    others = (cause for source in SOURCES.values() for cause in source(replace(search, clip=kept.clip))) if kept else ()
    wanted = kept and (kept.kind, kept.key or typed)
    return next((cause for cause in others if (cause.kind, cause.key or cause.name) == wanted), None)


def _class_named(model: LoadedModel, name: str, spurious: str) -> str:
    if (main := NameIndex(model.outputs.classes).match(name)) is None:
        raise NoSuchPair(name, spurious)
    return main
