"""How often a model is right, as it is stored."""

from typing import Annotated

from pydantic import Field

from bystander.records import Record
from bystander.statistics import Estimate

# The gate compares with these, and would let any model pass against NaN.
Rate = Annotated[float, Field(ge=0, le=1 + 1e-9)]


class ClassAccuracy(Record):
    name: str
    images: int
    ap: Rate
    recall: Rate
    # None where every photo has the class.
    false_alarm_rate: Rate | None = None


class Accuracy(Record):
    on_unseen: bool
    images: int
    mean_ap: Rate | None
    # None but for a softmax.
    top_1: Rate | None
    classes: list[ClassAccuracy]

    def of_class(self, name: str) -> ClassAccuracy | None:
        return next((each for each in self.classes if each.name == name), None)


def headline_measure(*accuracies: Accuracy) -> tuple[str, list[float | None]]:
    """The name of the measure that all of these have, and each one's value."""
    if any(accuracy.top_1 is None for accuracy in accuracies):
        return "Mean AP", [accuracy.mean_ap for accuracy in accuracies]
    return "Accuracy", [accuracy.top_1 for accuracy in accuracies]


class Cost(Record):
    """What one cause costs one model, in accuracy. Each estimate has its 95% interval."""

    usual: Estimate
    unusual: Estimate
    # The first less the second.
    gap: Estimate
    # False where the figure for unusual photos comes from edited ones.
    from_real_photos: bool
    # The real unseen photos of each kind, and the right answers among the unusual.
    usual_photos: int = 0
    unusual_photos: int = 0
    unusual_right: int = 0
    # The gap among real photos of the cause's classes, and among the others. None where too few are unusual.
    sides: tuple[Estimate | None, Estimate | None] = (None, None)
    # For each probe, how much of the real photos' drop in score its edit gives. Empty where they show no drop.
    edit_strengths: dict[str, float] = {}
