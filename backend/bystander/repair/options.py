"""What the repair jobs are asked for."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from bystander.errors import BystanderError
from bystander.records import AbsolutePath, Options, Share
from bystander.repair.recipes import AUTO, Recipe

TrainingFill = Literal["grey", "inpaint"]


def _known_strategy(name: str) -> str:
    if name.strip().lower() == AUTO:
        return AUTO
    Recipe.parse(name)
    return name


Strategy = Annotated[str, AfterValidator(_known_strategy)]


class PlanOptions(Options):
    fill: TrainingFill = "grey"


class AugmentOptions(PlanOptions):
    out: AbsolutePath


class MitigateOptions(PlanOptions):
    # One for all, or one for each Main.
    strategy: Strategy | dict[str, Strategy] = AUTO
    budget: Share | None = None
    all_layers: bool = False
    last_block: bool = False
    also_score: AbsolutePath | None = None
    # Whether the user took the strategy from the candidates' figures, which are then measured again to be shown.
    picked: bool = False

    @model_validator(mode="after")
    def _has_one_depth(self) -> Self:
        if self.all_layers and self.last_block:
            raise BystanderError("Retrain the last block or all layers, not both.")
        return self
