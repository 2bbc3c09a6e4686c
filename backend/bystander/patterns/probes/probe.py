"""A probe is one way to test a pair: which photos it wants, its edit, its control, and its words."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bystander.causes.cause import OBJECT_KIND, Cause
from bystander.data.photos import Photo
from bystander.edits.choosing import LeftOut
from bystander.edits.edit import Edit, InAnother
from bystander.edits.fills import GREY_FILL
from bystander.edits.layout import Layout
from bystander.edits.looks import Look
from bystander.loading.data import LoadedData
from bystander.patterns.survey import Pair, Survey


@dataclass(frozen=True)
class ProbeWords:
    """Each may name {main} and {spurious}."""

    edit: str = "Editing the {spurious} changes the answer for {main}"
    control: str = "its control"
    # Under an edited picture.
    view: str = "Edited"
    # After Spurious, where a list must tell this probe from the plain one.
    mark: str = ""
    positive: str = "Needs {spurious} to see {main}"
    negative: str = "Misses {main} when {spurious} is there"
    # For a cause that nobody annotated: how common it is, by {share} of Main's photos and {other_share} of the rest.
    prevalence: str = ""
    # Beside a bar or under a picture, where {view} is in lower case; and as the subject of a sentence.
    edit_label: str = "{spurious} {view}"
    control_label: str = "something else {view}"
    action: str = "Editing the {spurious}"

    def label(self, spurious: str, of_control: bool = False) -> str:
        return (self.control_label if of_control else self.edit_label).format(spurious=spurious, view=self.view.lower())


@dataclass(frozen=True)
class Lenders:
    """The photos that may lend pixels."""

    flags: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=bool))
    # Seeds the draw among them.
    purpose: str = ""
    # Where several of them are training photos, only those lend.
    prefers_train: bool = False


@dataclass(frozen=True)
class Trial:
    """One test on one photo, with all that planning it takes beyond that photo."""

    probe: "Probe"
    main: str
    spurious: str
    cause_kind: str
    # Whether anything says where Main lies, so that a photo where that is unknown cannot be edited safely.
    main_has_region: bool
    fill: str = GREY_FILL
    donors: Sequence[Photo] = ()
    control_donors: Sequence[Photo] = ()
    # Stands for the photos that those were drawn from.
    lenders_key: str = ""
    look: Look | None = None


@dataclass(frozen=True)
class ControlledEdit:
    """Two edits of equal area: one with Spurious at stake, and one without."""

    test: Edit
    control: Edit

    @property
    def other_photo(self) -> str | None:
        """The photo that the control is measured against, where that is not the trial's own."""
        return self.control.donor if isinstance(self.control, InAnother) else None


class Probe(ABC):
    """It holds no state, so that it can be sent to another process."""

    name: ClassVar[str]
    words: ClassVar[ProbeWords] = ProbeWords()
    # The kinds of cause that it can test.
    cause_kinds: ClassVar[tuple[str, ...]] = (OBJECT_KIND,)
    # Whether its edit brings Spurious in, so that a gained detection is the sign of reliance.
    adds_spurious: ClassVar[bool] = False
    # Whether it edits photos with Main, and not those without.
    edits_main: ClassVar[bool] = True
    # Whether its flips are compared in one direction, as borrowed pixels may push answers either way.
    one_way: ClassVar[bool] = False
    # Whether its edits take the trial's fill, so that a repair and the gate try several.
    uses_fill: ClassVar[bool] = False
    # Whether only a raised score is a pattern.
    only_raises: ClassVar[bool] = False
    # Whether its edits also make the model less sure of any answer, which is no pattern.
    damages: ClassVar[bool] = False
    # The shift that is large enough to matter, where that is not the usual one.
    min_shift: ClassVar[float | None] = None
    # Where nearly any photo will do, the number that a scan takes.
    photos_in_scan: ClassVar[int | None] = None
    # With a version, its plans are cached. Raise it with any change to what it plans.
    version: ClassVar[int | None] = None

    def counts_losses(self, lost: float, gained: float) -> bool:
        """Which flips a one-way probe compares: the commoner, and in a tie those that it looks for."""
        return bool(lost > gained if self.only_raises else lost >= gained)

    def causes(self, data: LoadedData) -> Sequence[Cause]:
        """What it can test beyond the objects and the background."""
        return ()

    def proposals(self, survey: Survey) -> Sequence[tuple[str, str]]:
        """The pairs that it tests unasked."""
        return survey.pairs_of_kind(self.cause_kinds)

    @abstractmethod
    def photos(self, pair: Pair) -> np.ndarray:
        """Flags for the photos that it wants."""

    def arranged(self, pair: Pair, places: np.ndarray) -> np.ndarray:
        """The places of its photos, from the scan's seeded order to the order to try them in."""
        return places

    def count_photos(self, survey: Survey, main: str, spurious: str) -> int:
        return int(self.photos(survey.pair(main, spurious)).sum())

    def lenders(self, pair: Pair) -> tuple[Lenders, Lenders]:
        """To its edit, and to its control."""
        return Lenders(), Lenders()

    @abstractmethod
    def edit(self, layout: Layout, trial: Trial) -> Edit | LeftOut: ...

    @abstractmethod
    def control(self, layout: Layout, trial: Trial, edit: Edit) -> ControlledEdit | None:
        """None where this photo has no room for one."""

    def has_control(self, cause_kind: str | None) -> bool:
        """False for a kind whose edit is only shown, and can settle nothing."""
        return True

    def weight(self, splits: Mapping[str, float]) -> float:
        """What a pair's strength is multiplied by in the ranking alone."""
        return 1.0

    def reach(self, photos: int, splits: Mapping[str, float]) -> float:
        """The share of a pair's photos that its own stand for. Below 1 where it takes only the model's mistakes."""
        return 1.0
