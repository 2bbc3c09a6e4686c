"""A pair's pictures, marked so that the eye finds the class, and what was pasted in."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bystander.data.geometry import Frame
from bystander.edits.edit import Edit, Paste
from bystander.edits.overlay import outlined
from bystander.findings.results import Finding
from bystander.views.results import Scan


def case_pictures(
    scan: Scan, cases: pd.DataFrame, views: Sequence[str], marked: bool = True
) -> list[tuple[dict[Any, Any], dict[str, Frame]]]:
    """Each case, with those of its views that were run. Unmarked, they are the very pixels that the model got."""
    rows = cases.to_dict("records")
    boxes = scan.boxes(rows[0]["main"], cases["photo"].tolist()) if rows and marked else {}
    pictured = []
    for case in rows:
        frames = {}
        for view in (each for each in views if pd.notna(case[f"{each}_probability"])):
            text = case.get(f"{view}_edit")
            edit = Edit.from_text(text) if text and marked else None
            marks = [edit.pixels] if isinstance(edit, Paste) else [] if text else boxes.get(case["photo"], [])
            frames[view] = outlined(scan.picture(case["photo"], text), marks)
        pictured.append((case, frames))
    return pictured


def finding_case(scan: Scan | None, finding: Finding) -> tuple[dict[Any, Any], dict[str, Frame]] | None:
    """The clearest photo before and after the finding's edit, where the scan has one."""
    if scan is None or finding.edit is None:
        return None
    rows = scan.rows_of(*finding.edit[:2])
    cases = (scan.ranked_cases(row).head(1) for row in rows[rows["probe"] == finding.edit[2]].to_dict("records"))
    return next((each for own in cases for each in case_pictures(scan, own, ("original", "edited", "control"))), None)
