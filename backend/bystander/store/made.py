"""Masks that a model made. They live in the audit, apart from the user's files."""

from pathlib import Path

import pandas as pd

from bystander.data.made import MadeRun
from bystander.files import digest_of
from bystander.records import Summary
from bystander.store.results import Result, Results
from bystander.store.verdicts import Verdicts
from bystander.verdicts import MASK, NO

# In place of a mask's id, it stands for all that one run made of a name.
ALL = "all"


class MadeMasks:
    def __init__(self, path: Path, verdicts: Verdicts) -> None:
        self.results = Results(path)
        self._verdicts = verdicts

    def current(self) -> dict[str, Result]:
        """The newest run for each name, unless that was discarded."""
        newest = {name: result for result in reversed(self.results.all()) for name in result.summary(MadeRun).names}
        rejected = self.rejected()
        return {name: result for name, result in sorted(newest.items()) if (name, whole_id(result)) not in rejected}

    def rejected(self) -> set[tuple[str, ...]]:
        """Each is a name and a mask's id."""
        return {topic.names for topic, views in self._verdicts.standing(MASK).items() if views[0].verdict == NO}

    def masks(self, name: str, result: Result) -> pd.DataFrame:
        table = result.table("masks")
        table = table[table["name"] == name]
        return table.assign(rejected=table["id"].isin([names[1] for names in self.rejected() if names[0] == name]))

    def fingerprint(self) -> str | None:
        current = {name: result.summary(Summary).created for name, result in self.current().items()}
        return digest_of(current, sorted(each for each in self.rejected() if each[0] in current)) if current else None


def whole_id(result: Result) -> str:
    return f"{ALL} {result.summary(Summary).created}"
