"""What every result records of the data and the model behind it."""

from pydantic import JsonValue

from bystander.config import Task
from bystander.data.generated_masks import MadeRun
from bystander.data.geometry import Geometry
from bystander.records import Record, Summary


class Note(Record):
    """Something that was skipped or mended on the way in."""

    cause: str
    count: int
    examples: list[str]


class DataFacts(Record):
    format: str
    digest: str
    splits: dict[str, int]
    splits_were_made: bool
    objects: list[str]
    made: list[str]
    attributes: list[str]
    notes: list[Note]


class ModelFacts(Record):
    source: str
    weights: str | None
    weights_sha256: str | None
    digest: str
    task: Task
    classes: list[str]
    thresholds: dict[str, float]
    unmatched_outputs: list[str]
    unmatched_classes: list[str]
    mean: list[float]
    std: list[float]
    trained_on: list[str] | None
    head: str | None


class Provenance(Summary):
    """Of a result that needed no model."""

    # What audit.toml said, the paths in it, and what the data's folders listed.
    settings: dict[str, JsonValue]
    paths: list[str]
    folders: dict[str, str]
    # The fingerprint of the made masks.
    made: str | None
    # That of the near-duplicates.
    copies: str | None = None
    geometry: Geometry
    data: DataFacts


class MasksSummary(Provenance, MadeRun):
    maker: str | None = None
    # Of a search by name.
    threshold: float | None = None
    # Of masks by colour: the groups that a person ticked.
    ticked: list[int] = []
    # When the palette that they are groups of was made.
    palette: str | None = None


class ModelProvenance(Provenance):
    model: ModelFacts
    device: str
    precision: str
    forward_passes: int
