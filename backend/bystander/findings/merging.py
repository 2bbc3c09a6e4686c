"""One finding for one cause: take the costliest, and ask of each other one what it adds with that held fixed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from bystander.causes.cause import DIRECTION_KIND, PART_KIND
from bystander.causes.gap import Responses
from bystander.findings.candidates import Candidate
from bystander.findings.measurement import Measurement, Meter
from bystander.findings.real_photos import SURE
from bystander.verdicts import Topic

# From this correlation on, two causes come in the same photos, and only the photos where they part tell them apart.
RELATED = 0.3
# These may well be the class itself, whose unclear photos are harder for any model.
GUESSED_KINDS = (PART_KIND, DIRECTION_KIND)


@dataclass(eq=False)
class Merged:
    lead: Candidate
    major: bool
    others: list[Candidate] = field(default_factory=list)


@dataclass(frozen=True)
class Merger:
    meter: Meter
    limit: float
    # The error that each of the many causes may make.
    level: float

    def merged(self, candidates: Sequence[Candidate], judged: Collection[Topic]) -> list[Merged]:
        """The major ones first, and the costliest of those. A cause that was judged as a finding keeps leading it."""
        findings: list[Merged] = []
        majors: dict[str, list[Merged]] = {}

        def turn(candidate: Candidate) -> tuple[bool, bool, float]:
            # Real photos go first, since an edit may carry another cause in with it.
            real = replace(candidate.measurement, edits=[])
            is_real = self._is_major(candidate, real) or (
                real.real.p_value_of_all <= self.level and self._is_major(candidate, candidate.measurement)
            )
            least = self._least(candidate, real if is_real else candidate.measurement)
            return candidate.target.topic in judged, is_real, least

        for candidate in sorted(candidates, key=turn, reverse=True):
            leaders = majors.setdefault(candidate.target.main if self.meter.model.task == "multilabel" else "", [])
            held = self._with_held_fixed(candidate, leaders) if leaders else candidate.measurement
            if (
                held.edits
                or held.real.p_value_of_all <= self.level
                or candidate.target.topic in judged
                or (candidate.slices and not leaders)
            ):
                findings.append(found := Merged(candidate, self._is_major(candidate, held)))
                leaders += [found] if found.major else []
            elif candidate.slices and held.real.p_value <= SURE:
                findings.append(Merged(candidate, False))
            elif leaders and self._is_shown(candidate):
                max(leaders, key=lambda each: _relation(each.lead, candidate)).others.append(candidate)
        return sorted(findings, key=lambda each: (not each.major, -self._least(each.lead, each.lead.measurement)))

    def _is_shown(self, candidate: Candidate) -> bool:
        return bool(
            candidate.measurement.edits or candidate.slices or candidate.measurement.real.p_value_of_all <= self.level
        )

    def _is_major(self, candidate: Candidate, measured: Measurement) -> bool:
        """Its cost is over the limit and is not noise. With no edit to show the reason, it must surely be over."""
        cost, edit = measured.cost, measured.surest_edit
        if cost is None or cost.gap.value <= self.limit:
            return False
        if edit is None:
            return measured.real.p_value_of_all <= self.level and self._least(candidate, measured) > self.limit
        return cost.gap.low > 0 and (cost.from_real_photos or not measured.is_doubted(edit, self.limit))

    def _least(self, candidate: Candidate, measured: Measurement) -> float:
        """The least that it may cost."""
        if candidate.target.cause.kind in GUESSED_KINDS and (gap := measured.real.gap_at(self.level)):
            return gap.cost.low
        return measured.cost.gap.low if measured.cost else -1.0

    def _with_held_fixed(self, candidate: Candidate, leaders: Sequence[Merged]) -> Measurement:
        measured, targets = candidate.measurement, [each.lead.target for each in leaders]
        look = candidate.target.cause.look
        if look and any(each.cause.look and each.cause.look.family == look.family for each in targets):
            # Looks of one family are strengths and shades of one thing.
            return replace(measured, real=replace(measured.real, photos=np.zeros_like(measured.real.photos)), edits=[])
        real = replace(
            measured.real, said=reduce(Responses.within, (each.present for each in targets), measured.real.said)
        )
        is_related = max(_relation(each.lead, candidate) for each in leaders) >= RELATED
        edits = [edit for edit in measured.edits if not edit.probe.only_raises]
        # Where the two come together, an edit that adds one adds the other, and only the real photos can speak.
        for edit in (each for each in measured.edits if each.probe.only_raises and not is_related):
            if edit.probe.damages or measured.cost_of(edit).value <= self.limit:
                edits.append(edit)
            else:
                # The test and its control both borrow from photos that are alike in the costlier causes.
                has_main = self.meter.model.data.has_label(edit.test.main)
                alike = [each.present == (each.present[has_main].mean() > 0.5) for each in targets]
                selection = replace(self.meter.selection, lending=np.logical_and.reduce(alike))
                again = self.meter.edit(edit.test, selection, most=edit.evidence.images)
                edits += [each for each in again if each.is_significant]
        return replace(measured, real=real, edits=edits)


def _relation(first: Candidate, second: Candidate) -> float:
    known = first.target.cause.known & second.target.cause.known
    flags = [each.target.present[known] for each in (first, second)]
    return abs(float(np.corrcoef(*flags)[0, 1])) if all(0 < each.sum() < len(each) for each in flags) else 0.0
