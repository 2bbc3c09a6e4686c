"""Regions. Their definitions are rows of the verdict log, so that they travel with the verdicts that name them."""

from collections.abc import Iterable
from pathlib import Path

from bystander.records import now
from bystander.store.results import Results
from bystander.store.verdicts import Verdicts
from bystander.verdicts import FINDER, NO, REGION, YES, SavedRegion, Topic, Verdict


class Regions:
    def __init__(self, path: Path, verdicts: Verdicts) -> None:
        # Their masks, which can be made again from the definitions.
        self.located = Results(path / "regions", keep=2)
        # The photos that they were last looked for in.
        self.explored = Results(path / "explorations", keep=1)
        self._verdicts = verdicts

    def standing(self) -> list[SavedRegion]:
        return self._answered(YES)

    def rejected(self) -> list[SavedRegion]:
        return self._answered(NO)

    def by_name(self) -> dict[str, list[SavedRegion]]:
        named: dict[str, list[SavedRegion]] = {}
        for region in self.standing():
            named.setdefault(region.name, []).append(region)
        return named

    def former_names(self) -> dict[str, str]:
        """Each name that no region has any more, and what its region is called now."""
        deciding = self._verdicts.answered(REGION)
        present = {topic: view.details["name"] for topic, view in deciding.items() if view.details}
        rows = (row for row in self._verdicts.history(REGION) if row.details and row.topic in present)
        renamed = {row.details["name"]: present[row.topic] for row in rows if row.details}
        return {name: renamed[name] for name in renamed.keys() - present.values()}

    def add(self, regions: Iterable[SavedRegion]) -> None:
        """All or none."""
        time = now()
        self._verdicts.merge(Verdict(_topic(each), YES, FINDER, "", time, each.model_dump()) for each in regions)

    def record(self, region: SavedRegion, author: str, stands: bool = True) -> None:
        self._verdicts.record(_topic(region), YES if stands else NO, author, saved=region)

    def _answered(self, answer: str) -> list[SavedRegion]:
        deciding = self._verdicts.answered(REGION).values()
        regions = (SavedRegion.model_validate(view.details) for view in deciding if view.verdict == answer)
        return sorted(regions, key=lambda region: region.id)


def _topic(region: SavedRegion) -> Topic:
    return Topic(REGION, (region.id,))
