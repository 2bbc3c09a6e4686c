"""Things known to be in a photo or not, with no mask: a table's columns, and other classes."""

from collections.abc import Sequence

import numpy as np

from bystander.data.dataset import Sample

YES = {"1", "1.0", "1,0", "true", "yes", "y"}
NO = {"0", "0.0", "0,0", "false", "no", "n"}
CAPTION = "caption"
MAX_VALUES = 50


def attribute_names(samples: Sequence[Sample]) -> dict[str, tuple[str, frozenset[str]]]:
    """From each name to its column and the values that mean present.

    A column of yes and no goes by its own name, as does any with two values; each value goes by `column=value`.
    """
    values: dict[str, set[str]] = {}
    for sample in samples:
        for column, value in sample.attributes.items():
            values.setdefault(column, set()).add(value.casefold())
    names: dict[str, tuple[str, frozenset[str]]] = {}
    for column, seen in values.items():
        if seen <= YES | NO:
            names[column] = column, frozenset(YES)
        elif len(seen) <= MAX_VALUES and column.casefold() != CAPTION:
            names |= {f"{column}={value}": (column, frozenset({value})) for value in sorted(seen)}
            if len(seen) == 2:
                names[column] = column, frozenset({max(seen)})
    return names


def presence(samples: Sequence[Sample], column: str, values: frozenset[str]) -> np.ndarray:
    """1 or 0 for each sample, and NaN where its cell was left empty."""
    cells = (sample.attributes.get(column) for sample in samples)
    return np.array([np.nan if cell is None else cell.casefold() in values for cell in cells], dtype=float)
