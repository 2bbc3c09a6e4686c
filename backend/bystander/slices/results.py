"""What slicing and asking give."""

import numpy as np

from bystander.causes.gap import Responses, gap_between
from bystander.loading.results import ModelProvenance
from bystander.models.results import Accuracy
from bystander.records import Record
from bystander.statistics import difference, rate

AMPLIFIED_FILE = "amplified.safetensors"
# Where a slice comes from.
COLUMN, REGION, LOOK, BACKDROP, FACET, FACTS = "column", "region", "look", "backdrop", "facet", "FACTS"
COLUMN_FIGURES = [
    *("label", "side", "column", "value", "photos"),
    *("accuracy", "accuracy_low", "accuracy_high", "class_accuracy"),
]


def answer_key(label: str) -> str:
    """What Grad-CAM of the answer given is stored under. Format 1 has that of the class, under its name."""
    return f"the answer about {label}"


class SliceFigures(Record):
    """How the model does on a slice. With no photos measured, there are no rates."""

    size: int
    measured: int
    # False where the photos that it was found on count too.
    held_out: bool | None = None
    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    class_accuracy: float | None = None
    # On the photos that it is held against: the class's usual ones, or else the rest.
    usual_accuracy: float | None = None
    usual_photos: int | None = None
    # Those less the slice.
    drop: float | None = None
    drop_low: float | None = None

    @classmethod
    def of(cls, said: Responses, member: np.ndarray, usual: np.ndarray) -> "SliceFigures":
        """Each argument has an entry for every photo of the class that may be measured."""
        if not member.any():
            return cls(size=0, measured=0)
        gap, own = gap_between(said, member, usual), rate(said.right[member], said.groups[member])
        drop = gap.cost if gap else difference(own, own)
        return cls(
            size=int(member.sum()),
            measured=int(member.sum()),
            held_out=True,
            accuracy=own.value,
            accuracy_low=own.low,
            accuracy_high=own.high,
            class_accuracy=float(said.right.mean()),
            usual_accuracy=gap.usual.value if gap else own.value,
            usual_photos=int(usual.sum()),
            drop=drop.value,
            drop_low=drop.low,
        )


class FoundSlice(SliceFigures):
    id: str
    label: str
    side: str
    caption: str
    # Its name, and then others that the same photos go by.
    phrases: list[str]
    confirmed: bool
    p_value: float | None
    source: str | None = None
    # The column's value, the region or the look; and whether the slice is the photos that lack it.
    cause: str | None = None
    lacks: bool = False
    # The name of the class's usual photos, where they have one.
    usual: str | None = None
    # The commonest wrong answer under a softmax, and its share of the slice's mistakes.
    mistaken_for: str | None = None
    mistaken_share: float | None = None
    # Another class for which the cause is usual, and its share of that class's photos.
    common_in: str | None = None
    common_share: float | None = None
    # Format 1 confirmed a slice on the held-out photos that its caption found.
    retrieved: int | None = None
    retrieved_accuracy: float | None = None


class Amplifier(Record):
    decay: float
    sigma: float
    all_layers: bool
    digest: str


class SlicingSummary(ModelProvenance):
    accuracy: Accuracy
    clip: str
    amplifier: Amplifier
    mixture: dict[str, float]
    # The classes with too few photos, and how many each has.
    too_few: dict[str, int]
    slices: list[FoundSlice]
    # The user's own.
    facets: dict[str, list[str]] = {}


class ConceptSummary(ModelProvenance):
    # The words that were asked for, or a slice's id.
    concept: str
    clip: str | None = None
