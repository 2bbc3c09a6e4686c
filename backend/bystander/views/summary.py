"""Where an audit stands: its findings of every kind, its release, and the next step. Overview and report open so."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from bystander.causes.cause import OBJECT_KIND
from bystander.patterns.probes import PROBES
from bystander.presentation import wording
from bystander.presentation.evidence_wording import short_sentence
from bystander.release.results import PASS
from bystander.store.runs import CANCELLED, FAILED, Run
from bystander.verdicts import PAIR, SLICE, SPURIOUS, VALID, Topic
from bystander.views.pair_listing import SIGNIFICANT
from bystander.views.releases import releases
from bystander.views.results import Scan
from bystander.views.slicing import Slicing

if TYPE_CHECKING:
    from bystander.audit.audit import Audit


@dataclass(frozen=True)
class Finding:
    # An object, a background, a region, a look or a slice.
    kind: str
    topic: Topic
    row: Mapping[Any, Any]
    verdict: str | None

    def heading(self, quote: wording.Quote = str) -> str:
        if self.topic.kind == PAIR:
            return wording.direction_phrase(self.row, quote)
        return f"{wording.slice_heading(self.row, quote)}: {quote(self.row['caption'])}"

    def sentence(self, quote: wording.Quote = str) -> str:
        return (short_sentence if self.topic.kind == PAIR else wording.slice_sentence)(self.row, quote)

    def line(self, quote: wording.Quote = str) -> str:
        """For a row of a list."""
        if self.topic.kind == PAIR:
            return self.sentence(quote)
        here, usually = wording.percent(self.row["accuracy"]), wording.percent(self.row["usual_accuracy"])
        return f"The model is right on {here} of such photos, and usually on {usually}."


@dataclass(frozen=True)
class Step:
    label: str
    page: str


class AuditSummary:
    def __init__(self, audit: "Audit", scan: Scan | None, slicing: Slicing | None) -> None:
        self._audit, self._scan, self._slicing = audit, scan, slicing
        standing = audit.review.standing_as_scanned()
        by_kind: dict[str, list[Finding]] = {}
        for kind, topic, row in chain(_patterns(scan), _slices(slicing, standing)):
            verdict = standing[topic][0].verdict if topic in standing else None
            by_kind.setdefault(kind, []).append(Finding(kind, topic, row, verdict))
        # The kinds take turns, since their figures cannot be ranked against each other.
        self.findings = [each for turn in zip_longest(*by_kind.values()) for each in turn if each]
        self.release = next(iter(releases(audit)), None)
        self._is_partial = bool(scan and scan.summary.early)

    def counts(self) -> str:
        """What was not run says so, and never shows as zero."""
        runs, parts = self._audit.jobs.recent(), []
        for result, kind, noun, jobs in (
            (self._scan, PAIR, "pattern", ("scan", "demo")),
            (self._slicing, SLICE, "slice", ("slice",)),
        ):
            found = wording.counted(sum(each.topic.kind == kind for each in self.findings), noun)
            found += " so far" if kind == PAIR and self._is_partial else ""
            parts.append(found if result else f"{noun}s: {not_run_words(runs, *jobs)}")
        return "; ".join(parts)

    def judged(self) -> dict[str | None, int]:
        return {word: sum(each.verdict == word for each in self.findings) for word in (SPURIOUS, VALID, None)}

    def sentence(self) -> str:
        others = max(len(self._audit.pages.labelled()) - self.judged()[SPURIOUS], 0)
        return self._about_findings() + (f" Labelled spurious beyond those: {others:,}." if others else "")

    def _about_findings(self) -> str:
        if not self.findings and self._is_partial:
            return "No finding so far. The scan has not finished."
        if not self.findings:
            return "Nothing stands out." if self._scan and self._slicing else "Nothing stands out in what has run."
        judged = self.judged()
        parts = [f"{judged[word]:,} {words}" for word, words in JUDGED_WORDS.items() if judged[word]]
        return f"{wording.counted(len(self.findings), 'finding')}: {', '.join(parts)}."

    def next_step(self) -> Step:
        waiting = [each.topic.kind for each in self.findings if each.verdict is None]
        if PAIR in waiting:
            return Step(f"Review {wording.counted(waiting.count(PAIR), 'pattern')}", "patterns")
        if self._audit.pages.needs_repair():
            return Step("Repair what you labelled spurious", "mitigate")
        if waiting:
            return Step(f"Review {wording.counted(len(waiting), 'slice')}", "slices")
        if self._is_partial:
            return Step("See the unfinished scan", "patterns")
        if self._scan is None:
            return Step("Scan for patterns", "patterns")
        if self.release is None or self._audit.pages.outdated_sentence(self.release.source):
            return Step("Run the release check", "release")
        if self.release.judgement.result != PASS:
            return Step("See why the gate does not pass", "release")
        if self.release.repair:
            return Step("Download the repair and the report", "release")
        return Step("Get the report", "release") if self._slicing else Step("Find slices", "slices")


JUDGED_WORDS = {SPURIOUS: "labelled spurious", VALID: "labelled valid", None: "still to judge"}


def not_run_words(runs: list[Run], *kinds: str) -> str:
    run = next((each for each in runs if each.kind in kinds), None)
    if run and run.active:
        return "under way"
    return {FAILED: "the job failed", CANCELLED: "the job was cancelled"}.get(run.state if run else "", "not run")


def _patterns(scan: Scan | None) -> list[tuple[str, Topic, Mapping]]:
    rows = scan.listing.groups[SIGNIFICANT].to_dict("records") if scan else []
    kinds = {name: probe.cause_kinds[0] for name, probe in PROBES.items()}
    return [(kinds.get(row["probe"], OBJECT_KIND), Topic.pair(row["main"], row["spurious"]), row) for row in rows]


def _slices(slicing: Slicing | None, judged: Collection[Topic]) -> list[tuple[str, Topic, Mapping]]:
    """One thing that hurts several classes is one finding, until its other classes are judged too."""
    if slicing is None:
        return []
    confirmed = slicing.slices().query("confirmed == True")
    is_judged = confirmed["id"].isin([topic.names[0] for topic in judged if topic.kind == SLICE])
    rows = confirmed[~confirmed["caption"].duplicated() | is_judged].to_dict("records")
    return [(SLICE, Topic(SLICE, (row["id"],)), row) for row in rows]
