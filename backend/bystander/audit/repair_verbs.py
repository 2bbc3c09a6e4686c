"""Repairing the model, and taking the repair away."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bystander.audit.base import AuditBase
from bystander.audit.export import export_weights, write_new
from bystander.audit.spreadsheets import as_csv
from bystander.audit.views import Repair, ResultView
from bystander.progress import Progress, silent
from bystander.store.verdicts import PAIR

Place = str | PathLike[str]


class RepairVerbs(AuditBase):
    def plans(self) -> list[dict[str, Any]]:
        """What SPIRE would add for each labelled pattern. `plan` is None until a scan or a preview counts it."""
        if preview := self.plan_preview():
            return preview.summary["plans"]
        scan = self.latest_scan()
        plans: list[dict[str, Any]] = []
        for verdict in self._folder.verdicts.labelled_spurious():
            saved, is_pair = verdict.details or {}, verdict.subject.kind == PAIR
            main, spurious = verdict.subject.names if is_pair else (saved["label"], saved["caption"])
            plan = scan.plan_of(main, spurious) if scan and is_pair else None
            plans.append(
                {
                    "main": main,
                    "spurious": spurious,
                    "slice": saved.get("id"),
                    "plan": plan,
                    "has_masks": bool(plan),
                    "samples": [],
                }
            )
        return plans

    def plan_preview(self) -> ResultView | None:
        """The result of a `plan` job, if it is of what is labelled now."""
        preview = self._view(ResultView, self._folder.plans.latest())
        return preview if preview and preview.summary["labelled"] == self._labelled() else None

    def needs_repair(self) -> bool:
        """Whether something is labelled spurious, and the latest repair is not of exactly that."""
        labelled, latest = self._labelled(), self._folder.repairs.latest()
        return bool(labelled) and (latest is None or latest.summary["labelled"] != labelled)

    def _labelled(self) -> list[list[str]]:
        return [list(verdict.subject.names) for verdict in self._folder.verdicts.labelled_spurious()]

    def mitigate(
        self,
        strategy: str | Mapping[str, str] = "auto",
        *,
        budget: float | None = None,
        fill: str = "grey",
        all_layers: bool = False,
        also_score: Place | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Repair all that is labelled spurious. `repairs()[0]` has the intervals, curves, candidates and plans."""
        elsewhere = also_score and str(Path(also_score).expanduser().absolute())
        self.jobs.run(
            "mitigate",
            progress,
            strategy=strategy,
            budget=budget,
            fill=fill,
            all_layers=all_layers,
            also_score=elsewhere,
        )
        return self.repairs()[0].table()

    def repairs(self) -> list[Repair]:
        """The newest first."""
        return [Repair(self._folder, result) for result in self._folder.repairs.all()]

    def export(self, out: Place, *, overwrite: bool = False) -> Path:
        """Write the latest repair's weights, with the keys of the audited model's own."""
        return export_weights(self._latest_repair(), Path(out).expanduser(), self.config, overwrite)

    def export_photo_weights(self, out: Place, *, overwrite: bool = False) -> Path:
        """Write a CSV with a training weight for each photo."""
        return write_new(Path(out).expanduser(), as_csv(self._latest_repair().photo_weights()).encode(), overwrite)

    def export_augmented(self, out: Place, *, fill: str = "grey", progress: Progress = silent) -> int:
        """Write SPIRE's edited photos and their COCO JSON to a new folder, and give their number."""
        return self.jobs.run("augment", progress, out=str(Path(out).expanduser().absolute()), fill=fill)

    def _latest_repair(self) -> Repair:
        return self._current(self._view(Repair, self._folder.repairs.latest()), "mitigate")
