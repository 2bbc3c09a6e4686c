"""What a repair, and the preview of one, give."""

from bystander.loading.results import ModelProvenance
from bystander.records import Record
from bystander.repair.plans import MoveFacts, PlanFacts

# The user's model, the same retraining with no mitigation, and the repair.
MODELS = ("before", "control", "after")
IMPROVED = "improved"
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
    conclusion: str
    reason: str
    fixed: int
    broken: int
    threshold: float | None


class Candidate(Record):
    strategy: str
    gain: float | None
    cost: float | None


class Counterfactual(MoveFacts):
    """Each model's accuracy before and after one move."""

    photos: int
    original: dict[str, float]
    edited: dict[str, float]


class ChoiceFacts(Record):
    strategy: str
    why: str
    candidates: list[Candidate]
    budget: float
    unknown_photos: int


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
    also_score: str | None


class RepairSummary(ModelProvenance):
    labelled: list[tuple[str, ...]]
    options: RepairSettings
    patterns: list[RepairedPattern]
    classes: list[ClassChange]
    weights_file: str
    # The files that the model's library needs beside its weights.
    companions: list[str]
