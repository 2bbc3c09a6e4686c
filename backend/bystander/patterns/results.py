"""What a scan gives."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields

import pandas as pd
from PIL import Image

from bystander.config import ScanConfig
from bystander.edits.choosing import LeftOut
from bystander.edits.edit import Edit, FrameOf, Picture
from bystander.loading.results import ModelProvenance
from bystander.models.answers import Answers
from bystander.models.results import Accuracy
from bystander.patterns.survey import PairTest
from bystander.patterns.trials import PlannedTrial
from bystander.records import Row
from bystander.statistics import Estimate

# The columns that tell one row of a scan from another.
TEST_COLUMNS = list(PairTest._fields)
TESTED = "tested"
VIEWS = ("edited", "test", "control")
ANSWERED = ("original", *VIEWS, "other_original")
OUTCOME_TYPES = {
    **dict.fromkeys([*TEST_COLUMNS, "photo", "left_out"], "str"),
    **{"group": "int64", "unseen": "bool"},
    **{f"{view}_edit": "str" for view in VIEWS},
    **{f"{view}_probability": "float32" for view in ANSWERED},
    **{f"{view}_detected": "boolean" for view in ANSWERED},
    **{f"{view}_score": "float32" for view in ANSWERED},
}


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the model said of Main in one trial's pictures, as far as they have been run."""

    plan: PlannedTrial
    # The photo's place in the photo set, and its digest.
    index: int
    photo: str
    group: int
    unseen: bool
    original: Answers
    edited: Answers | None = None
    test: Answers | None = None
    control: Answers | None = None
    # Where the control was made in another photo: that photo, unedited.
    other_original: Answers | None = None

    @property
    def is_usable(self) -> bool:
        return self.edited is not None

    def as_row(self) -> dict[str, object]:
        trial, edit, controlled = self.plan.trial, self.plan.edit, self.plan.controlled
        row: dict[str, object] = {"main": trial.main, "spurious": trial.spurious, "probe": trial.probe.name}
        row |= {"photo": self.photo, "group": self.group, "unseen": self.unseen}
        if isinstance(edit, LeftOut):
            row["left_out"] = edit.cause
        if isinstance(edit, Edit):
            row["edited_edit"] = edit.to_text()
        if controlled:
            row |= {"test_edit": controlled.test.to_text(), "control_edit": controlled.control.to_text()}
        for view in ANSWERED:
            if answer := getattr(self, view):
                row |= {f"{view}_probability": float(answer.probability), f"{view}_detected": bool(answer.detected)}
                row[f"{view}_score"] = float(answer.score)
        return row


def outcome_table(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    rows = [outcome.as_row() for outcome in outcomes]
    return pd.DataFrame(
        {key: pd.array([row.get(key) for row in rows], dtype=kind) for key, kind in OUTCOME_TYPES.items()}
    )


def picture_table(outcomes: Sequence[Outcome], frame_of: FrameOf) -> pd.DataFrame:
    """The pictures that the pages could not render again."""
    edits = ((outcome.photo, outcome.plan.edit) for outcome in outcomes)
    rows = []
    for photo, edit in dict.fromkeys(
        each for each in edits if isinstance(each[1], Edit) and not each[1].is_stored_whole
    ):
        assert isinstance(edit, Edit)
        Image.fromarray(Picture(photo, edit).render(frame_of)).save(png := io.BytesIO(), "PNG", compress_level=1)
        rows.append((photo, edit.to_text(), png.getvalue()))
    return pd.DataFrame(rows, columns=["photo", "edit", "png"])


@dataclass(frozen=True)
class Evidence:
    """What one test's photos say. The fields are the columns of a scan's table; None is not measured."""

    status: str
    images: int
    available: int = 0
    left_out: int = 0
    compared: int = 0
    unseen_images: int = 0
    flip_rate: float | None = None
    flip_low: float | None = None
    flip_high: float | None = None
    control_rate: float | None = None
    control_low: float | None = None
    control_high: float | None = None
    lost_rate: float | None = None
    gained_rate: float | None = None
    equal_area_flip_rate: float | None = None
    excess: float | None = None
    excess_low: float | None = None
    excess_high: float | None = None
    shift: float | None = None
    shift_low: float | None = None
    shift_high: float | None = None
    # What a shift of 100% is in the score itself.
    shift_unit: float | None = None
    seen_flip_rate: float | None = None
    unseen_flip_rate: float | None = None
    unseen_control_rate: float | None = None
    p_value: float | None = None
    direction: str | None = None
    on_unseen: str | None = None
    sampled: bool = False

    @classmethod
    def of_row(cls, row: Row) -> "Evidence":
        stored = {each.name: row[each.name] for each in fields(cls) if pd.notna(row.get(each.name))}
        return cls(**stored)

    @property
    def flip_estimate(self) -> Estimate | None:
        return _estimate(self.flip_rate, self.flip_low, self.flip_high)

    @property
    def excess_estimate(self) -> Estimate | None:
        return _estimate(self.excess, self.excess_low, self.excess_high)

    @property
    def shift_estimate(self) -> Estimate | None:
        return _estimate(self.shift, self.shift_low, self.shift_high)


def _estimate(value: float | None, low: float | None, high: float | None) -> Estimate | None:
    return None if value is None or low is None or high is None else Estimate(value, low, high)


@dataclass(frozen=True)
class Scanned:
    patterns: pd.DataFrame
    outcomes: list[Outcome]
    accuracy: Accuracy
    # Some photos with both, by digest, for the causes that nobody annotated.
    examples: dict[tuple[str, str], list[str]]


class ScanSummary(ModelProvenance):
    options: ScanConfig
    # Of all that the tables depend on.
    fingerprint: str
    accuracy: Accuracy
    # Whether these are the findings so far of a scan that went on.
    early: bool = False
    # What could not be done, and why.
    skipped: str | None = None
    # The pair that a person's words for a cause led to.
    asked: tuple[str, str] | None = None
