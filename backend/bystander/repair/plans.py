"""How many edits make Main independent of Spurious: SPIRE's three settings."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from bystander.records import Record

BALANCED_WITHIN = 0.05
Split = Literal["both", "just_main", "just_spurious", "neither"]


class Counts(NamedTuple):
    both: float
    just_main: float
    just_spurious: float
    neither: float

    @classmethod
    def of(cls, main: np.ndarray, spurious: np.ndarray) -> "Counts":
        return cls(*(int(flags.sum()) for flags in four_splits(main, spurious).values()))


def four_splits(main: np.ndarray, spurious: np.ndarray) -> dict[Split, np.ndarray]:
    return {
        "both": main & spurious,
        "just_main": main & ~spurious,
        "just_spurious": ~main & spurious,
        "neither": ~main & ~spurious,
    }


class Move(NamedTuple):
    """An edit that takes a photo from one split to another by hiding or pasting one object."""

    source: Split
    target: Split

    @property
    def changes_main(self) -> bool:
        return has_main(self.source) != has_main(self.target)

    @property
    def adds(self) -> bool:
        return self.target == "both" or self.source == "neither"


AGREEING: tuple[Split, ...] = ("both", "neither")
DISAGREEING: tuple[Split, ...] = ("just_main", "just_spurious")
ALL_MOVES = [Move(*ends) for one in AGREEING for other in DISAGREEING for ends in ((one, other), (other, one))]


def has_spurious(split: Split) -> bool:
    return split in ("both", "just_spurious")


def has_main(split: Split) -> bool:
    return split in ("both", "just_main")


class MoveFacts(Record):
    source: Split
    target: Split

    @property
    def move(self) -> Move:
        return Move(self.source, self.target)


class WantedEdits(MoveFacts):
    wanted: float


class PlanFacts(Record):
    """A plan as it is stored."""

    setting: int
    counts: dict[str, float]
    counts_after: dict[str, float]
    delta: float | None
    capped: bool
    moves: list[WantedEdits]


@dataclass(frozen=True)
class Plan:
    setting: int
    counts: Counts
    # The chance that a photo of the move's source split gets that edit.
    probabilities: dict[Move, float] = field(default_factory=dict)
    # The number of edits of each kind that independence needs; None where no number would do.
    delta: float | None = 0.0
    # True where there are too few photos to edit, so that some correlation remains.
    capped: bool = False

    def added(self, move: Move) -> float:
        return self.probabilities[move] * getattr(self.counts, move.source)

    @property
    def counts_after(self) -> Counts:
        after = self.counts._asdict()
        for move in self.probabilities:
            after[move.target] += self.added(move)
        return Counts(**after)

    def facts(self) -> PlanFacts:
        return PlanFacts(
            setting=self.setting,
            counts=self.counts._asdict(),
            counts_after=self.counts_after._asdict(),
            delta=self.delta,
            capped=self.capped,
            moves=[
                WantedEdits(source=move.source, target=move.target, wanted=self.added(move))
                for move in self.probabilities
            ],
        )


def setting_2(counts: Counts) -> Plan:
    both, just_main, just_spurious, neither = counts
    association = both * neither - just_main * just_spurious
    if association == 0:
        return Plan(2, counts)
    if association > 0:
        lone = just_main + just_spurious
        delta = (math.sqrt(lone**2 + 4 * association) - lone) / 2
        moves = (Move("both", "just_main"), Move("both", "just_spurious"))
        return Plan(2, counts, dict.fromkeys(moves, min(delta / both, 1.0)), delta, delta > both)
    onto_main, onto_neither = Move("just_main", "both"), Move("neither", "just_spurious")
    if neither <= just_main:
        # No equal number of pastes reaches independence here. Pasting onto every photo moves towards it,
        # and is what the cap gives as Neither falls to the size of Just Main.
        return Plan(2, counts, {onto_main: 1.0} | ({onto_neither: 1.0} if neither else {}), None, True)
    delta = -association / (neither - just_main)
    used = min(delta, just_main)
    return Plan(2, counts, {onto_main: used / just_main, onto_neither: used / neither}, delta, delta > just_main)


def setting_1(counts: Counts) -> Plan:
    """For balanced classes, where P(Main) and P(Spurious) are both a half."""
    p = counts.both / (counts.both + counts.just_spurious)
    sources, targets, share = (AGREEING, DISAGREEING, p) if p > 0.5 else (DISAGREEING, AGREEING, 1 - p)
    probability = (2 * share - 1) / (2 * share)
    moves = {Move(source, target): probability for source in sources for target in targets if probability}
    return Plan(1, counts, moves, probability * getattr(counts, sources[0]))


def setting_3(counts: Counts) -> Plan:
    """Where no edit can change the label: a copy of every photo, with Spurious toggled."""
    moves = [move for move in ALL_MOVES if not move.changes_main and getattr(counts, move.source)]
    return Plan(3, counts, dict.fromkeys(moves, 1.0), None)


def plan_for(counts: Counts, label_can_change: bool) -> Plan:
    if not label_can_change:
        return setting_3(counts)
    shares = [(counts.both + other) / max(sum(counts), 1) for other in (counts.just_main, counts.just_spurious)]
    return setting_1(counts) if all(abs(share - 0.5) <= BALANCED_WITHIN for share in shares) else setting_2(counts)
