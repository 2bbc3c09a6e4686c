"""Overview: the model, the data, the strongest findings, and the one next step."""

import pandas as pd
import streamlit as st

from bystander.audit import Scan, Slicing, wording
from bystander.data.names import listing
from bystander.models.results import headline_measure
from bystander.patterns.results import ScanSummary
from bystander.slices.results import SlicingSummary
from bystander_app.session import current_audit
from bystander_app.widgets import pair_evidence, slice_evidence
from bystander_app.widgets.downloads import downloads
from bystander_app.widgets.first_steps import first_steps
from bystander_app.widgets.jobs import live_progress, warn_if_stale
from bystander_app.widgets.review import VERDICT_BADGES
from bystander_app.widgets.text import bold, literal, problem

FINDINGS_SHOWN = 3

audit = current_audit()


def next_step(significant: pd.DataFrame, confirmed: pd.DataFrame) -> None:
    pairs, slices = (int(each["verdict"].isna().sum()) for each in (significant, confirmed))
    if pairs:
        page, label = "patterns", f"Review {wording.counted(pairs, 'pattern')}"
    elif audit.pages.needs_repair():
        page, label = "mitigate", "Repair what you labelled spurious"
    elif slices:
        page, label = "slices", f"Review {wording.counted(slices, 'slice')}"
    elif audit.repairs():
        page, label = "mitigate", "See the repair and download it"
    else:
        page, label = "slices", "Browse the slices" if audit.results.slicing() else "Find slices"
    if st.button(f"Next: {label}", type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(f"views/{page}.py")


def figures(summary: ScanSummary | SlicingSummary, significant: pd.DataFrame, confirmed: pd.DataFrame) -> None:
    accuracy, splits = summary.accuracy, summary.data.splits
    name, (value,) = headline_measure(accuracy)
    unseen = "unseen photos" if accuracy.on_unseen else "photos, none known to be unseen"
    verdicts = pd.concat([significant["verdict"], confirmed["verdict"]])
    judged = verdicts.value_counts()
    found = ", ".join((wording.counted(len(significant), "pattern"), wording.counted(len(confirmed), "slice")))
    cards = (
        (name, wording.percent(value), f"on {accuracy.images:,} {unseen}"),
        ("Photos", f"{sum(splits.values()):,}", ", ".join(f"{count:,} {split}" for split, count in splits.items())),
        ("Findings", f"{len(verdicts):,}", found),
        (
            "Judged",
            f"{judged.sum():,} of {len(verdicts):,}",
            f"{judged.get('spurious', 0)} spurious, {judged.get('valid', 0)} valid",
        ),
    )
    for column, (label, figure, detail) in zip(st.columns(len(cards), border=True), cards, strict=True):
        with column, st.container(gap=None):
            st.metric(label, figure)
            st.caption(detail)


def slice_findings(slicing: Slicing, confirmed: pd.DataFrame) -> None:
    st.subheader("Worst slices", anchor=False)
    if confirmed.empty:
        st.info("No slice is confirmed.")
    for column, row in zip(st.columns(FINDINGS_SHOWN), confirmed.head(FINDINGS_SHOWN).to_dict("records"), strict=False):
        with column, st.container(border=True, height="stretch"):
            verdict = VERDICT_BADGES.get(row["verdict"], "")
            st.markdown(f"{wording.slice_heading(row, bold)}: {literal(row['caption'])} {verdict}")
            slice_evidence.strip(slicing, row, 3)
            st.caption(wording.slice_sentence(row, literal))
            st.page_link(
                "views/slices.py", label="See the slice", icon=":material/scatter_plot:", query_params={"id": row["id"]}
            )


def findings(scan: Scan, significant: pd.DataFrame) -> None:
    st.subheader("Strongest findings", anchor=False)
    if significant.empty:
        st.info(f"No pattern stands out from its control. {wording.scan_sentence(scan.pairs)}")
        return
    rows = significant.head(FINDINGS_SHOWN).to_dict("records")
    for column, row in zip(st.columns(FINDINGS_SHOWN), rows, strict=False):
        with column, st.container(border=True, height="stretch"):
            st.markdown(f"{wording.direction_phrase(row, bold)} {VERDICT_BADGES.get(row['verdict'], '')}")
            (case,) = scan.clearest_cases(row, 1)
            pair_evidence.show_case(scan, case, ("original", "edited"))
            st.caption(wording.pattern_sentence(row, literal))
            selection = {key: row[key] for key in ("main", "spurious", "probe")}
            st.page_link(
                "views/patterns.py", label="See the evidence", icon=":material/compare:", query_params=selection
            )


def details(summary: ScanSummary | SlicingSummary) -> None:
    model, data, geometry = summary.model, summary.data, summary.geometry
    if model.trained_on is None:
        st.info("What this model was trained on is unknown, so no photo counts as unseen. Set `trained_on`.")
    with st.expander("The model and the data"):
        facts, classes = st.columns(2, gap="large")
        with facts:
            st.text(f"Input: {geometry.width} by {geometry.height}, {geometry.resize}")
            st.text(f"Run on: {summary.device}, in {summary.precision}")
            if data.splits_were_made:
                st.text("The data had no splits, so Bystander drew them.")
            for names, words in (
                (model.unmatched_outputs, "Outputs with no class"),
                (model.unmatched_classes, "Not predicted"),
            ):
                if names:
                    st.text(f"{words}: {listing(names, 12)}")
            for note in data.notes:
                st.text(wording.note_sentence(note))
        share = {"ap": "AP", "recall": "Recall", "false_alarm_rate": "False alarms"}
        classes.dataframe(
            pd.DataFrame(map(dict, summary.accuracy.classes)),
            hide_index=True,
            column_config={"name": "Class", "images": "Photos"}
            | {key: st.column_config.ProgressColumn(label, format="percent") for key, label in share.items()},
            alt="Accuracy of each class",
        )


scan, slicing = audit.pages.scan(), audit.results.slicing()
result = scan or slicing
heading = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
with heading.container(gap=None, width="stretch"):
    st.title(literal(audit.path.name), anchor=False)
    if result:
        model = result.summary.model
        parts = [model.source, model.weights, f"{len(model.classes):,} classes", model.task]
        st.caption(" · ".join(literal(part) for part in parts if part))
running = live_progress("demo", "preflight", "train", "scan", "slice")
if result is None:
    if running:
        st.markdown("Results appear here as they are found. You can close this tab; the work goes on.")
    else:
        first_steps()
    st.stop()

significant = confirmed = pd.DataFrame({"verdict": []})
if scan:
    significant = audit.review.with_pair_verdicts(
        scan.pairs[scan.pairs["significant"]].drop_duplicates(["main", "spurious"])
    )
if slicing:
    confirmed = audit.review.with_slice_verdicts(slicing.slices()).query("confirmed == True")
if not (warn_if_stale(scan, "scan", "Scan again") if scan else warn_if_stale(result, "slice", "Slice again")):
    with heading:
        next_step(significant, confirmed)
with heading:
    downloads()
if scan and scan.summary.skipped:
    problem(scan.summary.skipped, "Part of the scan was skipped")
figures(result.summary, significant, confirmed)
if scan:
    findings(scan, significant)
if slicing:
    slice_findings(slicing, confirmed)
details(result.summary)
