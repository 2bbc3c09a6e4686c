"""An audit, with the verbs of the command line."""

import getpass
import os
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bystander.audit.export import export_weights
from bystander.audit.jobs import Jobs
from bystander.audit.views import Repair, ResultView, Scan
from bystander.config import Config, load_config
from bystander.data.names import NameIndex, listing
from bystander.errors import BystanderError
from bystander.mitigation.plans import setting_2
from bystander.progress import Progress, silent
from bystander.store.folder import AuditFolder
from bystander.store.verdicts import SPURIOUS, VALID, Subject, Verdict

VIEWS_KEPT = 4


class Audit:
    def __init__(self, path: str | PathLike[str], *, device: str | None = None) -> None:
        self._folder = AuditFolder(Path(path))
        self._view = lru_cache(VIEWS_KEPT)(lambda kind, result: kind(self._folder, result))
        self.path = self._folder.path
        self.jobs = Jobs(self._folder, device)

    def __repr__(self) -> str:
        return f"Audit({str(self.path)!r})"

    @property
    def config(self) -> Config:
        return load_config(self.path)

    def train(
        self, backbone: str | None = None, *, penalty: float | None = None, progress: Progress = silent
    ) -> dict[str, Any]:
        """Fit a head on a pretrained backbone, and make that the audited model."""
        return self.jobs.run("train", progress, backbone=backbone, penalty=penalty)

    def scan(self, *, progress: Progress = silent) -> pd.DataFrame:
        self.jobs.run("scan", progress)
        return self.patterns()

    def patterns(self) -> pd.DataFrame:
        """Every pair, ranked. Refused where the model or the data has changed since the scan."""
        return self.with_verdicts(self.current_scan().pairs)

    def current_scan(self) -> Scan:
        scan = self.latest_scan()
        if scan is None:
            load_config(self.path)
            raise BystanderError(f"{self.path} has not been scanned. Run `bystander scan` first.")
        _require_current(scan, "scan")
        return scan

    def latest_scan(self) -> Scan | None:
        """The stored scan, whether or not its inputs have changed since."""
        result = self._folder.scans.latest()
        return self._view(Scan, result) if result else None

    def with_verdicts(self, pairs: pd.DataFrame) -> pd.DataFrame:
        newest = {subject.names: views[0].verdict for subject, views in self.standing_verdicts().items()}
        verdicts = [newest.get(pair) for pair in zip(pairs["main"].tolist(), pairs["spurious"].tolist(), strict=True)]
        return pairs.assign(verdict=pd.Series(verdicts, index=pairs.index, dtype=object))

    def label(
        self, main: str, spurious: str, verdict: str | None, *, note: str = "", author: str | None = None
    ) -> Verdict | None:
        """Record "spurious" or "valid", or withdraw with None. Gives the author's previous verdict."""
        if verdict not in (SPURIOUS, VALID, None):
            raise BystanderError(f"A verdict is {SPURIOUS!r} or {VALID!r}, not {verdict!r}.")
        subject = Subject.pair(main, spurious)
        if subject not in self.standing_verdicts():
            subject = self._known_pair(main, spurious)
        return self._folder.verdicts.record(subject, verdict, author or default_author(), note)

    def standing_verdicts(self) -> dict[Subject, list[Verdict]]:
        """Each author's present verdict on each subject, the newest first."""
        return self._folder.verdicts.standing()

    def verdicts(self) -> pd.DataFrame:
        """Every verdict ever given, the oldest first."""
        rows = [
            (each.subject.kind, *each.subject.names, each.verdict, each.author, each.note, each.time)
            for each in self._folder.verdicts.history()
        ]
        return pd.DataFrame(rows, columns=["kind", "main", "spurious", "verdict", "author", "note", "time"])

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
        _require_current(repairs[0], "mitigate")
        return export_weights(repairs[0], Path(out).expanduser(), self.config, overwrite)

    def _known_pair(self, main: str, spurious: str) -> Subject:
        if scan := self.latest_scan():
            classes, objects = scan.summary["model"]["classes"], scan.summary["data"]["objects"]
        else:
            from bystander.data.readers import read_dataset

            dataset = read_dataset(self.config.data)
            classes, objects = dataset.classes, dataset.objects
        subject = Subject.pair(_known(main, classes, "class"), _known(spurious, objects, "annotated object"))
        if len(set(subject.names)) == 1:
            raise BystanderError("Main and Spurious must be two different things.")
        return subject


def _known(typed: str, names: list[str], kind: str) -> str:
    index = NameIndex(names)
    if (name := index.match(typed)) is None:
        raise BystanderError(f"This audit has no {kind} called {typed!r}. {index.suggestion(typed)}")
    return name


def _require_current(view: ResultView, command: str) -> None:
    if changes := view.changes():
        raise BystanderError(
            f"The stored result is out of date: {listing(changes, 3)} changed after it was computed. "
            f"Run `bystander {command}` again; your verdicts are kept."
        )


def default_author() -> str:
    try:
        return os.environ.get("BYSTANDER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "reviewer"
