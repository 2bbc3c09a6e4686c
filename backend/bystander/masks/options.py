"""What the mask jobs are asked for."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from bystander.data.names import tidy_names
from bystander.errors import BystanderError
from bystander.records import Options

# The detector keeps all that scores above this, so that another threshold needs no new pass.
MIN_THRESHOLD = 0.02


def _parted_at_commas(names: object) -> object:
    return names.split(",") if isinstance(names, str) else names


Names = Annotated[list[str], BeforeValidator(_parted_at_commas), AfterValidator(tidy_names)]


class FindOptions(Options):
    names: Names
    threshold: Annotated[float, Field(ge=MIN_THRESHOLD, le=1)] = 0.1
    # A sample keeps every faint find, for choosing the threshold on, and is no part of the audit's objects.
    sample: bool = False
    limit: PositiveInt | None = None
    only_class: str | None = None
    outline: bool = False
    subject: bool = False

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if self.subject and len(self.names) != 1:
            raise BystanderError("The subject is the one thing that all classes are kinds of. Give one name.")
        return self


class PaletteOptions(Options):
    groups: Annotated[int, Field(ge=2, le=100)] = 64


class PaintOptions(Options):
    name: Annotated[str, AfterValidator(lambda name: tidy_names([name])[0])]
    groups: list[int]


class RefineOptions(Options):
    # All, if None.
    names: Names | None = None
