"""From the outcome on each photo to a ranked table of pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from bystander.patterns.trials import ALARM, ONE_WAY, PASTE
from bystander.statistics import LEVEL, Estimate, paired_difference, rate, sign_test

MIN_IMAGES = 25
MIN_EXCESS = 0.05
FALSE_DISCOVERY_RATE = 0.05
# With fewer flips than this, even a control that never flips leaves p above 0.05.
MIN_FLIPS = 5
MIN_UNSEEN = 10

TESTED = "tested"
HOLDS, DOES_NOT_HOLD, TOO_FEW, UNKNOWN = "holds", "does not hold", "too few to tell", "unknown"
PAIR = ["main", "spurious", "probe"]
COUNTS = ["images", "available", "left_out", "compared", "unseen_images"]
MEASURES = [
    *(f"{name}{end}" for name in ("flip", "control") for end in ("_rate", "_low", "_high")),
    *("lost_rate", "gained_rate", "equal_area_flip_rate", "excess", "excess_low", "excess_high"),
    *("seen_flip_rate", "unseen_flip_rate", "unseen_control_rate", "p_value"),
]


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
    def of(cls, outcomes: Sequence[Mapping[str, Any]]) -> "Flips":
        rows = [each for each in outcomes if "left_out" not in each]
        detected = np.array([each["original_detected"] for each in rows], dtype=bool)
        edited, test, control = (
            np.array([each.get(f"{view}_detected", False) for each in rows], dtype=bool) != detected
            for view in ("edited", "test", "control")
        )
        compared = np.array(["control_edit" in each for each in rows], dtype=bool)
        unseen, groups = (np.array([each[key] for each in rows]) for key in ("unseen", "group"))
        return cls(detected, edited, compared, test, control, unseen, groups)


def needs_control(flipped: np.ndarray) -> bool:
    """False for a pair that flips too seldom to be significant, whatever its control does."""
    return bool(len(flipped) >= MIN_IMAGES and flipped.sum() >= MIN_FLIPS and flipped.mean() >= MIN_EXCESS)


def too_few(count: int) -> str:
    return f"not tested: {count} usable image{'' if count == 1 else 's'}, and {MIN_IMAGES} are needed"


def weigh_pair(flips: Flips, probe: str, exposure_known: bool, level: float = LEVEL) -> dict[str, Any]:
    """All that one pair's photos say, before other pairs are taken into account."""
    flipped, unseen, was_detected = flips.edited, flips.unseen, flips.detected
    found: dict[str, Any] = {"images": len(flipped)}
    if len(flipped) < MIN_IMAGES:
        return found | {"status": too_few(len(flipped))}
    lost, gained = (flipped & was_detected).mean(), (flipped & ~was_detected).mean()
    helps = gained > lost if probe == PASTE else lost >= gained
    found |= _named("flip", rate(flipped, flips.groups, level)) | {
        "status": TESTED,
        "lost_rate": lost,
        "gained_rate": gained,
        "direction": None if not flipped.any() else "positive" if helps else "negative",
        "unseen_images": int(unseen.sum()),
        "unseen_flip_rate": flipped[unseen].mean() if unseen.any() else None,
        "seen_flip_rate": flipped[~unseen].mean() if exposure_known and not unseen.all() else None,
        "p_value": 1.0,
    }
    if flips.compared.any() and probe in ONE_WAY:
        # Borrowed pixels may push answers one way in the test and the other in the control.
        # So only the commoner way counts, and p is doubled for having picked it.
        counted = was_detected == (lost >= gained)
        found |= _against_control(
            replace(flips, test=flips.test & counted, control=flips.control & counted), exposure_known, level
        )
        return found | {"p_value": min(2 * found["p_value"], 1.0)}
    if flips.compared.any():
        return found | _against_control(flips, exposure_known, level)
    if needs_control(flipped):
        found |= {"status": "not tested: no photo has room for a control", "p_value": None}
    return found


def _against_control(flips: Flips, exposure_known: bool, level: float) -> dict[str, Any]:
    test, control, groups, unseen = (
        each[flips.compared] for each in (flips.test, flips.control, flips.groups, flips.unseen)
    )
    excess = paired_difference(test, control, groups, level)
    return _named("control", rate(control, groups, level)) | {
        "compared": len(test),
        "equal_area_flip_rate": test.mean(),
        "excess": excess.value,
        "excess_low": excess.low,
        "excess_high": excess.high,
        "p_value": sign_test(test, control, groups),
        "unseen_control_rate": control[unseen].mean() if unseen.any() else None,
        "on_unseen": _on_unseen(test[unseen], control[unseen], groups[unseen], excess) if exposure_known else UNKNOWN,
    }


def _on_unseen(test: np.ndarray, control: np.ndarray, groups: np.ndarray, overall: Estimate) -> str:
    if len(test) < MIN_UNSEEN:
        return TOO_FEW
    excess = paired_difference(test, control, groups)
    if excess.value >= MIN_EXCESS and sign_test(test, control, groups) <= 0.05:
        return HOLDS
    # Failing to show an excess is not yet showing that there is none.
    ruled_out = excess.value < MIN_EXCESS and excess.high < max(overall.value, 3 * MIN_EXCESS)
    return DOES_NOT_HOLD if ruled_out else TOO_FEW


def _named(name: str, estimate: Estimate) -> dict[str, float]:
    return {f"{name}_rate": estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def rank_pairs(pairs: list[dict[str, Any]]) -> pd.DataFrame:
    """Decide significance over all tested pairs of each probe, and put the surest excess first."""
    table = pd.DataFrame(pairs)
    leading = [*PAIR, "status", *COUNTS, *MEASURES, "direction", "on_unseen", "sampled"]
    table = table.reindex(columns=list(dict.fromkeys([*leading, *table.columns])))
    table[COUNTS] = table[COUNTS].fillna(0).astype(int)
    table[MEASURES] = table[MEASURES].astype(float)
    table[["direction", "on_unseen"]] = table[["direction", "on_unseen"]].astype("str")
    table["sampled"] = table["sampled"].eq(True)
    tested = table["status"] == TESTED
    table["q_value"] = table[tested].groupby("probe")["p_value"].transform(false_discovery_control)
    table["significant"] = (table["q_value"] <= FALSE_DISCOVERY_RATE) & (table["excess"] >= MIN_EXCESS - 1e-9)
    # `alarm` tries only the photos that the model gets wrong, so its excess counts by their share.
    alarms = table["probe"] == ALARM
    table["reach"] = (table["available"] / table["just_spurious_images"]).where(alarms, 1.0) if alarms.any() else 1.0
    ranked = table.assign(rank=table["excess_low"] * table["reach"].where(table["excess_low"] > 0, 1))
    order = ranked.sort_values(["rank", "flip_rate", "images", *PAIR], ascending=[False] * 3 + [True] * 3).index
    return table.loc[order].reset_index(drop=True)
