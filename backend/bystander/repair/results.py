"""What a repair gives."""

from bystander.loading.results import ModelProvenance
from bystander.models.results import Cost
from bystander.records import Record
from bystander.release.results import Judgement, PatternCheck, StoredWeights
from bystander.repair.plans import MoveFacts, PlanFacts

# The user's model, the repair's backbone under a head that is refitted with no mitigation, and the repair.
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
    # What the cause costs each model; for the audit's own photos, as the gate measured it. Up to format 2, None.
    cost_before: Cost | None = None
    cost_after: Cost | None = None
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
    # None where the user gave none.
    budget: float | None
    # Whether the model was left as it is because of it.
    none_fits: bool = False
    unknown_photos: int
    # Whether the fit was held near the user's head, and not near zero.
    held_near_own: bool | None = None


class RepairedPattern(TargetFacts, ChoiceFacts, PatternScores):
    plan: PlanFacts
    # Up to format 2.
    counterfactuals: list[Counterfactual] = []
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
    base: str | None = None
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
