"""What is labelled spurious, as flags on an audit's photos."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bystander.data.attributes import attribute_names, presence
from bystander.data.names import NameIndex
from bystander.edits.edit import Picture
from bystander.edits.photo_set import BACKGROUND
from bystander.errors import BystanderError
from bystander.loading.model import LoadedModel
from bystander.repair.augmenting import Augmenter, edits_for
from bystander.repair.plans import Counts, Move, Plan, four_splits, plan_for
from bystander.repair.results import TargetFacts
from bystander.slices.asking import Attribute
from bystander.verdicts import PAIR, SavedSlice, Topic, Verdict


@dataclass(frozen=True)
class Target:
    main: str
    spurious: str
    has_main: np.ndarray
    present: np.ndarray
    # False where it is unknown whether Spurious is there.
    known: np.ndarray
    # The photos that had a part in defining Spurious, and so may not score its repair.
    defining: np.ndarray
    has_masks: bool = False
    is_background: bool = False
    label_can_change: bool = False
    slice_id: str | None = None
    # Of the verdict that it stands for.
    topic: Topic | None = None

    def plan(self, chosen: np.ndarray) -> Plan:
        chosen = chosen & self.known
        return plan_for(Counts.of(self.has_main[chosen], self.present[chosen]), self.label_can_change)

    def sources(self, move: Move, chosen: np.ndarray) -> np.ndarray:
        return four_splits(self.has_main, self.present)[move.source] & chosen & self.known

    def augmenter(self, model: LoadedModel, lending: np.ndarray, fill: str, blended: bool = False) -> Augmenter:
        return Augmenter(self.main, self.spurious, model.data.photo_set, lending, self.is_background, fill, blended)

    def training_edits(self, model: LoadedModel, fill: str, most: int | None = None) -> dict[Move, dict[int, Picture]]:
        if not self.has_masks:
            return {}
        train = model.exposure.fitting
        plan, augmenter = self.plan(train), self.augmenter(model, train, fill)
        return {
            move: augmenter.pictures(move, self.sources(move, train), most or edits_for(plan.added(move)))
            for move in plan.probabilities
        }

    def facts(self) -> TargetFacts:
        return TargetFacts(main=self.main, spurious=self.spurious, slice=self.slice_id, has_masks=self.has_masks)


def target_of(model: LoadedModel, verdict: Verdict, attribute_of: Callable[[SavedSlice], Attribute]) -> Target:
    if verdict.topic.kind == PAIR:
        return replace(pair_target(model, *verdict.topic.names), topic=verdict.topic)
    saved = SavedSlice.model_validate(verdict.details)
    main, attribute = _class_named(model, saved.label, saved.caption), attribute_of(saved)
    has_main, known = model.data.has_label(main), np.ones(len(model.data.photos), dtype=bool)
    return Target(
        main,
        saved.caption,
        has_main,
        attribute.odds > 0,
        known,
        attribute.defining,
        slice_id=saved.id,
        topic=verdict.topic,
    )


def _class_named(model: LoadedModel, name: str, spurious: str) -> str:
    if (main := NameIndex(model.outputs.classes).match(name)) is None:
        raise NoSuchPair(name, spurious)
    return main


class NoSuchPair(BystanderError):
    def __init__(self, main: str, spurious: str) -> None:
        super().__init__(
            f"({main}, {spurious}) is labelled spurious, but the model and this data have no such pair. "
            "Check the data, or withdraw that verdict with `bystander label ... none`."
        )


def pair_target(model: LoadedModel, main: str, spurious: str) -> Target:
    main, samples, dataset = (
        _class_named(model, main, spurious),
        [photo.sample for photo in model.data.photos],
        model.data.dataset,
    )
    has_main, everywhere = model.data.has_label(main), np.ones(len(samples), dtype=bool)
    columns = attribute_names(samples)
    name = NameIndex([*dataset.objects, *columns, *dataset.classes]).match(spurious) or spurious
    if name in dataset.objects:
        # Hiding or pasting Main leaves a label only where "no Main" is an answer that the model can give.
        rivals = set(model.outputs.classes) - {main}
        has_no = model.task == "multilabel" or (len(rivals) == 1 and not rivals & set(dataset.objects))
        can_change = has_no and main in dataset.objects
        return Target(
            main,
            name,
            has_main,
            model.data.has_object(name),
            model.data.was_searched(name),
            ~everywhere,
            True,
            False,
            can_change,
        )
    if name in columns:
        found = presence(samples, *columns[name])
        return Target(main, name, has_main, found == 1, ~np.isnan(found), ~everywhere)
    if name in dataset.classes:
        return Target(main, name, has_main, model.data.has_label(name), everywhere, ~everywhere)
    if name == BACKGROUND and model.data.placed(main).any():
        return Target(main, name, has_main, everywhere, everywhere, ~everywhere, True, True)
    raise NoSuchPair(main, spurious)
