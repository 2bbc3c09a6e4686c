"""One finding for one cause: take the costliest, and ask of each other one what it adds with that held fixed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations

import numpy as np

from bystander.causes.cause import DIRECTION_KIND, PART_KIND
from bystander.causes.gap import Responses
from bystander.findings.candidates import Candidate
from bystander.findings.measurement import Measurement, Meter
from bystander.findings.real_photos import SURE, RealPhotos
from bystander.findings.targets import SIGN_OF, Prevalence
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
        findings = self._costliest_first(candidates, judged)
        proxies = [each.lead for each in findings if each.lead.target.topic not in judged and self._is_proxy(each)]
        return (
            self._costliest_first([each for each in candidates if each not in proxies], judged) if proxies else findings
        )

    def _is_proxy(self, finding: Merged) -> bool:
        """Whether it only stands for two separate causes: of the three, it alone adds nothing to the other two."""

        def adds(candidate: Candidate, *fixed: Candidate) -> bool:
            return _holding(candidate, fixed).p_value <= self.level

        lead = finding.lead
        return any(
            _relation(one, two) < RELATED and not adds(lead, one, two) and adds(one, lead, two) and adds(two, lead, one)
            for one, two in combinations(finding.others, 2)
        )

    def _costliest_first(self, candidates: Sequence[Candidate], judged: Collection[Topic]) -> list[Merged]:
        findings: list[Merged] = []
        majors: dict[str, list[Merged]] = {}
        ranks = {candidate: self._rank(candidate) for candidate in candidates}
        for candidate in sorted(candidates, key=lambda each: (each.target.topic in judged, ranks[each]), reverse=True):
            leaders = majors.setdefault(candidate.target.main if self.meter.model.task == "multilabel" else "", [])
            held = self._with_held_fixed(candidate, leaders) if leaders else candidate.measurement
            nearest = max(leaders, key=lambda each: _relation(each.lead, candidate), default=None)
            if self._is_major(candidate, held) and (not leaders or self._is_direct(held)):
                findings.append(found := Merged(candidate, True))
                leaders.append(found)
            elif candidate.target.topic in judged:
                findings.append(Merged(candidate, False))
            elif not self._is_worth_a_line(candidate):
                continue
            elif nearest and not _adds_something(held, _relation(nearest.lead, candidate) >= RELATED):
                nearest.others.append(candidate)
            else:
                findings.append(Merged(candidate, False))
        return sorted(
            findings,
            key=lambda each: (each.major, each.major and ranks[each.lead][0], ranks[each.lead][1]),
            reverse=True,
        )

    def _is_worth_a_line(self, candidate: Candidate) -> bool:
        """A user's column that goes with a class is, though it may have no unusual photo to be measured on."""
        measured = candidate.measurement
        return bool(candidate.slices or measured.edits or measured.is_stated or self._is_real(measured))

    def _rank(self, candidate: Candidate) -> tuple[bool, float]:
        measured = candidate.measurement
        is_direct = self._is_major(candidate, measured) and self._is_direct(measured)
        # An edit that adds a cause may carry another in with it, so where real photos show it they rank it.
        is_added = all(edit.probe.only_raises for edit in measured.edits)
        least = self._least(candidate, replace(measured, edits=[]) if is_direct and is_added else measured)
        # Only the photos that it is in can lose by its going.
        target = candidate.target
        shares = Prevalence.of(target.model, target.cause).inside[target.model.outputs.classes.index(target.main)]
        at_stake = shares if target.usual == SIGN_OF and shares else 1
        return is_direct, least * (float(at_stake) if least > 0 else 1)

    def _is_real(self, measured: Measurement) -> bool:
        return measured.real.p_value_of_all <= self.level

    def _is_direct(self, measured: Measurement) -> bool:
        """Whether real photos show it, or an edit that changes nothing but the cause."""
        return self._is_real(measured) or not all(edit.probe.only_raises for edit in measured.edits)

    def _is_major(self, candidate: Candidate, measured: Measurement) -> bool:
        """Its cost is over the limit, and is not noise. Real photos differ in other ways, so must be surely over."""
        real = replace(measured, edits=[])
        is_sure = real.real.p_value_of_all <= (SURE if measured.edits else self.level)
        return (is_sure and self._least(candidate, real) > self.limit) or self._by_edit(measured)

    def _by_edit(self, measured: Measurement) -> bool:
        edit = measured.surest_edit
        if edit is None or measured.overruling(edit) or measured.is_denied(edit, self.limit):
            return False
        cost = measured.cost_of(edit)
        return bool(measured.cost and min(cost.value, measured.cost.gap.value) > self.limit and cost.low > 0)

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
        real = _holding(candidate, [each.lead for each in leaders])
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


def _holding(candidate: Candidate, fixed: Sequence[Candidate]) -> RealPhotos:
    real = candidate.measurement.real
    return replace(real, said=reduce(Responses.within, (each.target.present for each in fixed), real.said))


def _adds_something(held: Measurement, is_related: bool) -> bool:
    """A little is always left of one that comes in the same photos, since neither is told exactly."""
    return bool(held.edits) or (held.real.p_value <= SURE and not is_related)


def _relation(first: Candidate, second: Candidate) -> float:
    known = first.target.cause.known & second.target.cause.known
    flags = [each.target.present[known] for each in (first, second)]
    return abs(float(np.corrcoef(*flags)[0, 1])) if all(0 < each.sum() < len(each) for each in flags) else 0.0
