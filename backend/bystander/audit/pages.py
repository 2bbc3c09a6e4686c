"""What only the pages need."""

from bystander.audit.jobs import Jobs
from bystander.audit.running import queue_steps
from bystander.audit.slicing import Concept
from bystander.audit.stored import StoredResults
from bystander.audit.views import PlanPreview, Scan
from bystander.config import FILE_NAME, load_config
from bystander.files import read_text
from bystander.repair.results import PlannedRepair
from bystander.store.folder import AuditFolder
from bystander.store.runs import RUNNING


class Pages:
    def __init__(self, folder: AuditFolder, results: StoredResults, jobs: Jobs) -> None:
        self._folder, self._results, self._jobs = folder, results, jobs

    def revision(self) -> list[str]:
        """Changes whenever a result appears."""
        return sorted(str(path) for path in (self._folder.path / "results").glob("*/[0-9]*"))

    def settings_stamp(self) -> object:
        """Changes with audit.toml and with the made masks."""
        return read_text(self._folder.path / FILE_NAME), self._folder.made.fingerprint()

    def masks_stamp(self) -> str | None:
        """A result that saw the made masks as they are now has the same as its `made`."""
        return self._folder.made.fingerprint()

    def scan(self) -> Scan | None:
        """The findings so far while a scan runs, and otherwise the stored scan."""
        early, whole = self._results.early_scan(), self._results.scan()
        began = [run.created for run in self._jobs.recent() if run.state == RUNNING and run.kind in ("scan", "demo")]
        since = max([*began, whole.summary.created if whole else ""])
        return early if early and began and early.summary.created > since else whole

    def queue_run(self) -> None:
        queue_steps(load_config(self._folder.path), self._jobs)

    def concept_of_slice(self, slice_id: str) -> Concept | None:
        saved = self._folder.verdicts.saved_slices().get(slice_id)
        return self._results.concept((saved and saved.words) or slice_id)

    def plans(self) -> list[PlannedRepair]:
        """What SPIRE would add for each labelled pattern."""
        if preview := self.plan_preview():
            return preview.summary.plans
        scan, plans = self._results.scan(), []
        for verdict in self._folder.verdicts.labelled_spurious():
            main, spurious = verdict.main_and_spurious
            plan = scan.plan_of(main, spurious) if scan and not verdict.slice_id else None
            plans.append(
                PlannedRepair(
                    main=main, spurious=spurious, slice=verdict.slice_id, plan=plan, has_masks=bool(plan), samples=[]
                )
            )
        return plans

    def plan_preview(self) -> PlanPreview | None:
        """The result of a `plan` job, if it is of what is labelled now."""
        preview = self._results.plan_preview()
        return preview if preview and preview.summary.labelled == self._labelled() else None

    def needs_repair(self) -> bool:
        """Whether something is labelled spurious, and the latest repair is not of exactly that."""
        labelled, latest = self._labelled(), self._results.repair()
        return bool(labelled) and (latest is None or latest.summary.labelled != labelled)

    def _labelled(self) -> list[tuple[str, ...]]:
        return [verdict.topic.names for verdict in self._folder.verdicts.labelled_spurious()]
