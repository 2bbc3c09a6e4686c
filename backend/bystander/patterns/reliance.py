"""The one measure of what an edit does to a model, beyond its control. The scan, the gate and Compare all use it."""

from dataclasses import replace

import numpy as np

from bystander.patterns.effects import Effects
from bystander.patterns.probes.probe import Probe
from bystander.patterns.results import TESTED, Evidence
from bystander.statistics import LEVEL, MIN_IMAGES, mean, paired_difference, rate, sign_test, signed_rank_test

# A pattern is large enough to matter where its shift or its excess reaches these.
MIN_SHIFT, MIN_EXCESS = 0.1, 0.05
# With fewer flips than this, even a control that never flips leaves p above 0.05.
MIN_FLIPS = 5
# A control's own damage may hide a little of a shift.
MIN_UNCONTROLLED_SHIFT = 0.5 * MIN_SHIFT
# The share of the error that the flips get. They catch a cause that pushes some scores up and others down.
FLIPS_SHARE = 0.1
MIN_COMPARED = 10
# The most that a sampled scan takes for a pair.
SCAN_PHOTOS = 200
HOLDS, DOES_NOT_HOLD, TOO_FEW, UNKNOWN = "holds", "does not hold", "too few to tell", "unknown"


def needs_control(effects: Effects) -> bool:
    """False for a pair whose edits do too little to be significant, whatever its control does."""
    if len(effects) < MIN_IMAGES:
        return False
    flips_often = effects.edit_flips.sum() >= MIN_FLIPS and effects.edit_flips.mean() >= MIN_EXCESS
    return bool(flips_often or abs(effects.edit_shifts.mean()) >= MIN_UNCONTROLLED_SHIFT)


def too_few(count: int) -> str:
    return f"not tested: {count} usable image{'' if count == 1 else 's'}, and {MIN_IMAGES} are needed"


def weigh_pair(
    effects: Effects, probe: Probe, exposure_known: bool, level: float = LEVEL, is_dropped: bool = False
) -> Evidence:
    """All that one pair's photos say, before other pairs are taken into account. One that is dropped needs fewer."""
    flipped, unseen, was_detected = effects.edit_flips, effects.unseen, effects.detected
    if len(effects) < MIN_IMAGES and not is_dropped:
        return Evidence(too_few(len(effects)), len(effects))
    lost, gained = (flipped & was_detected).mean(), (flipped & ~was_detected).mean()
    helps = gained > lost if probe.adds_spurious else lost >= gained
    flip = rate(flipped, effects.groups, level)
    evidence = Evidence(
        TESTED,
        len(effects),
        flip_rate=flip.value,
        flip_low=flip.low,
        flip_high=flip.high,
        lost_rate=lost,
        gained_rate=gained,
        direction=_direction(helps) if flipped.any() else None,
        unseen_images=int(unseen.sum()),
        unseen_flip_rate=flipped[unseen].mean() if unseen.any() else None,
        seen_flip_rate=flipped[~unseen].mean() if exposure_known and not unseen.all() else None,
        p_value=1.0,
    )
    if effects.compared.sum() >= MIN_COMPARED:
        compared = effects.as_counted_by(probe).part(effects.compared)
        return _against_control(evidence, compared, probe, exposure_known, level)
    if needs_control(effects):
        return replace(evidence, status="not tested: too few photos have room for a control", p_value=None)
    return evidence


def _direction(helps: bool) -> str:
    return "positive" if helps else "negative"


def _against_control(
    evidence: Evidence, effects: Effects, probe: Probe, exposure_known: bool, level: float
) -> Evidence:
    groups, unseen = effects.groups, effects.unseen
    excess = paired_difference(effects.test_flips, effects.control_flips, groups, level)
    control_rate, shifts = rate(effects.control_flips, groups, level), scaled_shifts(effects)
    shift = mean(shifts, groups, level)
    return replace(
        evidence,
        compared=len(effects),
        control_rate=control_rate.value,
        control_low=control_rate.low,
        control_high=control_rate.high,
        equal_area_flip_rate=effects.test_flips.mean(),
        excess=excess.value,
        excess_low=excess.low,
        excess_high=excess.high,
        shift=shift.value,
        shift_low=shift.low,
        shift_high=shift.high,
        shift_unit=_scale(effects),
        direction=_direction(shift.value > 0) if shift.least_size > 0 else evidence.direction,
        p_value=_p_value(effects, probe),
        unseen_control_rate=effects.control_flips[unseen].mean() if unseen.any() else None,
        on_unseen=_on_unseen(effects.part(unseen), probe, shift.value, excess.value) if exposure_known else UNKNOWN,
    )


def _scale(effects: Effects) -> float:
    """Where any edit moves the score further than Main itself does, that is the scale to judge by."""
    return max(float(np.abs(effects.control_shifts).mean()), 1.0)


def scaled_shifts(effects: Effects) -> np.ndarray:
    return effects.shifts / _scale(effects)


def _p_value(effects: Effects, probe: Probe) -> float:
    by_flips = sign_test(effects.test_flips, effects.control_flips, effects.groups)
    if probe.one_way:
        # For having picked the way.
        by_flips *= 2
    p_value = min(signed_rank_test(effects.shifts, effects.groups) / (1 - FLIPS_SHARE), by_flips / FLIPS_SHARE, 1.0)
    if not probe.only_raises:
        return p_value
    # An edit that does nothing still beats a control whose rougher seam lowers the score.
    rises = effects.test_shifts.mean() > 0
    return max(p_value, signed_rank_test(effects.test_shifts, effects.groups)) if rises else 1.0


def _on_unseen(unseen: Effects, probe: Probe, overall_shift: float, overall_excess: float) -> str:
    if len(unseen) < MIN_COMPARED:
        return TOO_FEW
    excess = paired_difference(unseen.test_flips, unseen.control_flips, unseen.groups)
    shift = mean(np.copysign(1, overall_shift) * scaled_shifts(unseen), unseen.groups)
    is_large = excess.value >= MIN_EXCESS or shift.value >= MIN_SHIFT
    if is_large and _p_value(unseen, probe) <= LEVEL:
        return HOLDS
    # Failing to show a pattern is not yet showing that there is none.
    is_smaller = excess.high < max(overall_excess, 3 * MIN_EXCESS) and shift.high < max(abs(overall_shift), MIN_SHIFT)
    return DOES_NOT_HOLD if is_smaller and not is_large else TOO_FEW
