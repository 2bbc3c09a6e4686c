"""What is labelled spurious, as flags on an audit's photos."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bystander.data.attributes import presence
from bystander.data.names import NameIndex
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.patterns.selection import causes_of
from bystander.patterns.survey import BACKGROUND_KIND, OBJECT_KIND
from bystander.slices.asking import Attribute
from bystander.statistics import MIN_IMAGES
from bystander.verdicts import PAIR, PairDetails, SavedSlice, Topic, Verdict


@dataclass(frozen=True)
class Target:
    topic: Topic
    # What the verdict kept.
    saved: PairDetails | SavedSlice
    main: str
    spurious: str
    has_main: np.ndarray
    present: np.ndarray
    # False where it is unknown whether Main or Spurious is there.
    known: np.ndarray
    # The photos that had a part in defining Spurious, and so may not score its repair.
    defining: np.ndarray
    # None where no probe can edit it, as for a slice or a column.
    cause_kind: str | None = None
    # Whether hiding or pasting Main leaves a photo with a label.
    label_can_change: bool = False

    @property
    def has_masks(self) -> bool:
        return self.cause_kind in (OBJECT_KIND, BACKGROUND_KIND)

    @property
    def is_estimate(self) -> bool:
        return isinstance(self.saved, SavedSlice) and not self.saved.cause

    @property
    def slice_id(self) -> str | None:
        return self.saved.id if isinstance(self.saved, SavedSlice) else None


class NoSuchPair(BystanderError):
    def __init__(self, main: str, spurious: str) -> None:
        super().__init__(
            f"({main}, {spurious}) is labelled spurious, but the model and this data have no such pair. "
            "Check the data, or withdraw that verdict with `bystander label ... none`."
        )


def targets_of(model: LoadedModel, verdict: Verdict, attribute_of: Callable[[SavedSlice], Attribute]) -> list[Target]:
    """One; but for a column of many values, one for each, so that its worst group counts."""
    if verdict.topic.kind == PAIR:
        (main, spurious), details = verdict.main_and_spurious, PairDetails.model_validate(verdict.details or {})
        values = presence([photo.sample for photo in model.data.photos], spurious)
        common = [name for name, flags in values.items() if np.nansum(flags) >= MIN_IMAGES] if len(values) > 1 else []
        return [pair_target(model, main, name, details) for name in common or [spurious]]
    saved = SavedSlice.model_validate(verdict.details)
    main, attribute = _class_named(model, saved.label, saved.caption), attribute_of(saved)
    if np.isnan(attribute.odds).all():
        raise NoSuchPair(main, saved.caption)
    has_main, known = model.data.has_label(main), model.data.knows_label(main) & ~np.isnan(attribute.odds)
    return [Target(verdict.topic, saved, main, saved.caption, has_main, attribute.odds > 0, known, attribute.defining)]


def pair_target(model: LoadedModel, main: str, spurious: str, saved: PairDetails | None = None) -> Target:
    data, topic, main = model.data, Topic.pair(main, spurious), _class_named(model, main, spurious)
    samples, causes = [photo.sample for photo in data.photos], {cause.name: cause for cause in causes_of(data, True)}
    name, kind = NameIndex([*causes, *data.dataset.classes]).match(spurious), None
    if name in causes:
        present, known, kind = causes[name].present, causes[name].present | causes[name].absent, causes[name].kind
    elif values := presence(samples, spurious):
        name, found = max(values.items(), key=lambda value: np.nansum(value[1]))
        present, known = found == 1, ~np.isnan(found)
    elif name:
        present, known = data.has_label(name), data.knows_label(name)
    elif data.made.problem:
        raise BystanderError(f"({main}, {spurious}) needs the regions. {data.made.problem}")
    else:
        raise NoSuchPair(main, spurious)
    rivals = set(model.outputs.classes) - {main}
    can_say_no = model.task == "multilabel" or (
        model.outputs.output_count == 2 and len(rivals - set(data.dataset.objects)) == 1
    )
    can_change = kind == OBJECT_KIND and can_say_no and main in data.dataset.objects
    known, nowhere = known & data.knows_label(main), np.zeros(len(samples), dtype=bool)
    return Target(
        topic, saved or PairDetails(), main, name, data.has_label(main), present, known, nowhere, kind, can_change
    )


def _class_named(model: LoadedModel, name: str, spurious: str) -> str:
    if (main := NameIndex(model.outputs.classes).match(name)) is None:
        raise NoSuchPair(name, spurious)
    return main
