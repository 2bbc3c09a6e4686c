"""The card that goes with exported weights: how to load them, and what they were fitted on."""

from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from bystander.config import Task
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import read_json
from bystander.records import Record

# In a safetensors file's metadata.
METADATA_KEY = "bystander"
# How much of a photo's SHA-256 a card keeps.
DIGEST_LENGTH = 12


class Card(Record):
    source: str
    # In the order of the outputs.
    classes: list[str]
    task: Task
    thresholds: dict[str, float]
    input: Geometry
    mean: list[float]
    std: list[float]
    # The splits that the repair was fitted on.
    fitted_on: list[str]
    # Beyond train: the photos that it was fitted or chosen on, which are no longer unseen.
    used_photos: list[str]
    # Such a model may have learnt to read the edits, and not to ignore their cause.
    trained_on_edits: bool = False


def card_path(weights: Path) -> Path:
    return weights.with_name(f"{weights.name}.card.json")


def read_card(weights: Path) -> Card | None:
    """From inside a safetensors file, or else from beside the weights."""
    try:
        if weights.suffix.lower() == ".safetensors":
            with safe_open(weights, framework="numpy") as file:
                if text := (file.metadata() or {}).get(METADATA_KEY):
                    return Card.model_validate_json(text)
    except (ValidationError, SafetensorError) as error:
        raise _damaged(weights) from error
    return read_card_beside(weights)


def read_card_beside(weights: Path) -> Card | None:
    try:
        return Card.model_validate(read_json(card_path(weights))) if card_path(weights).is_file() else None
    except ValidationError as error:
        raise _damaged(weights) from error


def _damaged(weights: Path) -> BystanderError:
    return BystanderError(f"The card of {weights} is damaged. Export the repair again.")
