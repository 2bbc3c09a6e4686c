"""The one measurement of a model on a cause. The list of findings, the gate, Compare and a repair all go by it."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import TypeGuard

import numpy as np

from bystander.causes.cause import STATED_KINDS
from bystander.causes.gap import MIN_UNUSUAL, Gap, Responses
from bystander.edits.fills import BLURRED, GREY_FILL
from bystander.eta import portion
from bystander.findings.edited_photos import EditedPhotos
from bystander.findings.real_photos import SURE, RealPhotos, responses_of
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.results import Cost
from bystander.patterns.probes import PROBES
from bystander.patterns.rounds import run_whole, separations
from bystander.patterns.scanning import photos_to_answer
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest
from bystander.statistics import LEVEL, MIN_IMAGES, Estimate
from bystander.verdicts import PairDetails

MAX_PHOTOS = 1000
# No repair trains on the blur, so it tells one that has only learnt to read the grey.
FILLS = (GREY_FILL, BLURRED)
# Where an estimate says which photos have a cause, up to this share of a class may seem unusual only by its mistakes.
MISTAKEN_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Measurement:
    real: RealPhotos
    edits: Sequence[EditedPhotos]
    # For each side, how far Main's score may move in each usual photo before its answer is wrong.
    margins: Sequence[np.ndarray]
    # Whether the user's own files say which photos have the cause.
    is_stated: bool
    # The tests that showed the cause, and so must all be held.
    required: Sequence[PairTest] = ()

    @property
    def untested(self) -> list[PairTest]:
        """Those for which too few unseen photos can be edited."""
        tested = {edit.test for edit in self.edits if edit.is_unseen}
        return [test for test in self.required if test not in tested]

    def cost_of(self, edit: EditedPhotos, strength: float = 1.0) -> Estimate:
        return edit.cost(self.margins, strength)

    @cached_property
    def surest_edit(self) -> EditedPhotos | None:
        shown = [edit for edit in self.edits if edit.is_significant]
        return max(shown, key=lambda edit: self.cost_of(edit).low, default=None)

    @cached_property
    def edit_strengths(self) -> dict[str, float]:
        """For each probe, its edit's share of the real photos' drop in score. Empty where they show none."""
        gap, strengths = self.real.gap, {}
        if gap and gap.shift > 0 and self.real.p_value_of_all <= SURE:
            for edit in sorted(self.edits, key=lambda edit: abs(edit.drop.value) if edit.drop else 0):
                strengths[edit.test.probe] = min(abs(edit.drop.value) / gap.shift, 1.0) if edit.drop else 0.0
        return strengths

    def can_deny(self, gap: Gap | None) -> TypeGuard[Gap]:
        """Whether these unusual photos are surely such, so that finding no gap in them means that there is none."""
        if gap is None or gap.unusual_photos < MIN_UNUSUAL:
            return False
        return self.is_stated or gap.unusual_photos >= MISTAKEN_SHARE * (gap.unusual_photos + gap.usual_photos)

    def overruling(self, edit: EditedPhotos) -> Gap | None:
        """The real photos, where they rule out what the edit says, or are enough to need no stand-in."""
        gap = self.real.beside(edit.side)
        # Photos that an estimate has put in the wrong group hide a part of a gap that is there.
        if not self.can_deny(gap) or (not self.is_stated and self.real.p_value_of_all <= SURE):
            return None
        is_enough = self.is_stated and gap.unusual_photos >= MIN_IMAGES
        return gap if is_enough or gap.cost.high < self.cost_of(edit).low else None

    def is_denied(self, edit: EditedPhotos, limit: float) -> bool:
        """Whether the real photos speak against it. An edit that adds a cause may bring the class in with it."""
        beside = self.real.beside(edit.side)
        if self.can_deny(beside) and (beside.cost.value if edit.probe.only_raises else beside.cost.high) < limit:
            return True
        return edit.probe.only_raises and self.can_deny(self.real.gap) and self.real.p_value_of_all > SURE

    @cached_property
    def cost(self) -> Cost | None:
        """From the real photos, unless an edit shows more: they may be few, or watered down by a rough cause."""
        gap, edit = self.real.gap, self.surest_edit
        if gap is None:
            edit = edit or max(self.edits, key=lambda each: self.cost_of(each).high, default=None)
        if edit is None:
            return self._as_cost(gap) if gap else None
        by_edit = self.cost_of(edit)
        if gap and (self.overruling(edit) or (self.real.p_value_of_all <= SURE and gap.cost.value >= by_edit.value)):
            return self._as_cost(gap)
        usual = self.real.usual_accuracy(edit.side)
        lost = Estimate(*np.clip(astuple(by_edit), usual.value - 1, usual.value).tolist())
        unusual = Estimate(usual.value - lost.value, usual.value - lost.high, usual.value - lost.low)
        return self._as_cost(gap if self.real.is_softmax else self.real.gaps.get(edit.side), (usual, unusual, lost))

    def _as_cost(self, gap: Gap | None, edited: tuple[Estimate, Estimate, Estimate] | None = None) -> Cost:
        figures = edited or (gap and (gap.usual, gap.unusual, gap.cost))
        assert figures
        gaps = self.real.gaps
        first, second = (
            gaps[at].cost if at in gaps and gaps[at].unusual_photos >= MIN_UNUSUAL else None for at in (0, 1)
        )
        return Cost(
            usual=figures[0],
            unusual=figures[1],
            gap=figures[2],
            from_real_photos=edited is None,
            usual_photos=gap.usual_photos if gap else 0,
            unusual_photos=gap.unusual_photos if gap else 0,
            unusual_right=gap.unusual_right if gap else 0,
            sides=(first, second),
            edit_strengths=self.edit_strengths,
        )


@dataclass(frozen=True)
class Meter:
    """Measures one model, on photos and edits that are the same for any model."""

    model: LoadedModel
    # False takes of a very large set only the photos that a scan does.
    everything: bool = True
    _responses: dict[str, tuple[Responses, np.ndarray]] = field(default_factory=dict, init=False)

    def measure(self, target: Target, photos: np.ndarray, edits: Sequence[EditedPhotos] | None = None) -> Measurement:
        """On these unseen photos. `edits` are those of a scan that has been run, where there is no need for more."""
        real = RealPhotos.of(target, *self._responses_about(target.main), photos)
        required: list[PairTest] = []
        if edits is None:
            required, further = self.tests_of(target)
            edits = [each for test in (*required, *further) for each in self.edits_for(test, photos, FILLS)]
        margins = self.margins(target.main, [real.usual_rows(side) for side in (0, 1)]) if edits else []
        return Measurement(real, edits, margins, target.cause.kind in STATED_KINDS, required)

    @cached_property
    def answered(self) -> np.ndarray:
        return photos_to_answer(self.model, self.everything)

    @cached_property
    def logits(self) -> np.ndarray:
        """NaN for a photo that has not been run."""
        logits = np.full((len(self.answered), self.model.outputs.output_count), np.nan, dtype=np.float32)
        self.model.complete(logits, np.flatnonzero(self.answered))
        return logits

    @cached_property
    def separations(self) -> dict[str, float]:
        return separations(self.model, self.logits, self.answered)

    @cached_property
    def selection(self) -> Selection:
        answers = self.model.outputs.answers(self.logits[self.answered])
        return Selection.of(self.model, answers, True, self.answered).for_any_model()

    def _responses_about(self, main: str) -> tuple[Responses, np.ndarray]:
        if (key := main if self.model.task == "multilabel" else "") not in self._responses:
            self._responses[key] = responses_of(self.model, self.logits, main)
        return self._responses[key]

    def margins(self, main: str, sides: Sequence[np.ndarray]) -> list[np.ndarray]:
        """As `Measurement` has them. `sides` flag the photos of the cause's classes, and the others."""
        (said, usable), outputs = self._responses_about(main), self.model.outputs
        assert said.margins is not None
        has_main = self.model.labels[:, outputs.classes.index(main)]
        margins, others = [said.margins[sides[0] & has_main & usable]], sides[1] & ~has_main & usable
        if self.model.task == "multiclass":
            logits = self.logits[others]
            margins.append((logits.max(axis=1) - logits[:, outputs.columns[main]].max(axis=1)) * said.right[others])
        return [each for each in margins if len(each)]

    def edits_for(self, test: PairTest, photos: np.ndarray, fills: Sequence[str]) -> list[EditedPhotos]:
        """On these unseen photos, or on all where too few of them can be edited."""
        if edits := self.edit(test, replace(self.selection, allowed=photos), fills):
            return edits
        return [replace(each, is_unseen=False) for each in self.edit(test, self.selection, fills)]

    def edit(
        self, test: PairTest, selection: Selection, fills: Sequence[str] = FILLS[:1], most: int = MAX_PHOTOS
    ) -> list[EditedPhotos]:
        """One for each fill, or none at all where too few photos can be edited."""
        if not selection.knows(test) or selection.obstacle(test):
            return []
        probe, edits = PROBES[test.probe], []
        fills = fills if probe.uses_fill else [GREY_FILL]
        all_trials = [replace(selection, fill=fill).trials(test) for fill in fills]
        # A pair is seldom measured only once.
        with portion(0.7):
            tallies = run_whole(self.model, self.logits, all_trials, self.separations, most)
        for fill, tally in zip(fills, tallies, strict=True):
            places = np.array([outcome.index for outcome in tally.outcomes if outcome.is_usable])
            if len(places) >= MIN_IMAGES:
                is_significant = (tally.evidence.p_value or 0) <= LEVEL and tally.evidence.shift is not None
                fill_name = fill if probe.uses_fill else None
                edits.append(
                    EditedPhotos(test, tally.evidence, is_significant, fill_name, effects=tally.effects, photos=places)
                )
        return edits

    def tests_of(self, target: Target) -> tuple[list[PairTest], list[PairTest]]:
        """The tests that showed a pattern, and so must all be held; and any other that may show it again.

        That other is the first in the table of probes that has photos enough. Where none showed it, it stands in.
        """
        if target.cause_kind is None:
            return [], []
        names = target.saved.probes if isinstance(target.saved, PairDetails) else []
        shown = [PairTest(target.main, target.spurious, name) for name in names]
        tests = (PairTest(target.main, target.spurious, name) for name in PROBES)
        possible = [
            test for test in tests if self.selection.knows(test) and PROBES[test.probe].has_control(target.cause_kind)
        ]
        plain = ([test for test in possible if not self.selection.obstacle(test)] or possible)[:1]
        return (shown, [test for test in plain if test not in shown]) if shown else (plain, [])
