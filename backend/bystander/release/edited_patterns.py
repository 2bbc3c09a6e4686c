"""Holding a labelled pair that probes can edit."""

from dataclasses import dataclass

import numpy as np

from bystander.edits.fills import BLURRED, GREY_FILL
from bystander.patterns.probes import PROBES
from bystander.patterns.survey import PairTest
from bystander.release.limits import GATE_LEVEL, held_against, oriented, photos_to_settle
from bystander.release.measuring import Measurement, Meter
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, SEVERITY, Finding, PatternCheck
from bystander.release.targets import Target
from bystander.statistics import MIN_IMAGES, Estimate, difference, mean, paired_difference, share_of
from bystander.verdicts import SPURIOUS, PairDetails

GATE_FILLS = (GREY_FILL, BLURRED)
REPAIR_ADVICE = (
    "Run `bystander mitigate`. If this is its repair, try a larger --budget, then --last-block, then --all-layers."
)
FILL_ADVICE = (
    "The model has learnt to read the edit. Repair with `pair`, which trains on two fills and on their controls."
)
MORE_ROOM = "Add unseen photos that have the class without the object, which give a large object its control."
MORE_PHOTOS = "Add unseen photos of this pair."


@dataclass(frozen=True)
class _Held:
    finding: Finding
    measurement: Measurement | None = None

    @property
    def severity(self) -> tuple[int, float]:
        reliance = self.measurement.reliance if self.measurement else None
        return SEVERITY.index(self.finding.result), max(
            reliance.shift.most_size, reliance.excess.high
        ) if reliance else 0


def check_edited_pattern(
    target: Target, meter: Meter, audited: Meter | None, photos: np.ndarray, limit: float
) -> PatternCheck:
    """The worst over its probes and both fills counts."""
    required, further = meter.tests_of(target)
    held: list[_Held] = []
    measured: list[Measurement] = []
    measured_before: list[Measurement] = []
    for test in (*required, *further):
        allowed, measurements = measure_on_gate_photos(meter, test, photos)
        before = {each.fill: each for each in audited.measure(test, GATE_FILLS, allowed)} if audited else {}
        own = [
            _Held(_hold(each, _control_then(target, each, before.get(each.fill)), limit), each) for each in measurements
        ]
        if allowed is not photos or test in further:
            # Photos that the model has seen can show a fault, and cannot clear it.
            own = [each for each in own if each.finding.result == FAIL]
        if test in required and not own:
            own = [_Held(_untested(meter, test, photos))]
        held += own
        if allowed is photos:
            measured += measurements
            measured_before += before.values()
    worst = max(
        held,
        key=lambda each: each.severity,
        default=_Held(Finding(result=INCONCLUSIVE, reason="No probe can test it.")),
    )
    return PatternCheck(
        **dict(worst.finding),
        **_figures(worst.measurement),
        main=target.main,
        spurious=target.spurious,
        verdict=SPURIOUS,
        measured=[each.reliance for each in measured],
        audited=[each.reliance for each in measured_before],
        shift_removed=_shift_removed(measured_before, measured),
    )


def measure_on_gate_photos(
    meter: Meter, test: PairTest, photos: np.ndarray, fills: tuple[str, ...] = GATE_FILLS
) -> tuple[np.ndarray, list[Measurement]]:
    """The photos that were used, and what they gave: `photos` itself, or all where those are too few."""
    if measurements := meter.measure(test, fills, photos):
        return photos, measurements
    everything = np.ones_like(photos)
    return everything, meter.measure(test, fills, everything)


def _untested(meter: Meter, test: PairTest, photos: np.ndarray) -> Finding:
    if not meter.selection.knows(test):
        return Finding(
            result=INCONCLUSIVE,
            reason=f"The probe `{test.probe}` showed it, and cannot be run here.",
            advice="Check the masks, or scan and label it again.",
        )
    count = int((PROBES[test.probe].photos(meter.selection.survey.pair(*test.pair)) & photos).sum())
    reason = (
        f"Too few unseen photos can be edited for `{test.probe}`: there are {count}, and {MIN_IMAGES} must be usable."
    )
    return Finding(
        result=INCONCLUSIVE,
        reason=reason,
        advice=MORE_PHOTOS,
        photos_needed=max(MIN_IMAGES, 2 * count if count >= MIN_IMAGES else 0),
    )


