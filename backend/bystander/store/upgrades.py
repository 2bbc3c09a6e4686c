"""Results of older formats, brought up to the present one as they are read. Their files are never changed."""

from typing import Any

import numpy as np
import pandas as pd

# By the kind of result and the table: the columns that format 1 had not measured.
ADDED_COLUMNS = {
    ("scans", "patterns"): ("shift", "shift_low", "shift_high"),
    ("scans", "outcomes"): (
        *(f"{view}_score" for view in ("original", "test", "control", "other_original")),
        *("other_original_probability", "other_original_detected"),
    ),
}


def upgraded_summary(kind: str, stored: Any) -> Any:
    """`kind` is the name of the folder that such results lie in."""
    if stored.get("format") != 1:
        return stored
    if kind == "slicings":
        # A slice was held against its whole class.
        return stored | {"slices": [{"usual_accuracy": each.get("class_accuracy")} | each for each in stored["slices"]]}
    if kind == "checks":
        return {"name": stored["model"]["weights"] or stored["model"]["source"]} | stored
    return stored


def upgraded_table(kind: str, name: str, table: pd.DataFrame) -> pd.DataFrame:
    missing = [column for column in ADDED_COLUMNS.get((kind, name), ()) if column not in table]
    return table.assign(**dict.fromkeys(missing, np.nan)) if missing else table
