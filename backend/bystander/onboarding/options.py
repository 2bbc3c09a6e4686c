"""What the first jobs of an audit are asked for."""

from pydantic import NonNegativeFloat

from bystander.config import Side
from bystander.records import Options


class TrainOptions(Options):
    backbone: str | None = None
    # Cross-validated, if None.
    penalty: NonNegativeFloat | None = None
    fine_tune: bool = False
    # The side of its input, where that is not the backbone's own.
    size: Side | None = None
