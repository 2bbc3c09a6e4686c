"""Overview: the findings of every kind, the state of the release, and the one next step."""

import pandas as pd
import streamlit as st

from bystander.audit import Scan, Slicing
from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.models.results import headline_measure
from bystander.patterns.results import ScanSummary
from bystander.presentation import wording
from bystander.slices.results import SlicingSummary
from bystander.verdicts import PAIR
from bystander.views.pictures import case_pictures
from bystander.views.summary import AuditSummary, Finding
from bystander_app.session import changes_since, current_audit
from bystander_app.widgets import pair_evidence
from bystander_app.widgets.downloads import downloads
from bystander_app.widgets.first_steps import first_steps, manage_audit
from bystander_app.widgets.jobs import live_progress, warn_if_stale
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.places import go_to, link
from bystander_app.widgets.review import VERDICT_BADGES
from bystander_app.widgets.text import bold, literal, problem

PICTURED, ROWS_PER_PAGE = 3, 12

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
        ("Findings", f"{len(summary.findings):,}", summary.counts()),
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


def heading_of(finding: Finding) -> str:
    return f"{finding.heading(bold)} :gray-badge[{finding.kind}] {VERDICT_BADGES.get(finding.verdict or '', '')}"


def link_to(finding: Finding) -> None:
    if finding.topic.kind == PAIR:
        link("patterns", "See the evidence", main=finding.row["main"], spurious=finding.row["spurious"])
    else:
        link("slices", "See the evidence", id=finding.row["id"])


def pictures(finding: Finding, scan: Scan | None, slicing: Slicing | None) -> None:
    if scan and finding.topic.kind == PAIR:
        views = ("original", "edited")
        pair_evidence.show_case(*case_pictures(scan, scan.ranked_cases(finding.row).head(1), views)[0], views)
    elif slicing:
        shown = (each for each in finding.row["photos"] if each in slicing.photos.index)
        for column, digest in zip(st.columns(2, gap="xsmall"), shown, strict=False):
            with column:
                photo(slicing.picture(digest), "A typical photo of the slice")


def findings(summary: AuditSummary, scan: Scan | None, slicing: Slicing | None) -> None:
    st.subheader(summary.sentence(), anchor=False)
    for column, finding in zip(st.columns(PICTURED), summary.findings, strict=False):
        with column, st.container(border=True, height="stretch", gap="xsmall"):
            st.markdown(heading_of(finding))
            pictures(finding, scan, slicing)
            st.caption(finding.sentence(literal))
            link_to(finding)
    rest, rows = summary.findings[PICTURED:], st.container(gap="xsmall")
    for finding in rest[page_of(len(rest), ROWS_PER_PAGE, "findings")]:
        name, evidence, more = rows.columns([5, 6, 2], vertical_alignment="center")
        name.markdown(heading_of(finding))
        evidence.caption(finding.line(literal))
        with more:
            link_to(finding)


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
            for names, words in (
                (model.unmatched_outputs, "Outputs with no class"),
                (model.unmatched_classes, "Not predicted"),
            ):
                if names:
                    st.text(f"{words}: {listing(map(words_for, names), 12)}")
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
figures(result.summary, summary)
findings(summary, scan, slicing)
details(result.summary)
