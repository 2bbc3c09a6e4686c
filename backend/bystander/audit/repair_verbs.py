"""Repairing the model, and taking the repair away."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bystander.audit.base import AuditBase
from bystander.audit.export import export_weights
from bystander.audit.views import Repair
from bystander.errors import BystanderError
from bystander.mitigation.plans import setting_2
from bystander.progress import Progress, silent


class RepairVerbs(AuditBase):
    def plans(self) -> list[dict[str, Any]]:
        """What a repair would do for each pair labelled spurious. `plan` is None where no scan counted it."""
        scan, plans = self.latest_scan(), []
        for verdict in self._folder.verdicts.labelled_spurious("pair"):
            main, spurious = verdict.subject.names
            counts = scan and scan.train_counts(main, spurious)
            plans.append({"main": main, "spurious": spurious, "plan": counts and setting_2(counts).describe()})
        return plans

    def needs_repair(self) -> bool:
        """Whether something is labelled spurious, and the latest repair is not of exactly that."""
        labelled = {verdict.subject.names for verdict in self._folder.verdicts.labelled_spurious("pair")}
        repaired = {(each["main"], each["spurious"]) for repair in self.repairs()[:1] for each in repair.patterns}
        return bool(labelled) and labelled != repaired

    def mitigate(self, *, progress: Progress = silent) -> pd.DataFrame:
        """Repair all that is labelled spurious. `repairs()[0]` has the intervals, curves and plans."""
        self.jobs.run("mitigate", progress)
        return self.repairs()[0].table()

    def repairs(self) -> list[Repair]:
        """The newest first."""
        return [Repair(self._folder, result) for result in self._folder.repairs.all()]

    def export(self, out: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the latest repair's weights, with the keys of the audited model's own."""
        repairs = self.repairs()
        if not repairs:
            raise BystanderError(f"{self.path} has no repair to export. Run `bystander mitigate` first.")
        self._current(repairs[0], "mitigate")
        return export_weights(repairs[0], Path(out).expanduser(), self.config, overwrite)
