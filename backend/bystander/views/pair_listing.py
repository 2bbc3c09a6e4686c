"""A scan as one row for each pair, filtered and sorted once, so that a click costs the same in any audit."""

from functools import cached_property, lru_cache
from typing import TypeAlias

import pandas as pd

from bystander.patterns.results import TESTED
from bystander.presentation.wording import direction_phrase, pair_name, scan_sentence

Names: TypeAlias = tuple[str, ...]
SIGNIFICANT, ALL_TESTED, ALL = "Significant", "Tested", "All"
# Each order's column, and whether it rises. The scan's own order needs none.
ORDERS = {
    "Surest first": None,
    "Largest shift": ("size", False),
    "Most flips": ("flip_rate", False),
    "By class": ("name", True),
}


class PairListing:
    def __init__(self, tests: pd.DataFrame) -> None:
        self._tests = tests
        # Each pair by its surest probe, which is a tested one wherever there is any.
        leads = tests.iloc[(tests["status"] != TESTED).argsort(kind="stable")].drop_duplicates(["main", "spurious"])
        names = list(map(pair_name, leads["main"].tolist(), leads["spurious"].tolist()))
        self.leads = leads.assign(name=pd.Series(names, leads.index, "str"), size=leads["shift"].abs())
        self._labels = dict(zip(_names(self.leads), self.leads.index, strict=True))
        self.listed = lru_cache(16)(self._listed)

    def __contains__(self, pair: Names) -> bool:
        return pair in self._labels

    def lead(self, pair: Names) -> dict:
        return self.leads.loc[self._labels[pair]].to_dict()

    @cached_property
    def sentence(self) -> str:
        return scan_sentence(self._tests)

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """The narrowest first."""
        leads = self.leads
        return {SIGNIFICANT: leads[leads["significant"]], ALL_TESTED: leads[leads["status"] == TESTED], ALL: leads}

    @cached_property
    def _words(self) -> pd.Series:
        """All that a page calls the pair by."""
        leads, significant = self.leads, self.groups[SIGNIFICANT]
        headings = pd.Series(list(map(direction_phrase, significant.to_dict("records"))), significant.index, "str")
        return (leads["name"] + " " + leads["main"] + " " + headings.reindex(leads.index).fillna("")).str.casefold()

    def _listed(self, group: str, search: str = "", order: str = "") -> dict[Names, None]:
        """As a dictionary, which keeps the order and finds a pair at once."""
        rows = self.groups[group]
        for word in (each.strip("(),") for each in search.casefold().split()):
            rows = rows[self._words[rows.index].str.contains(word, regex=False)]
        if by := ORDERS.get(order):
            rows = rows.sort_values(by[0], ascending=by[1], kind="stable")
        return dict.fromkeys(_names(rows))


def _names(rows: pd.DataFrame) -> list[Names]:
    return list(zip(rows["main"].tolist(), rows["spurious"].tolist(), strict=True))
