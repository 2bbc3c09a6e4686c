"""What the preflight and the baseline give."""

from pydantic import JsonValue

from bystander.data.geometry import Geometry
from bystander.loading.results import ModelFacts, Note
from bystander.models.results import Accuracy
from bystander.records import Record, Summary

SHEET_FILE = "photos.png"


class DataCounts(Record):
    format: str
    splits: dict[str, int]
    splits_were_made: bool
    # Photos of each class in each split.
    classes: dict[str, dict[str, int]]
    objects: list[str]
    # How many of the photos were opened.
    checked: int
    notes: list[Note]
    # How the files were read, and which were passed over, as sentences.
    choices: list[str] = []


class PreflightSummary(Summary):
    settings: dict[str, JsonValue]
    geometry: Geometry
    data: DataCounts
    # The rest is None or empty where there is no model yet.
    model: ModelFacts | None
    # What to check, where the model does no better than chance.
    problem: str | None
    # The outputs that stand for each class.
    mapping: dict[str, list[str]] = {}
    accuracy: Accuracy | None = None
    device: str | None = None
    # An estimate for a scan.
    seconds: float | None = None
    # How the model was read, as sentences.
    choices: list[str] = []


class Baseline(Record):
    source: str
    weights: str
    penalty: float
    accuracy: Accuracy
    objects: int
