"""What the repair jobs are asked for."""

from typing import Annotated, Literal

from pydantic import AfterValidator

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
    also_score: AbsolutePath | None = None
    # Whether the user took the strategy from the candidates' figures.
    picked: bool = False
