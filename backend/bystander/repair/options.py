"""What the repair jobs are asked for."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from bystander.config import anchored
from bystander.errors import BystanderError
from bystander.records import AbsolutePath, Options, Share
from bystander.repair.recipes import AUTO, parse_strategy

TrainingFill = Literal["grey", "inpaint"]


def _known_strategy(name: str) -> str:
    return AUTO if parse_strategy(name) == (None, None) else name


Strategy = Annotated[str, AfterValidator(_known_strategy)]


class AugmentOptions(Options):
    out: AbsolutePath
    fill: TrainingFill = "grey"


class MitigateOptions(Options):
    # One for all, or one for each Main.
    strategy: Strategy | dict[str, Strategy] = AUTO
    budget: Share | None = None
    fill: TrainingFill = "grey"
    # It stands in for `base` under [model].
    base: Annotated[str, AfterValidator(anchored)] | None = None
    # Each is the same as its rung in `strategy`.
    all_layers: bool = False
    last_block: bool = False
    also_score: AbsolutePath | None = None

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        if self.all_layers and self.last_block:
            raise BystanderError("Retrain the last block or all layers, not both.")
        names = [self.strategy] if isinstance(self.strategy, str) else self.strategy.values()
        if self.fill != "grey" and not any(recipe and recipe.edits for _, recipe in map(parse_strategy, names)):
            raise BystanderError("`fill` is for SPIRE's edits. Add `--strategy spire`, or leave it out.")
        return self
