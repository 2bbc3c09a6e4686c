"""What slicing and asking give."""

from bystander.loading.results import ModelProvenance
from bystander.models.results import Accuracy
from bystander.records import Record

AMPLIFIED_FILE = "amplified.safetensors"


class SliceFigures(Record):
    """How the model does on a slice. With no photos measured, there are no rates."""

    size: int
    measured: int
    # False where too few were held out, so that the photos that it was found on count too.
    held_out: bool | None = None
    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    class_accuracy: float | None = None
    # The rest of its class less the slice.
    drop: float | None = None
    drop_low: float | None = None


class Retrieval(Record):
    """How the model does on the held-out photos that a caption alone finds."""

    p_value: float | None
    retrieved: int
    retrieved_accuracy: float | None


class FoundSlice(SliceFigures, Retrieval):
    id: str
    label: str
    side: str
    caption: str
    phrases: list[str]
    confirmed: bool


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


class ConceptSummary(ModelProvenance):
    # The words that were asked for, or a slice's id.
    concept: str
    clip: str | None = None
