"""Scanning for pairs, and judging them."""

from collections.abc import Sequence

import pandas as pd

from bystander.audit.base import AuditBase, known_name
from bystander.audit.views import Scan
from bystander.edits.cast import BACKGROUND
from bystander.errors import BystanderError
from bystander.progress import Progress, silent
from bystander.store.runs import RUNNING
from bystander.store.verdicts import PAIR, Subject, Verdict


class PatternVerbs(AuditBase):
    def scan(
        self,
        *,
        exhaustive: bool = False,
        paste: Sequence[tuple[str, str]] = (),
        background: bool = False,
        force: bool = False,
        ray: str | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """`paste` names pairs for the pasting probe beyond those that are screened in."""
        pairs = [self._known_pair(*pair).names for pair in paste]
        self.jobs.run("scan", progress, exhaustive=exhaustive, paste=pairs, background=background, force=force, ray=ray)
        return self.patterns()

    def scan_to_show(self) -> Scan | None:
        """The findings so far while a scan runs, and otherwise the stored scan."""
        early, whole = self._view(Scan, self._folder.early_scans.latest()), self.latest_scan()
        began = [run.created for run in self.jobs.recent() if run.state == RUNNING and run.kind in ("scan", "demo")]
        since = max([*began, whole.summary["created"] if whole else ""])
        return early if early and began and early.summary["created"] > since else whole

    def patterns(self) -> pd.DataFrame:
        """Every pair, ranked. Refused where the model or the data has changed since the scan."""
        return self.with_verdicts(self.current_scan().pairs)

    def current_scan(self) -> Scan:
        return self._current(self.latest_scan(), "scan")

    def with_verdicts(self, pairs: pd.DataFrame) -> pd.DataFrame:
        newest = {subject.names: views[0].verdict for subject, views in self._folder.verdicts.standing(PAIR).items()}
        verdicts = [newest.get(pair) for pair in zip(pairs["main"].tolist(), pairs["spurious"].tolist(), strict=True)]
        return pairs.assign(verdict=pd.Series(verdicts, index=pairs.index, dtype=object))

    def label(
        self, main: str, spurious: str, verdict: str | None, *, note: str = "", author: str | None = None
    ) -> Verdict | None:
        """Record "spurious" or "valid", or withdraw with None. Gives the author's previous verdict."""
        subject, scan = Subject.pair(main, spurious), self.latest_scan() or self.scan_to_show()
        if verdict or subject not in self.standing_verdicts():
            subject = self._known_pair(main, spurious)
        return self._record(subject, verdict, author, note, scan.baseline_of(*subject.names) if scan else None)

    def _known_pair(self, main: str, spurious: str) -> Subject:
        if scan := self.latest_scan() or self.scan_to_show():
            data = scan.summary["data"]
            classes, others = scan.summary["model"]["classes"], data["objects"] + data["attributes"]
        else:
            from bystander.data.attributes import attribute_names
            from bystander.data.formats.readers import read_dataset

            dataset = read_dataset(self.config.data)
            classes, others = dataset.classes, [*dataset.objects, *attribute_names(dataset.samples)]
        known = known_name(
            spurious, [*others, *classes, *self._folder.made.current(), BACKGROUND], "object or attribute"
        )
        subject = Subject.pair(known_name(main, classes, "class"), known)
        if len(set(subject.names)) == 1:
            raise BystanderError("Main and Spurious must be two different things.")
        return subject
