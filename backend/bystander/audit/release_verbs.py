"""What a release needs: a comparison, a gate, a report, and verdicts that travel."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bystander.audit.base import AuditBase
from bystander.audit.export import write_new
from bystander.audit.views import Comparison, ResultView
from bystander.errors import BystanderError
from bystander.progress import Progress, silent
from bystander.store.verdict_file import read_verdicts, verdicts_as_text
from bystander.store.verdicts import KINDS

Place = str | PathLike[str]


class ReleaseVerbs(AuditBase):
    def compare(self, other: Place | None = None, *, progress: Progress = silent) -> pd.DataFrame:
        """With a checkpoint, with another audit's model, or else with the latest repair. See also `comparisons()`."""
        latest = self._folder.repairs.latest()
        self.jobs.run(
            "compare", progress, **({"other": _absolute(other)} if other else {"repair": latest and latest.id})
        )
        return self.comparisons()[0].patterns

    def comparisons(self) -> list[Comparison]:
        """The newest first."""
        return [Comparison(self._folder, result) for result in self._folder.comparisons.all()]

    def check(
        self, weights: Place | None = None, *, limit: float = 0.1, recall_drop: float = 0.1, progress: Progress = silent
    ) -> dict[str, Any]:
        """Scan a checkpoint, or the audited model, against the verdicts. `result` is pass, fail or not tested."""
        return self.jobs.run(
            "check", progress, weights=weights and _absolute(weights), limit=limit, recall_drop=recall_drop
        )

    def latest_check(self) -> ResultView | None:
        return self._view(ResultView, self._folder.checks.latest())

    def verdicts_as_text(self) -> str:
        return verdicts_as_text(self._folder.verdicts.history(*KINDS))

    def export_verdicts(self, out: Place) -> Path:
        """An existing file is replaced only if every verdict in it is here too."""
        path = Path(out).expanduser()
        own = {(each.subject, each.author, each.time) for each in self._folder.verdicts.history(*KINDS)}
        if path.exists() and any((each.subject, each.author, each.time) not in own for each in read_verdicts(path)):
            raise BystanderError(f"{path} has verdicts that this audit lacks. Import it first, so that none is lost.")
        return write_new(path, self.verdicts_as_text().encode(), overwrite=True)

    def import_verdicts(self, path: Place) -> int:
        """Gives the number that were new."""
        return self._folder.verdicts.merge(read_verdicts(Path(path).expanduser()))


def _absolute(place: Place) -> str:
    return str(Path(place).expanduser().absolute())
