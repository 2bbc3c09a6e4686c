"""Tables as CSV. A spreadsheet would run a cell that looks like a formula, so such text gets a leading quote."""

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: pd.DataFrame) -> str:
    return table.map(_inert).rename(columns=_inert).to_csv(index=False)


def _inert(cell: object) -> object:
    cell = "; ".join(map(str, cell)) if isinstance(cell, list) else cell
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
