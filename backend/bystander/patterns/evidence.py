"""From the outcome on each photo to a ranked table of pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from bystander.patterns.probes import PROBES
from bystander.patterns.probes.probe import Probe
from bystander.patterns.results import TEST_COLUMNS, TESTED, Evidence, Outcome
from bystander.patterns.survey import PairTest
from bystander.statistics import LEVEL, MIN_IMAGES, Estimate, paired_difference, rate, sign_test

MIN_EXCESS = 0.05
FALSE_DISCOVERY_RATE = 0.05
# With fewer flips than this, even a control that never flips leaves p above 0.05.
MIN_FLIPS = 5
MIN_UNSEEN = 10
HOLDS, DOES_NOT_HOLD, TOO_FEW, UNKNOWN = "holds", "does not hold", "too few to tell", "unknown"
COLUMN_TYPES: dict[object, str] = {float | None: "float64", str | None: "str", str: "str", int: "int64", bool: "bool"}


@dataclass(frozen=True)
class Flips:
    """One pair's usable photos. `test` and `control` count only where `compared`."""

    detected: np.ndarray
    edited: np.ndarray
    compared: np.ndarray
    test: np.ndarray
    control: np.ndarray
    unseen: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Flips":
        usable = [outcome for outcome in outcomes if outcome.is_usable]
        detected = np.array([outcome.original.detected for outcome in usable], dtype=bool)
        edited, test, control = (
            np.array([(getattr(outcome, view) or outcome.original).detected for outcome in usable], dtype=bool)
            != detected
            for view in ("edited", "test", "control")
        )
        compared = np.array([outcome.control is not None for outcome in usable], dtype=bool)
        unseen = np.array([outcome.unseen for outcome in usable], dtype=bool)
        return cls(detected, edited, compared, test, control, unseen, np.array([outcome.group for outcome in usable]))


def needs_control(flipped: np.ndarray) -> bool:
    """False for a pair that flips too seldom to be significant, whatever its control does."""
    return bool(len(flipped) >= MIN_IMAGES and flipped.sum() >= MIN_FLIPS and flipped.mean() >= MIN_EXCESS)


def too_few(count: int) -> str:
    return f"not tested: {count} usable image{'' if count == 1 else 's'}, and {MIN_IMAGES} are needed"


def weigh_pair(flips: Flips, probe: Probe, exposure_known: bool, level: float = LEVEL) -> Evidence:
    """All that one pair's photos say, before other pairs are taken into account."""
    flipped, unseen, was_detected = flips.edited, flips.unseen, flips.detected
    if len(flipped) < MIN_IMAGES:
        return Evidence(too_few(len(flipped)), len(flipped))
    lost, gained = (flipped & was_detected).mean(), (flipped & ~was_detected).mean()
    helps = gained > lost if probe.adds_spurious else lost >= gained
    flip = rate(flipped, flips.groups, level)
    evidence = Evidence(
        TESTED,
        len(flipped),
        flip_rate=flip.value,
        flip_low=flip.low,
        flip_high=flip.high,
        lost_rate=lost,
        gained_rate=gained,
        direction=None if not flipped.any() else "positive" if helps else "negative",
        unseen_images=int(unseen.sum()),
        unseen_flip_rate=flipped[unseen].mean() if unseen.any() else None,
        seen_flip_rate=flipped[~unseen].mean() if exposure_known and not unseen.all() else None,
        p_value=1.0,
    )
    if flips.compared.any() and probe.one_way:
        # Only the commoner way counts, and p is doubled for having picked it.
        counted = was_detected == (lost >= gained)
        one_way = replace(flips, test=flips.test & counted, control=flips.control & counted)
        return _against_control(evidence, one_way, exposure_known, level, p_factor=2)
    if flips.compared.any():
        return _against_control(evidence, flips, exposure_known, level)
    if needs_control(flipped):
        return replace(evidence, status="not tested: no photo has room for a control", p_value=None)
    return evidence


def _against_control(
    evidence: Evidence, flips: Flips, exposure_known: bool, level: float, p_factor: int = 1
) -> Evidence:
    test, control, groups, unseen = (
        values[flips.compared] for values in (flips.test, flips.control, flips.groups, flips.unseen)
    )
    excess, control_rate = paired_difference(test, control, groups, level), rate(control, groups, level)
    return replace(
        evidence,
        compared=len(test),
        control_rate=control_rate.value,
        control_low=control_rate.low,
        control_high=control_rate.high,
        equal_area_flip_rate=test.mean(),
        excess=excess.value,
        excess_low=excess.low,
        excess_high=excess.high,
        p_value=min(p_factor * sign_test(test, control, groups), 1.0),
        unseen_control_rate=control[unseen].mean() if unseen.any() else None,
        on_unseen=_on_unseen(test[unseen], control[unseen], groups[unseen], excess) if exposure_known else UNKNOWN,
    )


def _on_unseen(test: np.ndarray, control: np.ndarray, groups: np.ndarray, overall: Estimate) -> str:
    if len(test) < MIN_UNSEEN:
        return TOO_FEW
    excess = paired_difference(test, control, groups)
    if excess.value >= MIN_EXCESS and sign_test(test, control, groups) <= 0.05:
        return HOLDS
    # Failing to show an excess is not yet showing that there is none.
    ruled_out = excess.value < MIN_EXCESS and excess.high < max(overall.value, 3 * MIN_EXCESS)
    return DOES_NOT_HOLD if ruled_out else TOO_FEW


def rank_pairs(evidence: Mapping[PairTest, Evidence], splits: Sequence[Mapping[str, float]]) -> pd.DataFrame:
    """Decide significance over all tested pairs of each probe, and put the surest excess first.

    `splits` has the four splits of each test's pair, in the same order.
    """
    types = dict.fromkeys(TEST_COLUMNS, "str") | {field.name: COLUMN_TYPES[field.type] for field in fields(Evidence)}
    rows = [(*test, *vars(found).values()) for test, found in evidence.items()]
    table = pd.DataFrame(rows, columns=list(types)).astype(types).join(pd.DataFrame(splits))
    tested = table["status"] == TESTED
    table["q_value"] = table[tested].groupby("probe")["p_value"].transform(false_discovery_control)
    table["significant"] = (table["q_value"] <= FALSE_DISCOVERY_RATE) & (table["excess"] >= MIN_EXCESS - 1e-9)
    table["reach"] = [
        PROBES[test.probe].reach(found.available, counts)
        for (test, found), counts in zip(evidence.items(), splits, strict=True)
    ]
    ranked = table.assign(rank=table["excess_low"] * table["reach"].where(table["excess_low"] > 0, 1))
    strongest_first = {"rank": False, "flip_rate": False, "images": False} | dict.fromkeys(TEST_COLUMNS, True)
    order = ranked.sort_values(list(strongest_first), ascending=list(strongest_first.values())).index
    return table.loc[order].reset_index(drop=True)
