"""What the gate and a comparison give."""

from collections.abc import Iterable

from bystander.config import CheckConfig
from bystander.edits.fills import BLURRED
from bystander.loading.results import ModelFacts, ModelProvenance
from bystander.models.results import Accuracy, Cost
from bystander.patterns.probes import words_of
from bystander.records import Record, Summary
from bystander.statistics import Estimate

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
SEVERITY = (PASS, INCONCLUSIVE, FAIL)


class Ruling(Record):
    """One line of a judgement."""

    result: str
    reason: str
    # What to try next, where it is no pass.
    advice: str | None = None
    # Where it is inconclusive: about how many such photos would settle it, in all.
    photos_needed: int | None = None


class ModelCheck(Ruling):
    """Of the whole model's headline measure, or of one class."""

    name: str
    is_class: bool = False


class Reliance(Record):
    """How far one model leans on Spurious, by one probe and fill. Intervals are of 95%; up to format 2, of 90%."""

    probe: str
    fill: str | None
    images: int
    flip_rate: float
    # The share of detections that the edit takes away, at the control's area.
    lost: float | None
    control_rate: float
    shift: Estimate
    excess: Estimate

    def edit_name(self, spurious: str) -> str:
        if self.fill is None:
            return words_of(self.probe).label(spurious)
        return f"{spurious} {'blurred' if self.fill == BLURRED else 'greyed out'}"


class PatternCheck(Ruling):
    """Of one cause. The figures of edits are those of the probe and fill under which it does worst."""

    main: str
    spurious: str
    probe: str | None = None
    images: int | None = None
    excess: float | None = None
    excess_high: float | None = None
    shift: float | None = None
    shift_low: float | None = None
    shift_high: float | None = None
    # None for a pattern that nobody has judged.
    verdict: str | None
    slice: str | None = None
    recall: float | None = None
    recall_when_judged: float | None = None
    # By every probe and fill; and likewise for the audited model, where that is another.
    measured: list[Reliance] = []
    audited: list[Reliance] = []
    # What the cause costs this model, and the audited one where that is another.
    cost: Cost | None = None
    audited_cost: Cost | None = None
    # The audited model's shift less this one's, on the same photos.
    shift_removed: Estimate | None = None


class Judgement(Record):
    result: str
    limit: float
    recall_drop: float
    patterns: list[PatternCheck]
    # A check of format 1 has none of the rest.
    reason: str = ""
    accuracy_drop: float | None = None
    whole_model: list[ModelCheck] = []
    # How many photos it was held on, and whether those are known to be unseen.
    photos: int | None = None
    on_unseen: bool | None = None
    # What it went by: each pair and slice with a verdict, by its names, and [check] as audit.toml had it.
    verdicts: list[tuple[tuple[str, ...], str]] | None = None
    configured: CheckConfig | None = None

    def of_pattern(self, main: str, spurious: str, slice_id: str | None = None) -> PatternCheck | None:
        named = (each for each in self.patterns if (each.main, each.spurious, each.slice) == (main, spurious, slice_id))
        return next(named, None)


def worst_result(rulings: Iterable[Ruling]) -> str:
    return max((ruling.result for ruling in rulings), key=SEVERITY.index, default=PASS)


class CheckSummary(ModelProvenance, Judgement):
    accuracy: Accuracy
    # Of the repair or the checkpoint that was checked. None for the audited model.
    name: str | None = None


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
    fill: str | None = None
    shift: float | None = None
    other_shift: float | None = None
    # The gate's word on the pair, where it has one.
    result: str | None = None


class ComparedSlice(PairedChange):
    id: str
    label: str
    side: str
    caption: str
    accuracy: float
    other_accuracy: float
    result: str | None = None


class ComparisonSummary(ModelProvenance):
    name: str
    repair: int | None
    # Of format 1, which used one fill for all and had no judgement.
    fill: str | None = None
    check: Judgement | None = None
    unseen_only: bool
    other_model: ModelFacts
    accuracy: Accuracy
    other_accuracy: Accuracy
    patterns: list[ComparedPattern]
    slices: list[ComparedSlice]


class Measured(ModelProvenance):
    """As much of a scan's or a slicing's summary as a baseline needs."""

    accuracy: Accuracy


class StoredWeights(Summary):
    """As much of a repair's summary as it takes to load it."""

    weights_file: str
    weights_sha256: str | None = None
    # The repaired model's; format 1 has none.
    repaired_digest: str | None = None
