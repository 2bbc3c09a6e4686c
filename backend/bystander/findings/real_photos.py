"""How a model does on a cause's usual and unusual photos, as they are. This shows harm, and not its reason."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bystander.causes.gap import MIN_UNUSUAL, Gap, Responses, gap_between, lower_score_test, pooled
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.statistics import LEVEL, Estimate, average, rate

# A p-value under which lower scores are not noise. It is under the usual one, since an audit holds many causes.
SURE = 0.01


def responses_of(model: LoadedModel, logits: np.ndarray, main: str) -> tuple[Responses, np.ndarray]:
    """With flags for the photos that were run and have a right answer. Under a softmax, `main` makes no difference."""
    outputs, groups = model.outputs, model.data.groups
    if model.task == "multilabel":
        has_main = model.labels[:, outputs.classes.index(main)]
        scores = logits[:, outputs.columns[main]].max(axis=1) - scipy.special.logit(outputs.thresholds[main])
        margins = np.nan_to_num(np.where(has_main, scores, -scores))
        return Responses((scores >= 0) == has_main, groups, margins, has_main.astype(int)), ~np.isnan(scores)
    is_right, is_spare = np.zeros(logits.shape, dtype=bool), np.ones(logits.shape[1], dtype=bool)
    for column, name in enumerate(outputs.classes):
        is_right[:, outputs.columns[name]], is_spare[outputs.columns[name]] = model.labels[:, [column]], False
    is_labelled = model.labels.any(axis=1)
    # A softmax's one spare output means "none of these". With none or many, a photo of no class has no right answer.
    is_right[~is_labelled] = is_spare & (outputs.spare_outputs == 1)
    with np.errstate(invalid="ignore"):
        margins = logits.max(axis=1, where=is_right, initial=-np.inf) - logits.max(
            axis=1, where=~is_right, initial=-np.inf
        )
    usable, strata = np.isfinite(margins), np.where(is_labelled, model.labels.argmax(axis=1), len(outputs.classes))
    right = is_right[np.arange(len(logits)), logits.argmax(axis=1)]
    return Responses(right, groups, np.where(usable, margins, 0), strata), usable


@dataclass(frozen=True, eq=False)
class RealPhotos:
    """Each array has an entry for every photo."""

    said: Responses
    # 0 for the photos of the cause's classes, 1 for the others, and -1 for those that cannot be used.
    sides: np.ndarray
    present: np.ndarray
    # As in `Target`.
    usual: tuple[bool | None, bool | None]
    # The unseen photos that the figures are from.
    photos: np.ndarray
    # Under a softmax a threshold only moves mistakes from one side to the other, so only their mean is held.
    is_softmax: bool

    @classmethod
    def of(cls, target: Target, said: Responses, usable: np.ndarray, photos: np.ndarray) -> "RealPhotos":
        sides = np.select([target.side(0) & usable, target.side(1) & usable], [0, 1], -1)
        is_softmax = target.model.task == "multiclass"
        return cls(said.within(target.in_classes), sides, target.present, target.usual, photos, is_softmax)

    @cached_property
    def measured_sides(self) -> list[int]:
        return [at for at, has in enumerate(self.usual) if has is not None and (self.photos & (self.sides == at)).any()]

    def kinds(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The unusual photos of a side, and its usual ones, seen or not."""
        own = (self.sides == side) & (self.usual[side] is not None)
        return own & (self.present != self.usual[side]), own & (self.present == self.usual[side])

    @property
    def unusual(self) -> np.ndarray:
        return self.kinds(0)[0] | self.kinds(1)[0]

    def gaps_at(self, level: float) -> dict[int, Gap]:
        """By side, where it has photos of both kinds."""
        kinds = {side: [flags & self.photos for flags in self.kinds(side)] for side in self.measured_sides}
        gaps = {side: gap_between(self.said, odd, plain, level, sharpen=True) for side, (odd, plain) in kinds.items()}
        return {side: gap for side, gap in gaps.items() if gap}

    @cached_property
    def gaps(self) -> dict[int, Gap]:
        return self.gaps_at(LEVEL)

    @cached_property
    def counted_sides(self) -> list[int]:
        """Those that are pooled. One side of a multi-label class may have a thousand photos, and the other one."""
        enough = [side for side, gap in self.gaps.items() if gap.unusual_photos >= MIN_UNUSUAL]
        return enough if enough and not self.is_softmax else list(self.gaps)

    def gap_at(self, level: float) -> Gap | None:
        gaps = self.gaps if level == LEVEL else self.gaps_at(level)
        return pooled([gaps[side] for side in self.counted_sides]) if gaps else None

    @cached_property
    def gap(self) -> Gap | None:
        return self.gap_at(LEVEL)

    @property
    def most(self) -> float:
        """The most that the cause may cost. A side with no unusual photo may hide anything."""
        if self.gap is None or len(self.gaps) < len(self.measured_sides):
            return 1.0
        costs = [self.gap.cost] if self.is_softmax else [gap.cost for gap in self.gaps.values()]
        return max(cost.high if None in self.usual else cost.most_size for cost in costs)

    def beside(self, side: int) -> Gap | None:
        """What an edit of this side's photos is held against. None where too few are unusual."""
        gap = self.gap if self.is_softmax and side in self.gaps else self.gaps.get(side)
        return gap if gap and gap.unusual_photos >= MIN_UNUSUAL else None

    @cached_property
    def p_value(self) -> float:
        """That the unusual photos score no lower."""
        return self._test(self.said, self.photos)

    @cached_property
    def p_value_of_all(self) -> float:
        """With the other photos too. A model has partly learnt those by heart, but they can still show a fault."""
        return min(2 * self.p_value, 2 * self._test(self.said.within(self.photos), np.ones_like(self.photos)), 1.0)

    def _test(self, said: Responses, chosen: np.ndarray) -> float:
        if not self.counted_sides:
            return 1.0
        odd, plain = np.logical_or.reduce([self.kinds(side) for side in self.counted_sides]) & chosen
        return lower_score_test(said, odd, plain)

    def usual_rows(self, side: int) -> np.ndarray:
        """The side's usual unseen photos, or the nearest thing to those that it has."""
        own, plain = self.sides == side, self.kinds(side)[1]
        return next((each for each in (plain & self.photos, own & self.photos, plain) if each.any()), own)

    def usual_accuracy(self, side: int) -> Estimate:
        """As `beside`."""
        sides = [rows for at in ((0, 1) if self.is_softmax else (side,)) if (rows := self.usual_rows(at)).any()]
        if not sides:
            return Estimate(1.0, 0.0, 1.0)
        return average([rate(self.said.right[rows], self.said.groups[rows]) for rows in sides])
