"""Making the edited photos that a plan asks for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bystander.causes.cause import BACKGROUND_KIND
from bystander.edits.choosing import Change, LeftOut, choose_edit
from bystander.edits.edit import Edit, Picture
from bystander.edits.fills import GREY_FILL
from bystander.edits.photo_set import BACKGROUND, PhotoSet
from bystander.files import seed_of
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.repair.plans import Counts, Move, Plan, four_splits, plan_for

# A move is made on a sample of this range of sizes, whose photos then weigh what the plan wants in all.
MIN_EDITS, MAX_EDITS = 400, 5000
EDITS_PER_WANTED = 2


def edits_for(wanted: float) -> int:
    return int(np.clip(EDITS_PER_WANTED * wanted, MIN_EDITS, MAX_EDITS))


def plan_of(target: Target, chosen: np.ndarray) -> Plan:
    chosen = chosen & target.known
    return plan_for(Counts.of(target.has_main[chosen], target.present[chosen]), target.label_can_change)


def splits_of(target: Target) -> np.ndarray:
    """A number for the split that each photo is in."""
    return 2 * target.has_main + target.present


def sources_of(target: Target, move: Move, chosen: np.ndarray) -> np.ndarray:
    return four_splits(target.has_main, target.present)[move.source] & chosen & target.known


def training_edits(model: LoadedModel, target: Target, fill: str) -> dict[Move, dict[int, Picture]]:
    if not target.has_masks:
        return {}
    train = model.exposure.fitting
    plan, augmenter = plan_of(target, train), Augmenter.of(model, target, train, fill)
    return {
        move: augmenter.pictures(move, sources_of(target, move, train), edits_for(plan.added(move)))
        for move in plan.probabilities
    }


@dataclass(frozen=True)
class Augmenter:
    main: str
    spurious: str
    photo_set: PhotoSet
    # Flags the photos that may lend pixels.
    lending: np.ndarray
    is_background: bool = False
    fill: str = GREY_FILL

    @classmethod
    def of(cls, model: LoadedModel, target: Target, lending: np.ndarray, fill: str) -> "Augmenter":
        if target.cause_kind == BACKGROUND_KIND:
            lending = lending & model.data.clean_donors(target.main)
        return cls(
            target.main,
            target.spurious,
            model.data.photo_set,
            lending,
            target.cause_kind == BACKGROUND_KIND,
            fill,
        )

    def pictures(self, move: Move, sources: np.ndarray, most: int) -> dict[int, Picture]:
        """From the place of each source that could be edited to its edited picture."""
        pictures: dict[int, Picture] = {}
        for index in sorted(
            np.flatnonzero(sources).tolist(), key=lambda at: seed_of("augment", self.photo_set.photos[at].digest)
        ):
            if len(pictures) < most and (edit := self._edit(move, index)):
                pictures[index] = Picture(self.photo_set.photos[index].digest, edit)
        return pictures

    @cached_property
    def _donors(self) -> dict[str, np.ndarray]:
        photos = self.photo_set.photos
        lenders = sorted(np.flatnonzero(self.lending).tolist(), key=lambda at: photos[at].digest)
        names = {self.main, self.spurious, self.photo_set.subject or self.main}
        donors = {name: np.array([at for at in lenders if name in photos[at].sample.objects], int) for name in names}
        return (
            donors | {BACKGROUND: donors[self.photo_set.subject] if self.photo_set.subject else np.array(lenders, int)}
            if self.is_background
            else donors
        )

    def _edit(self, move: Move, index: int) -> Edit | None:
        edit = choose_edit(self.photo_set.layout(index), self._change(move, index))
        return None if isinstance(edit, LeftOut) else edit

    def _change(self, move: Move, index: int) -> Change:
        changed, other = (self.main, self.spurious) if move.changes_main else (self.spurious, self.main)
        if not (self.is_background or move.adds):
            # A photo that loses its label must lose all of Main, whatever box of Spurious lies over it.
            return Change("hide", changed, None if move.changes_main else other, fill=self.fill)
        donors = self.photo_set.draw_donors(self._donors[changed], index, changed)
        return Change("swap" if self.is_background else "paste", changed, other, donors=donors)
