"""Where an audit stands: its findings of every kind, its release, and the next step. Overview and report open so."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bystander.findings.results import Finding
from bystander.presentation import wording
from bystander.presentation.finding_wording import opening
from bystander.release.results import PASS
from bystander.store.runs import CANCELLED, FAILED, Run
from bystander.verdicts import SPURIOUS, VALID, Verdict
from bystander.views.pair_listing import SIGNIFICANT
from bystander.views.releases import releases
from bystander.views.results import Scan
from bystander.views.slicing import Slicing

if TYPE_CHECKING:
    from bystander.audit.audit import Audit


@dataclass(frozen=True)
class Step:
    label: str
    page: str


class AuditSummary:
    def __init__(self, audit: "Audit", scan: Scan | None, slicing: Slicing | None) -> None:
        self._audit, self._scan, self._slicing = audit, scan, slicing
        self.listed, self._standing = audit.results.findings(scan), audit.review.standing_as_scanned()
        every = self.listed.findings if self.listed else []
        # Those that ask for a verdict, or have one. The rest are folded away.
        self.findings = [each for each in every if each.major or self.verdict_on(each)]
        self.minor = [each for each in every if not (each.major or self.verdict_on(each))]
        self.release = next(iter(releases(audit)), None)
        self._is_partial = bool(scan and scan.summary.early)

    def verdicts_on(self, finding: Finding) -> list[Verdict]:
        return finding.verdicts(self._standing)

    def verdict_on(self, finding: Finding) -> str | None:
        return next((each.verdict for each in self.verdicts_on(finding)), None)

    def opening(self, quote: wording.Quote = str) -> str:
        if self.listed is None:
            return ""
        first = self.listed.first_fault(self._standing)
        return opening(self.listed.source.summary.accuracy, first, quote, is_final=not self._is_partial)

    def counts(self) -> str:
        """Of the evidence. What was not run says so, and never shows as zero."""
        runs, scan, slicing = self._audit.jobs.recent(), self._scan, self._slicing
        patterns, slices = f"patterns: {not_run_words(runs, 'scan', 'demo')}", f"slices: {not_run_words(runs, 'slice')}"
        if scan:
            patterns = wording.counted(len(scan.listing.groups[SIGNIFICANT]), "pattern") + " so far" * self._is_partial
        if slicing:
            slices = wording.counted(len({each.caption for each in slicing.summary.slices if each.confirmed}), "slice")
        return f"{patterns}; {slices}"

    def judged(self) -> dict[str | None, int]:
        return {word: sum(self.verdict_on(each) == word for each in self.findings) for word in (SPURIOUS, VALID, None)}

    def sentence(self) -> str:
        held = {names for each in self.findings for names in (*each.own, *each.covers)}
        spurious = {views[0].topic for topic, views in self._standing.items() if topic.names in held}
        others = sum(each.topic not in spurious for each in self._audit.pages.labelled())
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
        if waiting := self.judged()[None]:
            return Step(f"Review {wording.counted(waiting, 'finding')}", "findings")
        if self._audit.pages.needs_repair():
            return Step("Repair what you labelled spurious", "mitigate")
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
