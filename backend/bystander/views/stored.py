"""Finding an audit's stored results, and refusing those that are out of date."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from bystander.config import load_config
from bystander.data.names import folded, listing
from bystander.edits.looks import LOOKS
from bystander.edits.photo_set import BACKGROUND
from bystander.errors import BystanderError
from bystander.slices.options import tidy_words
from bystander.slices.results import ConceptSummary
from bystander.store.folder import AuditFolder
from bystander.store.inputs import settings_of
from bystander.store.results import Damaged, Result
from bystander.views.collection import Collection
from bystander.views.findings import FindingList, StoredFindings
from bystander.views.masks import Colours, MadeObject, Masks
from bystander.views.preflight import Preflight
from bystander.views.results import Check, Comparison, Repair, ResultView, Scan
from bystander.views.slicing import Concept, Slicing

# A page lists many of these, and they hold no large table.
LISTED = (Repair, Comparison, Check)
VIEWS_KEPT, LISTED_KEPT = 8, 64
View = TypeVar("View", bound=ResultView)


class StoredResults:
    """Each method gives the latest of its kind, whether or not its inputs have changed since."""

    def __init__(self, folder: AuditFolder, has_module: bool) -> None:
        self._folder, self._has_module = folder, has_module
        self._views: Any = lru_cache(VIEWS_KEPT)(lambda kind, result, _: kind(folder, result))
        self._findings = lru_cache(2)(FindingList.of)
        self._listed_views: Any = lru_cache(LISTED_KEPT)(lambda kind, result, _: kind(folder, result))

    def changes(self, view: ResultView) -> list[str]:
        return view.changes(self._has_module)

    def current(self, view: View | None, command: str) -> View:
        """`command` is the one that makes such a result."""
        if view is None:
            load_config(self._folder.path)
            raise BystanderError(f"{self._folder.path} has no such result yet. Run `bystander {command}` first.")
        if changes := self.changes(view):
            raise BystanderError(
                f"The stored result is out of date: {listing(changes, 3)} changed after it was computed. "
                f"Run `bystander {command}` again; your verdicts are kept."
            )
        return view

    def preflight(self) -> Preflight | None:
        """None too where audit.toml has changed since."""
        result, path = self._folder.preflights.latest(), self._folder.path
        preflight = Preflight(result) if result else None
        return preflight if preflight and preflight.summary.settings == settings_of(load_config(path), path) else None

    def scan(self) -> Scan | None:
        return self._view(Scan, self._folder.scans.latest())

    def early_scan(self) -> Scan | None:
        """The findings so far of the latest scan that ran for long."""
        return self._view(Scan, self._folder.early_scans.latest())

    def findings(self, scan: Scan | None = None) -> FindingList | None:
        """`scan` stands in for the stored one, as that of a scan that is still at work."""
        stored = next(iter(self._intact(StoredFindings, self._folder.findings.all()[:1])), None)
        return self._findings(stored, scan or self.scan(), self.slicing(), load_config(self._folder.path).check.limit)

    def current_findings(self) -> FindingList:
        listed = self.findings()
        self.current(listed.source if listed else None, "run")
        assert listed
        return listed

    def reserved_names(self) -> set[str]:
        """Those of the classes, the annotations, the columns and the looks."""
        names = {*LOOKS, BACKGROUND}
        if scan := self.scan() or self.early_scan():
            data = scan.summary.data
            names |= {*scan.summary.model.classes, *data.attributes, *(set(data.objects) - set(data.made))}
        return names

    def slicing(self) -> Slicing | None:
        return self._view(Slicing, self._folder.slicings.latest())

    def concept(self, name: str) -> Concept | None:
        """For these words, or for a slice's id."""
        intact = (each for each in self._folder.concepts.all() if each.is_intact(ConceptSummary))
        asked = (each for each in intact if folded(each.summary(ConceptSummary).concept) == folded(tidy_words(name)))
        return self._view(Concept, next(asked, None))

    def collection(self) -> Collection | None:
        return self._view(Collection, self._folder.collections.latest())

    def colours(self) -> Colours | None:
        return self._view(Colours, self._folder.palettes.latest())

    def mask_sample(self) -> Masks | None:
        return self._view(Masks, self._folder.mask_samples.latest())

    def made_masks(self) -> dict[str, MadeObject]:
        return {name: MadeObject(self._folder, parts) for name, parts in self._folder.made.current().items()}

    def repair(self, number: int | None = None) -> Repair | None:
        """The latest, or an earlier one by its number."""
        stored = self._folder.repairs
        return self._view(Repair, stored.latest() if number is None else stored.numbered(number, "repair"))

    def repairs(self) -> list[Repair]:
        """The newest first, less the damaged ones."""
        return self._intact(Repair, self._folder.repairs.all())

    def damaged_repairs(self) -> list[int]:
        intact = {repair.id for repair in self.repairs()}
        return [result.id for result in self._folder.repairs.all() if result.id not in intact]

    def comparisons(self) -> list[Comparison]:
        """The newest first, less the damaged ones."""
        return self._intact(Comparison, self._folder.comparisons.all())

    def check(self) -> Check | None:
        """None too where the latest is damaged, since an earlier one's word must not stand in for it."""
        return next(iter(self._intact(Check, self._folder.checks.all()[:1])), None)

    def checks(self) -> list[Check]:
        """The latest of each set of weights, the newest first, less the damaged ones."""
        checks = self._intact(Check, self._folder.checks.all())
        return sorted({each.summary.model.digest: each for each in reversed(checks)}.values(), key=checks.index)

    def _intact(self, kind: type[View], results: Iterable[Result]) -> list[View]:
        views = []
        for result in results:
            with suppress(Damaged):
                views.append(self._view(kind, result))
        return [view for view in views if view]

    def _view(self, kind: type[View], result: Result | None) -> View | None:
        # Numbers start again where results are deleted, so the time tells two of them apart.
        views = self._listed_views if kind in LISTED else self._views
        return views(kind, result, result.path.stat().st_mtime_ns) if result else None
