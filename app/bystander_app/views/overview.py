"""Overview: the findings of every kind, the state of the release, and the one next step."""

import pandas as pd
import streamlit as st

from bystander.audit import Scan
from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.findings.results import Finding
from bystander.models.results import headline_measure
from bystander.patterns.results import ScanSummary
from bystander.presentation import finding_wording as words
from bystander.presentation import wording
from bystander.slices.results import SlicingSummary
from bystander.views.summary import AuditSummary
from bystander_app.session import changes_since, current_audit
from bystander_app.widgets import finding_evidence
from bystander_app.widgets.downloads import downloads
from bystander_app.widgets.first_steps import first_steps, manage_audit
from bystander_app.widgets.jobs import live_progress, warn_if_stale
from bystander_app.widgets.photos import page_of
from bystander_app.widgets.places import go_to, link
from bystander_app.widgets.review import DISPUTED_BADGE, VERDICT_BADGES, is_disputed
from bystander_app.widgets.text import bold, literal, problem

PICTURED, ROWS_PER_PAGE = 2, 12

audit = current_audit()


def figures(result: ScanSummary | SlicingSummary, summary: AuditSummary) -> None:
    accuracy, judged, release = result.accuracy, summary.judged(), summary.release
    name, (value,) = headline_measure(accuracy)
    unseen = "unseen photos" if accuracy.on_unseen else "photos, none known to be unseen"
    state = ("Not checked", "The gate has not run")
    if release:
        is_outdated = audit.pages.outdated_sentence(release.source) or changes_since(release.source)
        state = release.judgement.result.capitalize(), literal(release.name) + (", out of date" if is_outdated else "")
    cards = (
        (name, wording.percent(value), f"on {accuracy.images:,} {unseen}"),
        ("Findings", f"{len(summary.findings):,}", f"from {summary.counts()}"),
        (
            "Judged",
            f"{len(summary.findings) - judged[None]:,} of {len(summary.findings):,}",
            f"{judged['spurious']} spurious, {judged['valid']} valid",
        ),
        ("Release", *state),
    )
    for column, (label, figure, detail) in zip(st.columns(len(cards), border=True), cards, strict=True):
        with column, st.container(gap=None):
            st.metric(label, figure)
            st.caption(detail)


def heading_of(finding: Finding, summary: AuditSummary) -> str:
    verdicts = summary.verdicts_on(finding)
    badge = DISPUTED_BADGE if is_disputed(verdicts) else VERDICT_BADGES.get(summary.verdict_on(finding) or "", "")
    return f"{words.heading(finding, bold)} {badge}"


def rows_of(findings: list[Finding], summary: AuditSummary, key: str) -> None:
    rows = st.container(gap="xsmall")
    for finding in findings[page_of(len(findings), ROWS_PER_PAGE, key)]:
        name, evidence, more = rows.columns([5, 6, 2], vertical_alignment="center")
        name.markdown(heading_of(finding, summary))
        evidence.caption(words.cost_sentence(finding.cost))
        with more:
            link("findings", "See the evidence", id=finding.id)


def findings(summary: AuditSummary, scan: Scan | None) -> None:
    assert summary.listed
    st.subheader(summary.sentence(), anchor=False)
    for column, finding in zip(st.columns(PICTURED), summary.findings, strict=False):
        with column, st.container(border=True, height="stretch", gap="xsmall"):
            st.markdown(f"{heading_of(finding, summary)}  \n{words.cost_sentence(finding.cost)}")
            finding_evidence.show_preview(summary.listed, scan, finding)
            link("findings", "See the evidence, and judge it", id=finding.id)
    rows_of(summary.findings[PICTURED:], summary, "findings")
    if summary.findings:
        st.caption(words.UNUSUAL_MEANING)
    if summary.minor:
        with st.expander(f"{wording.counted(len(summary.minor), 'minor finding')}, which need no verdict"):
            rows_of(summary.minor, summary, "minor")


def details(summary: ScanSummary | SlicingSummary) -> None:
    model, data, geometry = summary.model, summary.data, summary.geometry
    if model.trained_on is None:
        st.info("What this model was trained on is unknown, so no photo counts as unseen. Set `trained_on`.")
    with st.expander("The model and the data"):
        facts, classes = st.columns(2, gap="large")
        with facts:
            st.text("Photos: " + ", ".join(f"{count:,} {split}" for split, count in data.splits.items()))
            st.text(f"Input: {geometry.width} by {geometry.height}, {geometry.resize}")
            st.text(f"Run on: {summary.device}, in {summary.precision}")
            if data.splits_were_made:
                st.text("The data had no splits, so Bystander drew them.")
            for names, about in (
                (model.unmatched_outputs, "Outputs with no class"),
                (model.unmatched_classes, "Not predicted"),
            ):
                if names:
                    st.text(f"{about}: {listing(map(words_for, names), 12)}")
            for note in data.notes:
                st.text(wording.note_sentence(note))
        share = {"ap": "AP", "recall": "Recall", "false_alarm_rate": "False alarms"}
        classes.dataframe(
            pd.DataFrame(dict(each) | {"name": words_for(each.name)} for each in summary.accuracy.classes),
            hide_index=True,
            column_config={"name": "Class", "images": "Photos"}
            | {key: st.column_config.ProgressColumn(label, format="percent") for key, label in share.items()},
            alt="Accuracy of each class",
        )
        manage_audit()


scan, slicing = audit.pages.scan(), audit.results.slicing()
result = scan or slicing
heading = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
with heading.container(gap=None, width="stretch"):
    st.title(literal(audit.path.name), anchor=False)
    if result:
        model = result.summary.model
        parts = [model.source, model.weights, f"{len(model.classes):,} classes", model.task]
        st.caption(" · ".join(literal(part) for part in parts if part))
running = live_progress("demo", "preflight", "train", "scan", "slice", "mitigate", "check")
for name in audit.pages.recoveries():
    st.warning(
        "The file of verdicts was damaged, and they were recovered from their text copy. "
        f"Delete {literal(name)} from the audit's folder to end this notice."
    )
if result is None:
    if running:
        st.markdown("Results appear here as they are found. You can close this tab; the work goes on.")
    else:
        first_steps()
    st.stop()

summary = AuditSummary(audit, scan, slicing)
if not (warn_if_stale(scan, "scan", "Scan again") if scan else warn_if_stale(result, "slice", "Slice again")):
    step = summary.next_step()
    if heading.button(f"Next: {step.label}", type="primary", icon=":material/arrow_forward:", icon_position="right"):
        go_to(step.page)
with heading:
    downloads()
if scan and scan.summary.skipped:
    problem(scan.summary.skipped, "Part of the scan was skipped")
st.markdown(f"#### {summary.opening(literal)}", anchors=False)
figures(result.summary, summary)
findings(summary, scan)
details(result.summary)
