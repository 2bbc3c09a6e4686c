"""What a finished job came to, in a sentence, and the page that shows it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from bystander.data.names import listing
from bystander.presentation import wording
from bystander.store.runs import Run
from bystander.views.pair_listing import SIGNIFICANT
from bystander.views.releases import checked_name
from bystander.views.results import ResultView

if TYPE_CHECKING:
    from bystander.audit.audit import Audit

View = TypeVar("View", bound=ResultView)


@dataclass(frozen=True)
class Outcome:
    sentence: str
    page: str | None = None
    query: dict[str, str] = field(default_factory=dict)


def outcome_of(audit: "Audit", run: Run) -> Outcome:
    if run.kind in DESCRIBED:
        return DESCRIBED[run.kind](audit, run) or Outcome("A later job has replaced its result.")
    return PLAIN.get(run.kind, Outcome("Its result went to the program that asked for it."))


def _made_by(run: Run, views: Iterable[View | None]) -> View | None:
    """`views` has the newest first. Jobs take turns, so the last before a job's end is its own."""
    made = (each for each in views if each and run.created <= each.summary.created <= (run.finished or ""))
    return next(made, None)


def _scan(audit: "Audit", run: Run) -> Outcome:
    if (scan := _made_by(run, [audit.results.scan()])) is None:
        # Slicing counts a scan again once it has found near-duplicates.
        return Outcome("Its findings have been updated since.", "patterns")
    return Outcome(f"Found {wording.counted(len(scan.listing.groups[SIGNIFICANT]), 'pattern')}.", "patterns")


def _slicing(audit: "Audit", run: Run) -> Outcome | None:
    if (slicing := _made_by(run, [audit.results.slicing()])) is None:
        return None
    captions = {each.caption for each in slicing.summary.slices if each.confirmed}
    return Outcome(f"Found {wording.counted(len(captions), 'slice')}.", "slices")


def _repair(audit: "Audit", run: Run) -> Outcome | None:
    if (repair := _made_by(run, audit.repairs())) is None:
        return None
    conclusions = listing(dict.fromkeys(pattern.conclusion for pattern in repair.patterns))
    gate = f" The gate: {repair.summary.check.result}." if repair.summary.check else ""
    return Outcome(f"Repair {repair.id}: {conclusions}.{gate}", "mitigate", {"repair": str(repair.id)})


def _comparison(audit: "Audit", run: Run) -> Outcome | None:
    if (comparison := _made_by(run, audit.comparisons())) is None:
        return None
    sentence = f"Compared with {comparison.summary.name}."
    return Outcome(sentence, "compare", {"comparison": str(comparison.id)})


def _check(audit: "Audit", run: Run) -> Outcome | None:
    check = _made_by(run, audit.results.checks())
    return Outcome(f"{checked_name(check)}: {check.summary.result}.", "release") if check else None


def _search(audit: "Audit", run: Run) -> Outcome:
    if words := run.options.get("words"):
        return Outcome(f"Searched the photos for {words!r}.", "slices", {"words": words})
    return Outcome("Estimated which photos show the slice.", "mitigate")


DESCRIBED: dict[str, Callable[["Audit", Run], Outcome | None]] = {
    "demo": _scan,
    "scan": _scan,
    "slice": _slicing,
    "mitigate": _repair,
    "compare": _comparison,
    "check": _check,
    "ask": _search,
}
PLAIN = {
    "preflight": Outcome("The data and the model were read.", "overview"),
    "train": Outcome("The baseline is now the audited model.", "overview"),
    "collect": Outcome("It says which photos to add.", "collect"),
    "describe": Outcome("The captions and Grad-CAM maps are ready.", "slices"),
    "find": Outcome("The search for objects has ended.", "objects"),
    "palette": Outcome("The colours are grouped.", "objects"),
    "paint": Outcome("The masks are made.", "objects"),
    "refine": Outcome("The boxes are outlined.", "objects"),
}
