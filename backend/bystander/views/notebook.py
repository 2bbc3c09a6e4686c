"""How an audit and its results show in a notebook: a short table with pictures. Users' text is escaped."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from bystander.findings.results import Finding
from bystander.presentation import finding_wording, release_wording
from bystander.presentation.html_parts import paragraphs, picture_html, table_html
from bystander.presentation.wording import percent
from bystander.release.results import Judgement
from bystander.store.thumbnails import encode_thumbnail
from bystander.verdicts import Topic, Verdict
from bystander.views.findings import FindingList
from bystander.views.summary import AuditSummary

if TYPE_CHECKING:
    from bystander.audit.audit import Audit

ROWS, PICTURES = 10, 4


class FindingTable(pd.DataFrame):
    """Any part that is taken of it is a plain DataFrame."""

    _metadata = ["_shown"]

    @classmethod
    def of(cls, listed: FindingList, standing: Mapping[Topic, list[Verdict]]) -> "FindingTable":
        table = cls(listed.table(standing))
        table._shown = _Shown(lambda: _findings_html(listed, standing))
        return table

    def _repr_html_(self) -> str:
        return self._shown.html() or super()._repr_html_()


class _Shown:
    """Made only when it is asked for, and left behind by a pickle."""

    def __init__(self, html: Any = str) -> None:
        self.html = html

    def __reduce__(self) -> tuple:
        return _Shown, ()


class CheckResult(dict[str, Any]):
    def _repr_html_(self) -> str:
        judgement = Judgement.model_validate(self)
        rows = [(line.result, line.name, line.text) for line in release_wording.merged_lines(judgement)[:ROWS]]
        said = (
            f"The gate: {judgement.result}.",
            release_wording.leaning_sentence(judgement),
            release_wording.headline_reason(judgement),
        )
        return paragraphs(said) + table_html(pd.DataFrame(rows, columns=["Result", "Of", "Why"]))


def audit_html(audit: "Audit") -> str:
    summary = AuditSummary(audit, audit.results.scan(), audit.results.slicing())
    if summary.listed is None:
        return paragraphs([f"The audit {audit.path.name} has no findings yet. Call run()."])
    after = summary.sentence(), f"Next: {summary.next_step().label}."
    return _findings_html(summary.listed, audit.review.standing_as_scanned()) + paragraphs(after)


def _findings_html(listed: FindingList, standing: Mapping[Topic, list[Verdict]]) -> str:
    def row(finding: Finding) -> list[str]:
        cost, verdicts = finding.cost, finding.verdicts(standing)
        figures = (percent(cost.usual.value), percent(cost.unusual.value)) if cost else ("", "")
        verdict = verdicts[0].verdict if verdicts else "to judge" if finding.major else "minor"
        pictures = (encode_thumbnail(listed.source.picture(each.photo)) for each in finding.examples[:PICTURES])
        texts = finding.id, finding_wording.heading(finding), *figures, verdict or ""
        return [*map(html.escape, texts), "".join(picture_html(each, "jpeg", 80) for each in pictures)]

    columns = ["id", "Finding", "Usual", "Unusual", "Verdict", "Unusual photos"]
    table = pd.DataFrame(map(row, (listed.major or listed.findings)[:ROWS]), columns=columns)
    opening = finding_wording.opening(listed.source.summary.accuracy, listed.first_fault(standing))
    return paragraphs([opening]) + table_html(table, escape=False)
