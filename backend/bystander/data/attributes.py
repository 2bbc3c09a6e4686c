"""Things known to be in a photo or not, with no mask: a table's columns."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from bystander.data.dataset import Sample
from bystander.data.names import NameIndex

YES = {"1", "1.0", "1,0", "true", "yes", "y"}
NO = {"0", "0.0", "0,0", "false", "no", "n"}
CAPTION = "caption"
MAX_VALUES = 50
# A column with more numbers than this goes in bins.
MAX_NUMBERS, BINS = 10, 4
MIN_NUMERIC_SHARE = 0.9
# A bin's name holds its edges, so that a verdict on it keeps its meaning when the photos change.
BIN = re.compile(r"(?P<column>.+)=(?P<low>-?\d+(?:\.\d+)?)?\.\.(?P<high>-?\d+(?:\.\d+)?)?")


class Values(NamedTuple):
    names: list[str]
    # For each sample, the place of its value; -1 where its cell was left empty.
    places: np.ndarray


def column_values(samples: Sequence[Sample]) -> dict[str, Values]:
    """Each column that parts the photos into a few groups. A value goes by `column=value`."""
    columns = {}
    for column, cells in _cells(samples).items():
        seen, numbers = set(cells.dropna()), _numbers(cells)
        if seen <= YES | NO:
            cells = cells.map(lambda cell: "yes" if cell in YES else "no", na_action="ignore")
        elif numbers.nunique() > MAX_NUMBERS and numbers.count() >= MIN_NUMERIC_SHARE * cells.count():
            columns[column] = _binned(column, numbers)
            continue
        elif len(seen) > MAX_VALUES or column.casefold() == CAPTION:
            continue
        places, values = pd.factorize(cells, sort=True)
        columns[column] = Values([f"{column}={value}" for value in values], places)
    return columns


def attribute_names(samples: Sequence[Sample]) -> list[str]:
    """Each column, and each of its values."""
    return [name for column, values in column_values(samples).items() for name in (column, *values.names)]


def presence(samples: Sequence[Sample], name: str) -> dict[str, np.ndarray]:
    """For each value that a name stands for: 1 or 0 for each sample, and NaN where its cell was left empty.

    A column of two values stands for its second, as `yes`; a column of more, for each. Empty for an unknown name.
    """
    columns, cells = column_values(samples), _cells(samples)
    if column := NameIndex(columns).match(name):
        names, places = columns[column]
        flags = {value: np.where(places < 0, np.nan, places == place) for place, value in enumerate(names)}
        if len(names) > 2:
            return flags
        return {column: flags[names[-1]] * (names != [f"{column}=no"])}
    for names, places in columns.values():
        if value := NameIndex(names).match(name) if not BIN.fullmatch(name) else None:
            return {value: np.where(places < 0, np.nan, places == names.index(value))}
    if (edges := BIN.fullmatch(name)) and edges["column"] in cells:
        numbers = _numbers(cells[edges["column"]])
        inside = numbers.between(float(edges["low"] or "-inf"), float(edges["high"] or "inf"), inclusive="left")
        return {name: np.where(numbers.isna(), np.nan, inside)}
    column, _, value = name.partition("=")
    if column in cells and (matches := cells[column] == value.casefold()).any():
        return {name: np.where(cells[column].isna(), np.nan, matches)}
    return {}


def _cells(samples: Sequence[Sample]) -> dict[str, pd.Series]:
    table = pd.DataFrame([sample.attributes for sample in samples], dtype="str")
    return {str(column): cells.str.casefold() for column, cells in table.items()}


def _numbers(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    return numbers.where(np.isfinite(numbers))


def _binned(column: str, numbers: pd.Series) -> Values:
    """About equal in size, with short edges. A bin holds its lower edge."""
    quantiles = numbers.quantile(np.arange(1, BINS) / BINS, interpolation="higher")
    digits = 1 - int(np.floor(np.log10(np.ptp(quantiles) or np.ptp(numbers.dropna()))))
    edges = sorted({round(float(edge), digits) for edge in quantiles})
    words = ["", *(np.format_float_positional(edge, trim="-") for edge in edges), ""]
    names = [f"{column}={low}..{high}" for low, high in pairwise(words)]
    return Values(names, np.where(numbers.isna(), -1, np.searchsorted(edges, numbers, side="right")))
