"""What the spurious causes are worth to a model on the photos as they come. On the balanced mix, it is nothing.

A class whose photos are unusual in a share u has, on that mix, its accuracy less (1/2 - u) times the cause's cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bystander.findings.targets import Target
from bystander.models.results import Cost
from bystander.release.results import PatternCheck
from bystander.statistics import Estimate, average, difference

NOTHING = Estimate(0, 0, 0)
# Of a model whose figures travelled without the cause's cost.
UNKNOWN = Estimate(0, 0, 0.5)


@dataclass(frozen=True)
class Worth:
    """In accuracy: to the audited model, and to the one that is checked."""

    then: Estimate = NOTHING
    now: Estimate = NOTHING

    @property
    def given_up(self) -> Estimate:
        return difference(self.then, self.now)


@dataclass(frozen=True)
class BalancedMix:
    overall: Worth = Worth()
    # By class: on the photos that have it, and on those that do not.
    recall: dict[str, Worth] = field(default_factory=dict)
    false_alarms: dict[str, Worth] = field(default_factory=dict)

    @classmethod
    def of(cls, targets: Sequence[Target], checks: Sequence[PatternCheck], photos: np.ndarray) -> "BalancedMix":
        """Causes that touch one class may be one and the same, so for each class the costliest alone counts."""
        overall, recall, false_alarms = [Worth()], dict[str, Worth](), dict[str, Worth]()
        for target, check in zip(targets, checks, strict=True):
            is_softmax, sides = target.model.task == "multiclass", [_worth(target, check, at, photos) for at in (0, 1)]
            for name in target.model.outputs.classes if is_softmax else target.classes:
                own, others = sides if name in target.classes else (sides[1], _costliest(sides))
                recall[name] = _costliest([own, *filter(None, [recall.get(name)])])
                false_alarms[name] = _costliest([others, *filter(None, [false_alarms.get(name)])])
            if is_softmax and photos.any():
                shares = [2 * target.side(at)[photos].mean() for at in (0, 1)]
                parts = [
                    (side.then.times(share), side.now.times(share)) for side, share in zip(sides, shares, strict=True)
                ]
                overall.append(Worth(*map(average, zip(*parts, strict=True))))
        return cls(_costliest(overall[::-1]), recall, false_alarms)


def _costliest(worths: Sequence[Worth]) -> Worth:
    return max(worths, key=lambda each: (each.then.value, each.then.high))


def _worth(target: Target, check: PatternCheck, side: int, photos: np.ndarray) -> Worth:
    own = target.side(side) & photos
    if target.usual[side] is None or not own.any():
        return Worth()
    then, now, to_even = check.audited_cost, check.cost, 0.5 - float(target.unusual[own].mean())
    if target.saved.model == target.model.classifier.digest:
        then = then or now
    if then is None:
        return Worth(UNKNOWN.times(2 * max(to_even, 0)))
    is_softmax = target.model.task == "multiclass"
    if then.from_real_photos or not (is_softmax or side == 0):
        return Worth(*(_on_side(cost, side, is_softmax).times(to_even) for cost in (then, now)))
    # The edits showed more than the real photos, so those that seem unusual are mostly not.
    return Worth(then.gap.times(0.5), now.gap.times(0.5) if now and now.gap.value > 0 else NOTHING)


def _on_side(cost: Cost | None, side: int, is_softmax: bool) -> Estimate:
    return (cost and (cost.sides[side] or (cost.gap if is_softmax or side == 0 else None))) or NOTHING
