"""The list of findings, ready to read and to show."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bystander.config import load_config
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.findings.from_evidence import findings_from
from bystander.findings.results import Finding, FindingsSummary
from bystander.verdicts import VALID, Topic, Verdict
from bystander.views.results import ResultView, Scan
from bystander.views.slicing import Slicing

COLUMNS = [
    *("id", "name", "kind", "classes", "major", "verdict"),
    *(f"{figure}{edge}" for figure in ("accuracy_usual", "accuracy_unusual", "cost") for edge in ("", "_low", "_high")),
    *("measured_on", "usual_photos", "unusual_photos", "also", "pairs", "slices", "photos"),
]


class StoredFindings(ResultView[FindingsSummary]):
    summary_type = FindingsSummary

    def changes(self, has_module: bool = False) -> list[str]:
        changes = super().changes(has_module)
        return changes if load_config(self._folder.path).check.limit == self.summary.limit else [*changes, "[check]"]

    @cached_property
    def _presence(self) -> dict[str, bytes]:
        return dict(self._result.table("presence").itertuples(index=False))

    @cached_property
    def _every_path(self) -> np.ndarray:
        """Copies of one photo too, in the order of the flags."""
        return np.array(list(map(self.resolved, self._result.table("photos")["path"])), dtype=object)

    def paths_with(self, finding: Finding) -> list[str]:
        flags = np.unpackbits(np.frombuffer(self._presence[finding.id], np.uint8), count=len(self._every_path))
        return self._every_path[flags.view(bool)].tolist()


@dataclass(frozen=True)
class FindingList:
    findings: list[Finding]
    # What it was read from, which has its accuracy, its pictures and its inputs.
    source: StoredFindings | Scan | Slicing
    slicing: Slicing | None

    @classmethod
    def of(
        cls, stored: StoredFindings | None, scan: Scan | None, slicing: Slicing | None, limit: float
    ) -> "FindingList | None":
        """The stored list, unless a scan or a slicing is newer."""
        if stored and all(each.summary.created < stored.summary.created for each in (scan, slicing) if each):
            return cls(stored.summary.findings, stored, slicing)
        if (source := scan or slicing) is None:
            return None
        slices = (
            slicing.summary.slices if slicing and slicing.summary.model.digest == source.summary.model.digest else []
        )
        return cls(
            findings_from(scan.pairs if scan else None, slices, source.summary.model.task, limit), source, slicing
        )

    @property
    def is_measured(self) -> bool:
        """False for one that was put together from stored patterns and slices."""
        return isinstance(self.source, StoredFindings)

    @property
    def major(self) -> list[Finding]:
        return [each for each in self.findings if each.major]

    def first_fault(self, standing: Mapping[Topic, list[Verdict]]) -> Finding | None:
        """The costliest major finding that is not labelled valid."""
        return next(
            (each for each in self.major if [view.verdict for view in each.verdicts(standing)[:1]] != [VALID]), None
        )

    def with_id(self, finding_id: str) -> Finding:
        if found := next((each for each in self.findings if each.id == finding_id.strip().lower()), None):
            return found
        known = listing(each.id for each in self.findings) or "none"
        raise BystanderError(f"This audit has no finding {finding_id!r}. `bystander findings` lists them: {known}.")

    def led_by(self, topic: Topic) -> Finding | None:
        """A measured finding whose own cause the pair or the slice is."""
        return next((each for each in self.findings if self.is_measured and topic.names in each.own), None)

    def paths_with(self, finding: Finding) -> list[str]:
        if isinstance(self.source, StoredFindings):
            return self.source.paths_with(finding)
        slices = (self.slicing and self.slicing.found_slice(names[0]) for names in finding.own if len(names) == 1)
        return self.source.paths_of(photo for each in slices if each and not each.lacks for photo in each.photos)

    def table(self, standing: Mapping[Topic, list[Verdict]]) -> pd.DataFrame:
        rows = []
        for finding in self.findings:
            topics, cost, verdicts = [*finding.own, *finding.covers], finding.cost, finding.verdicts(standing)
            row: dict[str, object] = dict(finding) | {"kind": finding.cause.kind, "classes": finding.classes}
            row |= {"verdict": verdicts[0].verdict if verdicts else None, "photos": self.paths_with(finding)}
            row |= {"pairs": [list(each) for each in topics if len(each) == 2]}
            row |= {"slices": [each[0] for each in topics if len(each) == 1]}
            if cost:
                row |= dict(cost) | {"measured_on": "real photos" if cost.from_real_photos else "edited photos"}
                for name, figure in (
                    ("accuracy_usual", cost.usual),
                    ("accuracy_unusual", cost.unusual),
                    ("cost", cost.gap),
                ):
                    row |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
            rows.append(row)
        table = pd.DataFrame(rows, columns=COLUMNS)
        return table.assign(verdict=pd.Series([row["verdict"] for row in rows], dtype=object))
