"""What `collect` gives."""

from bystander.loading.results import ModelProvenance
from bystander.records import Record


class Need(Record):
    """The unusual photos of one class."""

    cause: str
    label: str
    # False for the photos that lack a multi-label class.
    has_label: bool
    has_cause: bool
    # How many there are in train and in the split that the gate uses, and about how many more each needs.
    train: int
    add_to_train: int
    val: int
    add_to_val: int
    # Of the class's usual photos, where the gate has too few of those as well.
    add_usual_to_val: int


class PoolPhoto(Record):
    path: str
    # The need that it is likeliest to fill, and that chance. The class is a guess, for a person to check.
    cause: str
    label: str
    has_label: bool
    has_cause: bool
    score: float


class PoolCause(Record):
    cause: str
    classes: list[str]
    # Of the photos that have it. The pool's is an estimate.
    train_share: float
    pool_share: float
    # How often the model answers one of `classes` in the pool, with the cause and without it.
    said_with: float | None
    said_without: float | None


class Pool(Record):
    path: str
    photos: int
    # Files that are no photos, or cannot be read; and near-duplicates among the likeliest.
    skipped: int
    duplicates: int
    causes: list[PoolCause]


class WrongLabel(Record):
    path: str
    photo: str
    label: str
    # What a second model takes it for, and its probability of the label.
    likely: str
    score: float
    # Whether it is unusual for a spurious cause, as a photo with the right label may well be.
    is_unusual: bool


class CollectionSummary(ModelProvenance):
    labelled: list[tuple[str, ...]]
    needs: list[Need]
    wrong_labels: list[WrongLabel]
    # Why there is no second model, and so no list of wrong labels.
    problem: str | None = None
    pool: Pool | None = None
    photos: list[PoolPhoto] = []
