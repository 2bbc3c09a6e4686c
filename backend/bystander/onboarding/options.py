"""What the first jobs of an audit are asked for."""

from pydantic import NonNegativeFloat

from bystander.records import Options


class TrainOptions(Options):
    backbone: str | None = None
    # Cross-validated, if None.
    penalty: NonNegativeFloat | None = None
    fine_tune: bool = False
