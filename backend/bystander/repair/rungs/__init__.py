"""The ladder's rungs, cheapest first. Each gives a backbone, on which the last layer is then refitted."""

from dataclasses import dataclass

HEAD, LAST_BLOCK, ALL_LAYERS = "head", "last-block", "all-layers"


@dataclass(frozen=True)
class Listed:
    words: str
    # A `Rung`. It is named, so that reading a strategy loads no torch.
    place: str


RUNGS = {
    "rewind": Listed("moving the backbone back to its pretrained weights", f"{__name__}.rewind:ALL_THE_WAY"),
    "half-rewind": Listed("moving the backbone half way back to its pretrained weights", f"{__name__}.rewind:HALF_WAY"),
    LAST_BLOCK: Listed("training the last block", f"{__name__}.more_layers:THE_LAST_BLOCK"),
    ALL_LAYERS: Listed("training all layers", f"{__name__}.more_layers:EVERY_LAYER"),
}
