"""An audit, with the verbs of the command line."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bystander.audit.export import write_new
from bystander.audit.mask_verbs import MaskVerbs
from bystander.audit.pattern_verbs import PatternVerbs
from bystander.audit.preflight import Preflight
from bystander.audit.release_verbs import ReleaseVerbs
from bystander.audit.repair_verbs import RepairVerbs
from bystander.audit.slice_verbs import SliceVerbs
from bystander.files import first_bytes
from bystander.progress import Progress, silent
from bystander.store.inputs import settings_of
from bystander.store.verdicts import PAIR


class Audit(PatternVerbs, SliceVerbs, MaskVerbs, RepairVerbs, ReleaseVerbs):
    def preflight(self, *, progress: Progress = silent) -> Preflight:
        """Counts, the class mapping, a sheet of photos, accuracy on a sample and an estimate of the time."""
        self.jobs.run("preflight", progress)
        return Preflight(self._folder.preflights.all()[0])

    def latest_preflight(self) -> Preflight | None:
        """None where there is none of audit.toml as it stands."""
        result = self._folder.preflights.latest()
        return (
            Preflight(result) if result and result.summary["settings"] == settings_of(self.config, self.path) else None
        )

    def train(
        self,
        backbone: str | None = None,
        *,
        penalty: float | None = None,
        fine_tune: bool = False,
        progress: Progress = silent,
    ) -> dict[str, Any]:
        """Fit a head on a pretrained backbone, and with `fine_tune` then all layers. It becomes the audited model."""
        return self.jobs.run("train", progress, backbone=backbone, penalty=penalty, fine_tune=fine_tune)

    def verdicts(self) -> pd.DataFrame:
        """Every verdict ever given, the oldest first. A slice stands as its class and its caption."""
        rows = []
        for each in self._folder.verdicts.history():
            details = each.details or {}
            names = each.subject.names if each.subject.kind == PAIR else (details["label"], details["caption"])
            rows.append((each.subject.kind, *names, details.get("id"), each.verdict, each.author, each.note, each.time))
        return pd.DataFrame(rows, columns=["kind", "main", "spurious", "slice", "verdict", "author", "note", "time"])

    def report_html(self) -> str:
        from bystander.audit.report import render_report

        return render_report(self)

    def report(self, out: str | PathLike[str] | None = None, *, overwrite: bool = False) -> Path:
        """One HTML file that needs nothing else. An earlier report at `out` is replaced."""
        from bystander.audit.report import MARK

        path = Path(out).expanduser() if out else self.path / "report.html"
        is_ours = path.is_file() and MARK in first_bytes(path)[:500]
        return write_new(path, self.report_html().encode(), overwrite or is_ours)
