"""Groups of one class's photos that might be slices, and what the model does on each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bystander.causes.gap import MIN_UNUSUAL, Responses, lower_score_test
from bystander.slices.cohorts import MIN_PHOTOS, MISSES, Cohort
from bystander.slices.partitions import UNKNOWN, Partition, Value
from bystander.slices.results import SliceFigures

# The commonest values that make up this share of a class are its usual photos.
USUAL_SHARE = 0.5
# A cause is common in another class that has this share of it, and this many times the slice's own class's.
COMMON_SHARE, COMMON_RATIO = 0.4, 1.5


@dataclass(frozen=True, eq=False)
class Candidate:
    """Each array follows the cohort's photos."""

    cohort: Cohort
    source: str
    value: Value
    # No classifier's answer has a part in these two, or the figures would be mostly selection.
    member: np.ndarray
    usual: np.ndarray
    clarity: np.ndarray
    # The photos that it is measured on.
    counted: np.ndarray
    # False where those had a part in finding it.
    is_held_out: bool = True
    usual_name: str | None = None
    keywords: tuple[str, ...] = ()
    # Over the whole pool: the photos that have it, and those for which that is known.
    in_pool: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def name(self) -> str:
        return self.value.name or ""

    @cached_property
    def shown(self) -> np.ndarray:
        return self.member & self.cohort.measured

    @property
    def rows(self) -> np.ndarray:
        """Of the pool, the clearest first."""
        places = np.flatnonzero(self.shown)
        return self.cohort.rows[places[np.argsort(-self.clarity[places], kind="stable")]]

    @cached_property
    def errors(self) -> int:
        return int((self.member & self.counted & ~self.cohort.correct).sum())

    @cached_property
    def figures(self) -> SliceFigures:
        said = Responses(self.cohort.correct[self.counted], self.cohort.groups[self.counted])
        figures = SliceFigures.of(said, self.member[self.counted], self.usual[self.counted])
        return figures.model_copy(update={"size": int(self.shown.sum()), "held_out": self.is_held_out})

    @cached_property
    def p_value(self) -> float:
        return self.p_value_against(self.usual)

    def p_value_against(self, others: np.ndarray) -> float:
        """That it is no worse than those of these photos that are not its own."""
        cohort, others = self.cohort, others & self.counted & ~self.member
        return lower_score_test(
            Responses(cohort.correct, cohort.groups, cohort.sureness), self.member & self.counted, others
        )

    def mistaken_for(self) -> tuple[str | None, float | None]:
        """The commonest wrong answer, and its share of the mistakes."""
        said, wrong = self.cohort.pool.said, self.cohort.rows[self.shown & ~self.cohort.correct]
        if said is None or not len(wrong):
            return None, None
        names, counts = np.unique(said[wrong], return_counts=True)
        return str(names[counts.argmax()]), float(counts.max() / len(wrong))

    def common_in(self) -> tuple[str | None, float | None]:
        """The class that the cause is a sign of, and its share there. The one that it is mistaken for comes first."""
        if self.in_pool is None or self.value.lacks:
            return None, None
        pool, (present, known) = self.cohort.pool, self.in_pool
        counts = pool.labels[known & pool.usual].sum(axis=0)
        shares = pool.labels[present & pool.usual].sum(axis=0) / np.maximum(counts, 1)
        own = present[self.cohort.rows][pool.usual[self.cohort.rows]].sum() / max(pool.usual[self.cohort.rows].sum(), 1)
        is_common = (counts >= MIN_PHOTOS) & (shares >= max(COMMON_SHARE, COMMON_RATIO * own))
        if pool.task == "multilabel":
            is_common &= (np.arange(len(shares)) == self.cohort.column) & (self.cohort.side != MISSES)
        if not is_common.any():
            return None, None
        column = int((is_common * (shares + (np.array(pool.classes) == self.mistaken_for()[0]))).argmax())
        return pool.classes[column], float(shares[column])


def candidates_of(cohort: Cohort, partition: Partition) -> Iterator[Candidate]:
    places, measured = partition.places[cohort.rows], cohort.measured
    known = places != UNKNOWN
    sizes = np.bincount(places[known & measured], minlength=len(partition.values))
    taught = known & cohort.pool.usual[cohort.rows]
    counts = np.bincount(places[taught], minlength=len(sizes)) if taught.sum() >= MIN_PHOTOS else sizes
    commonest = np.argsort(-counts, kind="stable")
    commonest = commonest[: np.searchsorted(counts[commonest].cumsum(), USUAL_SHARE * counts.sum()) + 1]
    for place, value in enumerate(partition.values):
        # The lack of a thing is worth naming only where the thing is usual.
        if not value.name or sizes[place] < MIN_UNUSUAL or (value.lacks and place in commonest):
            continue
        member, is_unusual = places == place, place not in commonest and sizes[commonest].sum() >= MIN_PHOTOS
        usual = np.isin(places, commonest) if is_unusual else known & ~member
        if (usual & measured).sum() >= MIN_UNUSUAL:
            yield Candidate(
                cohort,
                partition.source,
                value,
                member,
                usual,
                partition.clarity[cohort.rows],
                measured,
                usual_name=partition.values[commonest[0]].name if is_unusual and len(commonest) == 1 else None,
                in_pool=(partition.places == place, partition.places != UNKNOWN),
            )
