"""Holding a cause that is labelled spurious. Real photos come first, and an edit counts as far as they bear it out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bystander.causes.gap import MIN_UNUSUAL, Gap, gap_between
from bystander.edits.fills import BLURRED
from bystander.findings.edited_photos import EditedPhotos, accuracy_lost
from bystander.findings.measurement import Measurement
from bystander.findings.real_photos import SURE, RealPhotos
from bystander.findings.targets import Target
from bystander.patterns.probes import PROBES
from bystander.release.limits import held_against, photos_to_settle
from bystander.release.reliance import edit_figures, reliance_of, shift_removed
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, PatternCheck, Ruling
from bystander.statistics import LEVEL, MIN_IMAGES, Estimate, difference, share_of
from bystander.verdicts import SPURIOUS, PairDetails

# The share of the real photos' drop in score that an edit must give, to clear a model; and one that trained on edits.
MIN_STRENGTH, MIN_STRENGTH_IF_TAUGHT = 1 / 3, 3 / 4

REPAIR_ADVICE = "Run `bystander mitigate`, or train again with the photos that `bystander collect` asks for."
FILL_ADVICE = (
    "The model has learnt to read the edit. Repair with `pair`, which trains on two fills and on their controls."
)
MORE_ROOM = "Add unseen photos that have the class without the object, which give a large object its control."
MORE_PHOTOS = "Add unseen photos of this pair."
MORE_UNUSUAL = "Add unseen photos where it does not go with the class: `bystander collect` says which."


@dataclass(frozen=True)
class Earlier:
    """What the same edits did to the audited model, which says how far they can be trusted."""

    strengths: Mapping[str, float] = field(default_factory=dict)
    # By probe and fill.
    control_rates: Mapping[tuple[str, str | None], float | None] = field(default_factory=dict)
    min_strength: float = MIN_STRENGTH


def check_cause(target: Target, measured: Measurement, audited: Measurement | None, limit: float) -> PatternCheck:
    """`audited` is None where no other model is at hand."""
    names = [*target.model.outputs.classes, None] if measured.real.is_softmax else [None, target.main]
    ruling = _class_that_is_hurt(measured.real, names, target.main, limit)
    unseen, unseen_before = (
        [edit for edit in own.edits if edit.is_unseen] if own else [] for own in (measured, audited)
    )
    worst = max(measured.edits, key=lambda edit: measured.cost_of(edit).high, default=None)
    overall = rule_on(measured, _earlier(target, measured, audited), limit)
    return PatternCheck(
        **dict(ruling if ruling and overall.result != FAIL else overall),
        **edit_figures(worst) if worst else _gap_figures(target, measured.real.gap),
        main=target.main,
        spurious=target.spurious,
        slice=target.slice_id,
        verdict=SPURIOUS,
        cost=measured.cost,
        audited_cost=audited.cost if audited else None if _is_judged_model(target) else target.cost_when_judged,
        measured=list(filter(None, map(reliance_of, unseen))),
        audited=list(filter(None, map(reliance_of, unseen_before))),
        shift_removed=shift_removed(unseen_before, unseen),
    )


def rule_on(measured: Measurement, earlier: Earlier, limit: float) -> Ruling:
    real, gap = measured.real, measured.real.gap
    if gap and gap.cost.value >= limit and real.p_value <= SURE:
        return Ruling(result=FAIL, reason=f"{_real_words(gap)} The limit is {_points(limit)}.", advice=REPAIR_ADVICE)
    if fault := next(_faults_of_edits(measured, earlier, limit), None):
        return fault
    # Few unusual photos of an estimated cause may all be its mistakes, unless they showed the audited model's fault.
    is_believed = measured.can_deny(gap) or earlier.strengths or not any(_convicting(measured, limit))
    if gap and real.most < limit and is_believed:
        return Ruling(result=PASS, reason=f"{_real_words(gap)} The gap is at most {_points(real.most)}.")
    by_edits = _cleared_by_edits(measured, earlier, limit)
    if gap is None:
        reason = "No unseen photo shows a class both with it and without it."
        return by_edits or Ruling(result=INCONCLUSIVE, reason=reason, advice=MORE_UNUSUAL, photos_needed=_enough(limit))
    if by_edits and by_edits.result == PASS and gap.cost.value < limit:
        return Ruling(result=PASS, reason=f"{_real_words(gap)} {by_edits.reason}")
    if by_edits and by_edits.result != PASS and (gap.unusual_photos < MIN_UNUSUAL or real.most < limit):
        return by_edits
    way = " the other way" if real.most > gap.cost.high and gap.cost.value < 0 else ""
    is_whole = len(real.gaps) == len(real.measured_sides)
    doubt = f"The gap may be {_points(real.most)}{way}" if is_whole else "Some classes have no unusual photo"
    return Ruling(
        result=INCONCLUSIVE,
        reason=f"{_real_words(gap)} {doubt}, and the limit is {_points(limit)}.",
        advice=MORE_UNUSUAL,
        photos_needed=max(
            photos_to_settle(gap.cost if None in real.usual else gap.cost.size, limit, gap.unusual_photos),
            _enough(limit),
        ),
    )


def _class_that_is_hurt(real: RealPhotos, names: Sequence[str | None], main: str, limit: float) -> Ruling | None:
    """Pooling could hide one class among many, or a gap that runs the other way."""
    strata, usable = real.said.strata_of(slice(None)) // 2, real.photos & (real.sides >= 0)
    numbers = np.unique(strata[usable]).tolist()
    for number in numbers:
        own = usable & (strata == number)
        fewer, more = sorted((own & real.present, own & ~real.present), key=np.sum)
        gap = gap_between(real.said, fewer, more, LEVEL / len(numbers)) if fewer.sum() >= MIN_UNUSUAL else None
        if gap and gap.cost.least_size > limit:
            shown, rest = (
                f"{real.said.right[each].mean():.0%} of {each.sum():,}"
                for each in (own & real.present, own & ~real.present)
            )
            photos = f"with {names[number]}" if names[number] else f"without {main}"
            reason = f"Of the photos {photos}, the model is right on {shown} that have it, and on {rest} that do not."
            return Ruling(result=FAIL, reason=f"{reason} The limit is {_points(limit)}.", advice=REPAIR_ADVICE)
    return None


def _convicting(measured: Measurement, limit: float) -> Iterator[EditedPhotos]:
    shown = (edit for edit in measured.edits if edit.is_significant and not measured.is_denied(edit, limit))
    return (edit for edit in shown if held_against(measured.cost_of(edit), limit) == FAIL)


def _faults_of_edits(measured: Measurement, earlier: Earlier, limit: float) -> Iterator[Ruling]:
    for edit in _convicting(measured, limit):
        # An edit that adds a cause convicts only where the real photos, however few, agree.
        if not (edit.probe.only_raises and (beside := measured.real.beside(edit.side)) and beside.cost.value < limit):
            lost = f"the model loses {_points(measured.cost_of(edit).value)} of accuracy more than under the control"
            yield Ruling(
                result=FAIL, reason=f"{_how(edit)}, {lost}. The limit is {_points(limit)}.", advice=REPAIR_ADVICE
            )
    for edit in measured.edits:
        if _rise_of_control(edit, earlier).low > limit:
            reason = f"{_how(edit)}, the control itself flips {edit.evidence.control_rate:.0%} of answers."
            yield Ruling(result=FAIL, reason=reason, advice=FILL_ADVICE)


def _rise_of_control(edit: EditedPhotos, earlier: Earlier) -> Estimate:
    """A model that any fill upsets shows no excess, though it may need the object."""
    now, count = edit.evidence.control_rate, edit.evidence.compared
    if now is None or not edit.probe.uses_fill:
        return Estimate(0, 0, 0)
    if (then := earlier.control_rates.get((edit.test.probe, edit.fill))) is None:
        # With nothing to compare it with, the test's own flips say what is usual.
        return edit.flips.times(-1)
    return difference(share_of(now, count), share_of(then, count))


def _cleared_by_edits(measured: Measurement, earlier: Earlier, limit: float) -> Ruling | None:
    """A pass, or what keeps them from giving one. None where there is no edit that could."""
    for test in measured.untested:
        if test.probe not in PROBES:
            reason = f"The probe `{test.probe}` showed it, and cannot be run here."
            return Ruling(result=INCONCLUSIVE, reason=reason, advice="Scan and label it again.")
        reason = f"Too few unseen photos can be edited for `{test.probe}`: {MIN_IMAGES} must be usable."
        return Ruling(result=INCONCLUSIVE, reason=reason, advice=MORE_PHOTOS, photos_needed=_enough(limit))
    bounds = []
    for edit in (each for each in measured.edits if each.test in measured.required):
        strength, evidence = earlier.strengths.get(edit.test.probe, 1.0), edit.evidence
        if strength < (MIN_STRENGTH if edit.probe.uses_fill else earlier.min_strength):
            continue
        cost, rise = measured.cost_of(edit, strength), _rise_of_control(edit, earlier)
        # A control that flips more earns no credit.
        most = cost.high + (rise.value if rise.low > 0 else 0)
        # A repair can overshoot, and take the cause as a sign against the class.
        most = max(
            most, accuracy_lost(measured.margins, -edit.drop.value) if edit.drop and edit.probe.only_raises else 0
        )
        if not edit.probe.one_way and (evidence.flip_low or 0) - (evidence.equal_area_flip_rate or 0) > limit:
            reason = f"{_how(edit)}, {evidence.flip_rate:.0%} of answers flip, and a control has too little room."
            return Ruling(result=INCONCLUSIVE, reason=reason, advice=MORE_ROOM)
        if most >= limit:
            reason = f"{_how(edit)}, it costs {_points(cost.value)} and may cost {_points(most)}."
            needed = photos_to_settle(cost, limit, evidence.images)
            return Ruling(
                result=INCONCLUSIVE,
                reason=f"{reason} The limit is {_points(limit)}.",
                advice=MORE_PHOTOS,
                photos_needed=needed,
            )
        bounds.append((most, evidence.images))
    if not bounds:
        return None
    most, images = max(bounds)
    return Ruling(result=PASS, reason=f"On {images:,} edited photos, it costs at most {_points(most)}.")


def _earlier(target: Target, measured: Measurement, audited: Measurement | None) -> Earlier:
    card = target.model.repair_card
    least = MIN_STRENGTH_IF_TAUGHT if card and card.trained_on_edits else MIN_STRENGTH
    if audited:
        rates = {(edit.test.probe, edit.fill): edit.evidence.control_rate for edit in audited.edits}
        return Earlier(audited.edit_strengths, rates, least)
    then, saved = target.cost_when_judged, target.saved.control_rates if isinstance(target.saved, PairDetails) else {}
    rates = {
        (edit.test.probe, edit.fill): saved.get(edit.test.probe) for edit in measured.edits if edit.fill != BLURRED
    }
    return Earlier(
        then.edit_strengths if then and not _is_judged_model(target) else measured.edit_strengths, rates, least
    )


def _is_judged_model(target: Target) -> bool:
    return target.saved.model == target.model.classifier.digest


def _gap_figures(target: Target, gap: Gap | None) -> dict:
    figures = {"images": gap.unusual_photos, "excess": gap.cost.value, "excess_high": gap.cost.high} if gap else {}
    return figures | {"probe": "slice" if target.slice_id else None if target.cause_kind else target.cause.kind}


def _real_words(gap: Gap) -> str:
    unusual = f"about {gap.unusual.value:.0%} of unusual ones ({gap.unusual_right:,} of {gap.unusual_photos:,})"
    return f"The model is right on {gap.usual.value:.0%} of usual photos, and on {unusual}."


def _how(edit: EditedPhotos) -> str:
    spurious = edit.test.spurious
    if edit.fill is None:
        return f"With {edit.probe.words.label(spurious)}"
    return f"With {spurious} {'blurred' if edit.fill == BLURRED else 'greyed out'}"


def _points(share: float) -> str:
    count = round(100 * max(share, 0))
    return f"{count} point{'' if count == 1 else 's'}"


def _enough(limit: float) -> int:
    """The photos that rule the limit out if the model is right on every one."""
    return max(round(4 / max(limit, 0.001)), MIN_IMAGES)
