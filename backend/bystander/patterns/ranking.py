"""Which of a scan's tests are significant, and in what order they are listed."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
import pandas as pd
import scipy

from bystander.patterns.probes import PROBES
from bystander.patterns.reliance import MIN_EXCESS, MIN_SHIFT, SCAN_PHOTOS
from bystander.patterns.results import TEST_COLUMNS, TESTED, Evidence
from bystander.patterns.survey import PairTest
from bystander.statistics import LEVEL

COLUMN_TYPES: dict[object, str] = {float | None: "float64", str | None: "str", str: "str", int: "int64", bool: "bool"}


def rank_pairs(evidence: Mapping[PairTest, Evidence], splits: Sequence[Mapping[str, float]]) -> pd.DataFrame:
    """Decide significance over all tested pairs of each probe, and put the surest pattern first.

    `splits` has the four splits of each test's pair, in the same order.
    """
    types = dict.fromkeys(TEST_COLUMNS, "str") | {field.name: COLUMN_TYPES[field.type] for field in fields(Evidence)}
    rows = [(*test, *vars(found).values()) for test, found in evidence.items()]
    table = pd.DataFrame(rows, columns=list(types)).astype(types).join(pd.DataFrame(splits))
    tested = table["status"] == TESTED
    table["q_value"] = table[tested].groupby("probe")["p_value"].transform(scipy.stats.false_discovery_control)
    min_shift = np.array([PROBES[test.probe].min_shift or MIN_SHIFT for test in evidence])
    is_large = (table["excess"] >= MIN_EXCESS - 1e-9) | (table["shift"].abs() >= min_shift)
    only_raises = table["probe"].isin([name for name in PROBES if PROBES[name].only_raises])
    is_wrong_way = only_raises & (table["shift"] <= 0)
    table["significant"] = (table["q_value"] <= LEVEL) & is_large & ~is_wrong_way
    table["reach"] = [
        PROBES[test.probe].reach(found.available, counts)
        for (test, found), counts in zip(evidence.items(), splits, strict=True)
    ]
    least = (table["excess_low"] + np.maximum(table["shift_low"], -table["shift_high"])) / 2
    # The strongest pairs stop first, and must not rank lower for the wider intervals that this leaves them.
    taken = (table["images"] + table["left_out"]) / table["available"].clip(1, SCAN_PHOTOS)
    estimate = (table["excess"] + table["shift"].abs()) / 2
    least = least.mask(table["significant"], estimate - (estimate - least) * np.sqrt(taken.clip(upper=1)))
    weights = [PROBES[test.probe].weight(counts) for test, counts in zip(evidence, splits, strict=True)]
    # A cause that nobody annotated seldom flips an answer alone, so a lack of flips is not held against it.
    least = least.mask(only_raises, (table["excess_low"].clip(lower=0) + table["shift_low"]) / 2) * weights
    ranked = table.assign(rank=least * table["reach"].where(least > 0, 1))
    strongest_first = {"significant": False, "rank": False, "flip_rate": False, "images": False} | dict.fromkeys(
        TEST_COLUMNS, True
    )
    order = ranked.sort_values(list(strongest_first), ascending=list(strongest_first.values())).index
    return table.loc[order].reset_index(drop=True)
