"""What only the pages need."""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from bystander.audit.jobs import Jobs
from bystander.audit.running import queue_steps
from bystander.config import FILE_NAME, load_config
from bystander.data.masks import Mask
from bystander.data.names import listing
from bystander.files import read_text
from bystander.presentation.wording import pair_name
from bystander.release.results import Judgement
from bystander.store.folder import AuditFolder
from bystander.store.recovery import damaged_copies
from bystander.store.runs import RUNNING
from bystander.verdicts import SPURIOUS, Topic, Verdict, deciding_words
from bystander.views.masks import MadeObject
from bystander.views.results import Check, Comparison, Repair, Scan
from bystander.views.slicing import Concept
from bystander.views.stored import StoredResults


class Pages:
    def __init__(self, folder: AuditFolder, results: StoredResults, jobs: Jobs) -> None:
        self._folder, self._results, self._jobs = folder, results, jobs
        self._masks_by_photo = lru_cache(32)(self._read_masks)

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

    def masks_in(self, scan: Scan, name: str, photos: Sequence[str]) -> dict[str, Mask]:
        """Where a region lies in these photos' frames."""
        if (found := self._masks_by_photo(name, self.masks_stamp(), scan.summary.created)) is None:
            return {}
        view, masks = found
        placed = (photo for photo in photos if photo in masks.index)
        return {photo: view.in_frame(masks.loc[[photo]], scan.summary.geometry) for photo in placed}

    def _read_masks(self, name: str, *_stamps: object) -> tuple[MadeObject, pd.DataFrame] | None:
        if (view := self._results.made_masks().get(name)) is None:
            return None
        return view, view.of(name).query("not rejected").set_index("photo", drop=False).sort_index()

    def discarded(self) -> list[str]:
        """The made objects that can be restored."""
        return sorted(set(self._folder.made.runs(with_discarded=True)) - set(self._folder.made.runs()))

    def recoveries(self) -> list[str]:
        """The damaged databases that were set aside."""
        return [path.name for path in damaged_copies(self._folder.database_path)]

    def queue_run(self) -> None:
        queue_steps(load_config(self._folder.path), self._jobs)

    def concept_of_slice(self, slice_id: str) -> Concept | None:
        saved = self._folder.verdicts.saved_slices().get(slice_id)
        return self._results.concept((saved and saved.words) or slice_id)

    def labelled(self) -> list[Verdict]:
        return self._folder.verdicts.labelled_spurious()

    def needs_repair(self) -> bool:
        """Whether something is labelled spurious, and the latest repair is not of exactly that."""
        labelled, latest = self._labelled(), next(iter(self._results.repairs()), None)
        return bool(labelled) and (latest is None or latest.summary.labelled != labelled)

    def outdated_sentence(self, result: Repair | Comparison | Check) -> str:
        """Empty unless the verdicts that it went by have changed."""
        judgement = result.summary if isinstance(result, Check) else result.summary.check
        if isinstance(result, Repair) and result.summary.labelled != self._labelled():
            then, now = set(result.summary.labelled), {each.topic.names: each for each in self.labelled()}
            added = [pair_name(*each.main_and_spurious) for names, each in now.items() if names not in then]
            gone = [
                pair_name(each.main, each.spurious)
                for each in result.patterns
                if ((each.slice,) if each.slice else (each.main, each.spurious)) not in now
            ]
            parts = (("It leaves out", added), ("No longer labelled spurious:", gone))
            return " ".join(
                [
                    "The verdicts have changed since this repair.",
                    *(f"{words} {listing(own, 3)}." for words, own in parts if own),
                ]
            )
        if judgement and (changed := self._judged_since(judgement)):
            return f"The gate spoke before these verdicts changed: {listing(changed, 3)}. Run the check again."
        if judgement and judgement.configured not in (None, load_config(self._folder.path).check):
            return "The limits under [check] have changed since the gate spoke. Run the check again."
        return ""

    def _judged_since(self, judgement: Judgement) -> list[str]:
        verdicts = self._folder.verdicts
        then, now = dict(judgement.verdicts or ()), dict(deciding_words(verdicts.standing()))
        changed = {names for names in {*then, *now} if then.get(names) != now.get(names)}
        if judgement.verdicts is None:
            # An older result knows only the lines that it has.
            then = {
                (each.slice,) if each.slice else (each.main, each.spurious): each.verdict or ""
                for each in judgement.patterns
            }
            changed = {names for names in then if then[names] != now.get(names, "")}
            changed |= {names for names in now if now[names] == SPURIOUS and names not in then}
        said = (verdicts.thread(Topic.of_names(names)).verdicts for names in sorted(changed))
        return [pair_name(*own[-1].main_and_spurious) if own else "one that is not here" for own in said]

    def _labelled(self) -> list[tuple[str, ...]]:
        return [verdict.topic.names for verdict in self.labelled()]
