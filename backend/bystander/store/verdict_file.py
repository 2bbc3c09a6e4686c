"""Verdicts as text: one JSON object on each line, the oldest first, so that a new verdict is a new line in git."""

import io
import json
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path
from typing import Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError, model_validator

from bystander.errors import BystanderError
from bystander.files import read_text
from bystander.verdicts import (
    BASELINE,
    KEPT,
    KINDS,
    NO,
    NOTE,
    PAIR,
    REGION,
    SLICE,
    SPURIOUS,
    UNDO,
    VALID,
    YES,
    Baseline,
    PairDetails,
    SavedRegion,
    SavedSlice,
    Topic,
    Verdict,
)


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    kind: str
    names: tuple[str, ...]
    verdict: str | None
    author: str
    note: str = ""
    time: AwareDatetime
    details: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        self.kind, self.verdict = self.kind.lower(), self.verdict and self.verdict.lower()
        words, is_slice = (SPURIOUS, VALID) if self.kind in (PAIR, SLICE) else (YES, NO), self.kind in (SLICE, KEPT)
        has_id = is_slice or self.kind == REGION
        if self.kind not in KINDS:
            raise ValueError(f"`kind` is {self.kind!r}, and must be one of {', '.join(KINDS)}")
        if self.kind in (UNDO, NOTE):
            if not self.names or self.names[0] not in KINDS:
                raise ValueError("`names` must hold the kind and the names of a verdict")
        elif len(self.names) != (1 if has_id else 2):
            raise ValueError(f"`names` must hold {'one id' if has_id else 'two names'}")
        if self.verdict not in (*words, None):
            raise ValueError(f"`verdict` is {self.verdict!r}, and must be {' or '.join(words)}")
        if self.kind == BASELINE:
            self.details = Baseline.model_validate(self.details).model_dump()
        elif self.kind == REGION:
            self.details = SavedRegion.model_validate(self.details).model_dump()
        elif is_slice or self.details:
            self.details = (
                (SavedSlice if is_slice else PairDetails)
                .model_validate(self.details)
                .model_dump(mode="json", exclude_unset=True)
            )
        return self


def verdicts_as_text(verdicts: Iterable[Verdict]) -> str:
    lines = (
        vars(each.topic) | {key: value for key, value in vars(each).items() if key != "topic"} for each in verdicts
    )
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def read_verdicts(path: Path) -> list[Verdict]:
    """All of the file or none of it."""
    return parse_verdicts(read_text(path), path)


def parse_verdicts(content: str, path: Path) -> list[Verdict]:
    verdicts = []
    # Not splitlines(), which would also break a note at the rarer line separators that JSON leaves as they are.
    for number, text in enumerate(io.StringIO(content, newline=None), start=1):
        if not text.strip():
            continue
        try:
            line = _Line.model_validate_json(text.strip())
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"`{part}`: " for part in problem["loc"][:1])
            cause = problem["msg"].removeprefix("Value error, ")
            raise BystanderError(
                f"{path}, line {number} is no verdict: {where}{cause}. Mend it; where git left conflict "
                "marks, remove them and keep both sides. Nothing was imported."
            ) from error
        time = line.time.astimezone(UTC).isoformat(timespec="microseconds")
        verdicts.append(Verdict(Topic(line.kind, line.names), line.verdict, line.author, line.note, time, line.details))
    return verdicts
