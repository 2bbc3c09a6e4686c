"""What the gate and a comparison give."""

from bystander.loading.results import Accuracy, ModelFacts, ModelProvenance
from bystander.records import Record

PASS, FAIL, NOT_TESTED = "pass", "fail", "not tested"


class PatternCheck(Record):
    main: str
    spurious: str
    probe: str | None
    images: int | None
    excess: float | None
    excess_high: float | None
    # None for a pattern that nobody has judged.
    verdict: str | None
    result: str
    reason: str
    recall: float | None = None
    recall_when_judged: float | None = None


class Judgement(Record):
    result: str
    limit: float
    recall_drop: float
    patterns: list[PatternCheck]


class CheckSummary(ModelProvenance, Judgement):
    accuracy: Accuracy


class PairedChange(Record):
    """The other model less the audited one. None where it was not measured."""

    images: int | None = None
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None


class ComparedPattern(PairedChange):
    main: str
    spurious: str
    probe: str
    status: str
    flip_rate: float | None = None
    other_flip_rate: float | None = None
    control_rate: float | None = None
    other_control_rate: float | None = None


class ComparedSlice(PairedChange):
    id: str
    label: str
    side: str
    caption: str
    accuracy: float
    other_accuracy: float


class ComparisonSummary(ModelProvenance):
    name: str
    repair: int | None
    fill: str
    unseen_only: bool
    other_model: ModelFacts
    accuracy: Accuracy
    other_accuracy: Accuracy
    patterns: list[ComparedPattern]
    slices: list[ComparedSlice]
