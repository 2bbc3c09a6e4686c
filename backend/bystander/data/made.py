"""The stored form of model-made masks."""

from bystander.data.dataset import Instance
from bystander.records import Summary

# The routes by which masks are made.
BY_NAME, BY_COLOUR, FROM_BOXES = "name", "colour", "boxes"
# Boxes are fractions of the upright photo. `refines` is the annotated box that a mask was made for.
MASK_TYPES = {
    **dict.fromkeys(["id", "photo", "name", "counts", "refines"], "str"),
    **dict.fromkeys(["score", "x0", "y0", "x1", "y1"], "float64"),
    **dict.fromkeys(["width", "height"], "int64"),
}


class MadeRun(Summary):
    """As much of a run's summary as it takes to join its masks to the photos."""

    route: str
    names: list[str]
    # Whether its one name is what every class is a kind of.
    subject: bool


def box_key(instance: Instance) -> str:
    return " ".join(f"{edge:.1f}" for edge in instance.box_xyxy)
