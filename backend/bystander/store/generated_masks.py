"""Masks that a model made. They live in the audit, apart from the user's files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bystander.data.generated_masks import MadeRun
from bystander.files import digest_of
from bystander.records import Summary
from bystander.store.regions import Regions
from bystander.store.results import Result, Results
from bystander.store.verdicts import Verdicts
from bystander.verdicts import MASK, NO

# In place of a mask's id, it stands for all that had been made of a name when one run ended.
ALL = "all"


@dataclass(frozen=True)
class Part:
    """What one run made of an object."""

    result: Result
    # The object's names in that run's table. A region goes by its id there.
    keys: tuple[str, ...]


class MadeMasks:
    def __init__(self, path: Path, verdicts: Verdicts, regions: Regions) -> None:
        self.results = Results(path)
        self._verdicts, self._regions = verdicts, regions

    def runs(self, with_discarded: bool = False) -> dict[str, list[Result]]:
        """For each name, the runs since it was last discarded, the newest first. Regions are no part of this."""
        runs: dict[str, list[Result]] = {}
        rejected, ended = set() if with_discarded else self.rejected(), set()
        for result in self.results.all():
            for name in result.summary(MadeRun).names:
                if (name, whole_id(result)) in rejected:
                    ended.add(name)
                if name not in ended:
                    runs.setdefault(name, []).append(result)
        return runs

    def current(self) -> dict[str, list[Part]]:
        """Every object's parts, which add up."""
        parts = {name: [Part(run, (name,)) for run in runs] for name, runs in self.runs().items()}
        if located := self._regions.located.latest():
            for name, regions in self._regions.by_name().items():
                if keys := tuple(each.id for each in regions if each.id in located.summary(MadeRun).names):
                    parts.setdefault(name, []).append(Part(located, keys))
        return dict(sorted(parts.items()))

    def rejected(self) -> set[tuple[str, ...]]:
        """Each is a name, or a region's id, and a mask's id."""
        return {topic.names for topic, views in self._verdicts.standing(MASK).items() if views[0].verdict == NO}

    def masks(self, name: str, parts: list[Part]) -> pd.DataFrame:
        """Where two runs found the same thing, an outline counts before a box."""
        table = pd.concat([part.result.table("masks", name=list(part.keys)) for part in parts], ignore_index=True)
        table = table.sort_values("counts", key=lambda counts: counts == "", kind="stable").drop_duplicates("id")
        rejected = table["id"].isin([mask_id for _, mask_id in self.rejected()])
        return table.assign(key=table["name"], name=name, rejected=rejected).sort_index()

    def fingerprint(self) -> str | None:
        runs, regions = self.runs(), self._regions.standing()
        made = {name: " ".join(each.summary(Summary).created for each in own) for name, own in sorted(runs.items())}
        made |= {region.id: f"{region.name} {region.is_class}" for region in regions}
        return digest_of(made, sorted(each for each in self.rejected() if each[0] in made)) if made else None


def searched_in(parts: list[Part]) -> pd.DataFrame:
    """The width and height of each photo that was looked at, by digest."""
    return pd.concat([part.result.table("searched") for part in parts]).drop_duplicates("digest").set_index("digest")


def whole_id(result: Result) -> str:
    return f"{ALL} {result.summary(Summary).created}"