def _control_then(target: Target, now: Measurement, audited: Measurement | None) -> float | None:
    """How often the audited model's control flipped."""
    if audited:
        return audited.reliance.control_rate
    if isinstance(target.saved, PairDetails) and now.fill != BLURRED:
        return target.saved.control_rates.get(now.test.probe)
    return None


def _hold(measurement: Measurement, control_then: float | None, limit: float) -> Finding:
    reliance, count = measurement.reliance, len(measurement.effects)
    shift, excess, how = (
        oriented(reliance.shift),
        reliance.excess,
        f"With {reliance.edit_name(measurement.test.spurious)}",
    )
    if control_then is None:
        # With nothing to compare it with, the test's own flips say what is usual.
        rise = Estimate(-excess.value, -excess.high, -excess.low)
    else:
        rise = difference(share_of(reliance.control_rate, count, GATE_LEVEL), share_of(control_then, count, GATE_LEVEL))
        if rise.low > 0:
            # A control that flips more earns no credit.
            excess = Estimate(*(edge + rise.value for edge in (excess.value, excess.low, excess.high)))
    results = held_against(shift, limit), held_against(excess, limit)
    if FAIL in results:
        flips = f"flips {max(excess.value, 0):.0%} more answers than its control"
        reason = f"{how}, the score shifts by {shift.value:.0%} of the class's separation, and it {flips}."
        return Finding(result=FAIL, reason=f"{reason} The limit is {limit:.0%}.", advice=REPAIR_ADVICE)
    if held_against(rise, limit) == FAIL:
        was = "" if control_then is None else f", from {control_then:.0%}"
        reason = f"{how}, the control itself flips {reliance.control_rate:.0%} of answers{was}."
        return Finding(result=FAIL, reason=reason, advice=FILL_ADVICE)
    bounds = f"shift is at most {shift.high:.0%} and its excess at most {max(excess.high, 0):.0%}, on {count:,} photos"
    effects = measurement.effects
    if paired_difference(effects.edit_flips, effects.test_flips, effects.groups, GATE_LEVEL).low > limit:
        reason = f"{how}, {reliance.flip_rate:.0%} of answers flip, and a control has room for only part of it."
        return Finding(result=INCONCLUSIVE, reason=reason, advice=MORE_ROOM)
    if INCONCLUSIVE not in results:
        return Finding(result=PASS, reason=f"Its {bounds}.")
    needed = max(photos_to_settle(each, limit, count) for each in (shift, excess) if each.high >= limit)
    figures = f"{shift.value:.0%} and {excess.value:.0%}"
    reason = f"{how}, its {bounds}. They measure {figures}, and the limit is {limit:.0%}."
    return Finding(result=INCONCLUSIVE, reason=reason, advice=MORE_PHOTOS, photos_needed=needed)


def _figures(measurement: Measurement | None) -> dict:
    if measurement is None:
        return {}
    reliance = measurement.reliance
    return {
        "probe": reliance.probe,
        "images": reliance.images,
        "excess": reliance.excess.value,
        "excess_high": reliance.excess.high,
        "shift": reliance.shift.value,
        "shift_low": reliance.shift.low,
        "shift_high": reliance.shift.high,
    }


def _shift_removed(before: list[Measurement], after: list[Measurement]) -> Estimate | None:
    """By the probe that shows the most of the audited model, under the fill where the least was removed."""
    if not before:
        return None
    test = max(before, key=lambda each: abs(each.reliance.shift.value)).test
    removed = []
    for old, new in (
        (old, new) for old in before for new in after if old.test == new.test == test and old.fill == new.fill
    ):
        then, now = old.shared_with(new), new.shared_with(old)
        if len(then) >= MIN_IMAGES:
            # Each by its own sign, so that overshooting is no gain.
            sizes = [np.copysign(1, effects.shifts.mean()) * effects.shifts for effects in (then, now)]
            removed.append(mean(sizes[0] - sizes[1], then.groups))
    return min(removed, key=lambda each: each.low, default=None)
