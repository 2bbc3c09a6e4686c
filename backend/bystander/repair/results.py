"""What a repair, and the preview of one, give."""

from bystander.loading.results import ModelProvenance
from bystander.records import Record
from bystander.release.results import Judgement, PatternCheck, StoredWeights
from bystander.repair.plans import MoveFacts, PlanFacts

# The user's model, the same retraining with no mitigation, and the repair.
MODELS = ("before", "control", "after")
IMPROVED = "improved"
PARTLY_REPAIRED = "partly repaired"
OVER_BUDGET = "over budget"
MIXED = "mixed"
UNCLEAR = "no clear change"
LEFT_AS_IT_IS = "leave as it is"
UNVERIFIED = "unverified"


class TargetFacts(Record):
    main: str
    spurious: str
    # The id of the slice that Spurious stands for.
    slice: str | None
    has_masks: bool
    # For a slice: whether CLIP tells which photos show it.
    is_estimate: bool = True


class SampleEdit(MoveFacts):
    photo: str
    edit: str


class PlannedRepair(TargetFacts):
    # None until a scan or a preview has counted the photos.
    plan: PlanFacts | None
    samples: list[SampleEdit]


class PlanSummary(ModelProvenance):
    labelled: list[tuple[str, ...]]
    plans: list[PlannedRepair]


class Measures(Record):
    """Of one model. None is what too few photos leave unmeasured."""

    ap: float | None = None
    balanced_ap: float | None = None
    recall_gap: float | None = None
    hallucination_gap: float | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    worst_accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    intervals: dict[str, tuple[float, float] | None]


class Difference(Record):
    value: float
    interval: tuple[float, float]


class MixCost(Record):
    """The ordinary measure on the training mix, of the user's model and of the repair, which the budget is held to."""

    measure: str
    before: float
    after: float
    # Of before less after.
    interval: tuple[float, float]
    # Where Spurious is only estimated, so is the mix, and the cost runs low. That on train itself runs high.
    lost_on_train: float | None = None

    @property
    def lost(self) -> float:
        return self.before - self.after


class PatternScores(Record):
    """On unseen, unedited photos."""

    # Whether each of the four splits has enough photos.
    verified: bool
    test_counts: dict[str, int]
    # By model, then by measure.
    curves: dict[str, dict[str, list[float]]]
    before: Measures
    control: Measures
    after: Measures
    after_minus_before: dict[str, Difference | None]
    after_minus_control: dict[str, Difference | None]
    # None where too few photos are unseen, and in format 1.
    training_mix: MixCost | None = None
    conclusion: str = UNVERIFIED
    reason: str = ""
    fixed: int
    broken: int
    threshold: float | None


class CandidateFacts(Record):
    """Against the user's model; in format 1, against plain retraining."""

    strategy: str
    gain: float | None
    cost: float | None
    # What it leaves of the shift, on training photos that it was not fitted on.
    shift: float | None = None


class Counterfactual(MoveFacts):
    """Each model's accuracy before and after one move."""

    photos: int
    original: dict[str, float]
    edited: dict[str, float]


class ChoiceFacts(Record):
    strategy: str
    why: str
    candidates: list[CandidateFacts]
    budget: float
    unknown_photos: int
    # Whether the fit was held near the user's head, and not near zero.
    held_near_own: bool | None = None


class RepairedPattern(TargetFacts, ChoiceFacts, PatternScores):
    plan: PlanFacts
    counterfactuals: list[Counterfactual]
    # On the second test set, where there is one and it has this pair.
    elsewhere: PatternScores | None = None


class ClassChange(Record):
    name: str
    images: int
    ap_before: float
    ap_after: float
    recall_before: float
    recall_after: float


class RepairSettings(Record):
    """The options that a repair ran with."""

    strategy: str | dict[str, str]
    budget: float | None
    fill: str
    all_layers: bool
    last_block: bool = False
    also_score: str | None


class RepairSummary(ModelProvenance, StoredWeights):
    labelled: list[tuple[str, ...]]
    options: RepairSettings
    patterns: list[RepairedPattern]
    classes: list[ClassChange]
    # The gate's word on the repaired weights. Format 1 has none.
    check: Judgement | None = None
    # The files that the model's library needs beside its weights.
    companions: list[str]

    def check_of(self, pattern: RepairedPattern) -> PatternCheck | None:
        return self.check.of_pattern(pattern.main, pattern.spurious, pattern.slice) if self.check else None
