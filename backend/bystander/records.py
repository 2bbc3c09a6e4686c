"""The bases of all that is stored as JSON: results' summaries and jobs' options."""

import difflib
from collections.abc import Mapping
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bystander.errors import BystanderError

FORMAT = 3
# One row of a stored table.
Row: TypeAlias = Mapping[Any, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        """A field that was never given is left out, so an older result reads back as it was stored."""
        return self.model_dump(mode="json", exclude_unset=True)


class Summary(Record):
    """The summary.json of a result."""

    format: int = FORMAT
    created: str = Field(default_factory=now)


def _absolute(place: object) -> object:
    return str(Path(place).expanduser().absolute()) if isinstance(place, str | PathLike) else place


# The worker does not run where the job was asked for.
AbsolutePath = Annotated[str, BeforeValidator(_absolute)]
Share = Annotated[float, Field(ge=0, le=1)]


class Options(Record):
    """What a job is asked for. The commands, the API and the pages all go through `parse`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                close = difflib.get_close_matches(name, cls.model_fields, n=1)
                advice = f"Did you mean `{close[0]}`?" if close else f"Known: {', '.join(cls.model_fields) or 'none'}."
                raise BystanderError(f"There is no option `{name}`. {advice}") from error
            if problem["type"] == "missing":
                raise BystanderError(f"The option `{name}` is missing. Give it.") from error
            raise BystanderError(f"The option `{name}`: {problem['msg']}, not {problem['input']!r}.") from error
