"""What is labelled spurious, as flags on an audit's photos."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bystander.data.attributes import attribute_names, presence
from bystander.data.names import NameIndex
from bystander.edits.cast import BACKGROUND
from bystander.edits.edit import Picture
from bystander.errors import BystanderError
from bystander.loading.model import Bench, Work
from bystander.repair.augmenting import Augmenter, edits_for
from bystander.repair.plans import Counts, Move, Plan, four_splits, plan_for
from bystander.store.verdicts import PAIR, Verdict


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

    def plan(self, chosen: np.ndarray) -> Plan:
        chosen = chosen & self.known
        return plan_for(Counts.of(self.has_main[chosen], self.present[chosen]), self.label_can_change)

    def sources(self, move: Move, chosen: np.ndarray) -> np.ndarray:
        return four_splits(self.has_main, self.present)[move.source] & chosen & self.known

    def augmenter(self, bench: Bench, lending: np.ndarray, fill: str, blended: bool = False) -> Augmenter:
        return Augmenter(self.main, self.spurious, bench.cast, lending, self.is_background, fill, blended)

    def training_edits(self, bench: Bench, fill: str, most: int | None = None) -> dict[Move, dict[int, Picture]]:
        if not self.has_masks:
            return {}
        train = bench.exposure.fitting
        plan, augmenter = self.plan(train), self.augmenter(bench, train, fill)
        return {
            move: augmenter.pictures(move, self.sources(move, train), most or edits_for(plan.added(move)))
            for move in plan.probabilities
        }

    def describe(self) -> dict[str, Any]:
        return {"main": self.main, "spurious": self.spurious, "slice": self.slice_id, "has_masks": self.has_masks}


def labelled_spurious(work: Work) -> list[Verdict]:
    labelled = work.folder.verdicts.labelled_spurious()
    if not labelled:
        raise BystanderError("Nothing is labelled spurious yet. Label a pattern or a slice with `bystander label`.")
    return labelled


def targets_of(bench: Bench, labelled: list[Verdict]) -> list[Target]:
    @cache
    def embedder() -> Any:
        from bystander.slices.asking import embedder_for

        return embedder_for(bench)

    return [
        pair_target(bench, *each.subject.names)
        if each.subject.kind == PAIR
        else _slice(bench, embedder(), each.details or {})
        for each in labelled
    ]


def _class_named(bench: Bench, name: str, spurious: str) -> str:
    if (main := NameIndex(bench.decisions.classes).match(name)) is None:
        raise NoSuchPair(name, spurious)
    return main


class NoSuchPair(BystanderError):
    def __init__(self, main: str, spurious: str) -> None:
        super().__init__(
            f"({main}, {spurious}) is labelled spurious, but the model and this data have no such pair. "
            "Check the data, or withdraw that verdict with `bystander label ... none`."
        )


def pair_target(bench: Bench, main: str, spurious: str) -> Target:
    main, samples, dataset = (
        _class_named(bench, main, spurious),
        [photo.sample for photo in bench.photos],
        bench.dataset,
    )
    has_main, everywhere = bench.has_label(main), np.ones(len(samples), dtype=bool)
    columns = attribute_names(samples)
    name = NameIndex([*dataset.objects, *columns, *dataset.classes]).match(spurious) or spurious
    if name in dataset.objects:
        # Hiding or pasting Main leaves a label only where "no Main" is an answer that the model can give.
        rivals = set(bench.decisions.classes) - {main}
        has_no = bench.task == "multilabel" or (len(rivals) == 1 and not rivals & set(dataset.objects))
        can_change = has_no and main in dataset.objects
        return Target(
            main, name, has_main, bench.has_object(name), bench.was_searched(name), ~everywhere, True, False, can_change
        )
    if name in columns:
        found = presence(samples, *columns[name])
        return Target(main, name, has_main, found == 1, ~np.isnan(found), ~everywhere)
    if name in dataset.classes:
        return Target(main, name, has_main, bench.has_label(name), everywhere, ~everywhere)
    if name == BACKGROUND and bench.placed(main).any():
        return Target(main, name, has_main, everywhere, everywhere, ~everywhere, True, True)
    raise NoSuchPair(main, spurious)


def _slice(bench: Bench, embedder: Any, saved: dict[str, Any]) -> Target:
    from bystander.slices.asking import attribute_of

    main, attribute = _class_named(bench, saved["label"], saved["caption"]), attribute_of(bench, embedder, saved)
    known = np.ones(len(bench.photos), dtype=bool)
    return Target(
        main,
        saved["caption"],
        bench.has_label(main),
        attribute.odds > 0,
        known,
        attribute.defining,
        slice_id=saved["id"],
    )
