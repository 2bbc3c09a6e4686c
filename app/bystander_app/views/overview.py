"""Overview: the model, the data, the strongest findings, and the one next step."""

import pandas as pd
import streamlit as st

from bystander.audit import Scan, wording
from bystander.data.names import listing
from bystander_app.session import current_audit
from bystander_app.widgets import pair_evidence
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.review import VERDICT_BADGES
from bystander_app.widgets.text import bold, literal

FINDINGS_SHOWN = 3

audit = current_audit()


def first_step() -> None:
    with st.container(border=True):
        if audit.config.model is None:
            st.subheader("Next: choose a model", anchor=False)
            st.markdown("Name yours under `[model]` in `audit.toml`, or train a baseline on this data.")
            start_button("Train a baseline", "train")
        else:
            st.subheader("Next: scan the model", anchor=False)
            st.markdown("A scan hides each object beside each class, and lists the pairs where the answer changes.")
            start_button("Start the scan", "scan")


def next_step(significant: pd.DataFrame) -> None:
    waiting = int(significant["verdict"].isna().sum())
    if waiting:
        page, label = "views/patterns.py", f"Review {wording.counted(waiting, 'pattern')}"
    elif audit.needs_repair():
        page, label = "views/mitigate.py", "Repair what you labelled spurious"
    elif audit.repairs():
        page, label = "views/mitigate.py", "See the repair and download it"
    else:
        page, label = "views/patterns.py", "Browse the pairs"
    if st.button(f"Next: {label}", type="primary", icon=":material/arrow_forward:", icon_position="right"):
        st.switch_page(page)


def figures(scan: Scan, significant: pd.DataFrame) -> None:
    accuracy, splits = scan.summary["accuracy"], scan.summary["data"]["splits"]
    name, value = wording.headline_accuracy(accuracy)
    unseen = "unseen photos" if accuracy["on_unseen"] else "photos, none known to be unseen"
    tested = int((scan.pairs["status"] == "tested").sum())
    judged = significant["verdict"].value_counts()
    cards = (
        (name, wording.percent(value), f"on {accuracy['images']:,} {unseen}"),
        ("Photos", f"{sum(splits.values()):,}", ", ".join(f"{count:,} {split}" for split, count in splits.items())),
        ("Significant patterns", f"{len(significant):,}", f"of {wording.counted(tested, 'tested pair')}"),
        (
            "Judged",
            f"{judged.sum():,} of {len(significant):,}",
            f"{judged.get('spurious', 0)} spurious, {judged.get('valid', 0)} valid",
        ),
    )
    for column, (label, figure, detail) in zip(st.columns(len(cards), border=True), cards, strict=True):
        with column, st.container(gap=None):
            st.metric(label, figure)
            st.caption(detail)


def findings(scan: Scan, significant: pd.DataFrame) -> None:
    st.subheader("Strongest findings", anchor=False)
    if significant.empty:
        st.info(f"No pattern stands out from its control. {wording.scan_sentence(scan.pairs)}")
        return
    rows = significant.head(FINDINGS_SHOWN).to_dict("records")
    for column, row in zip(st.columns(FINDINGS_SHOWN), rows, strict=False):
        with column, st.container(border=True, height="stretch"):
            st.markdown(f"{wording.direction_phrase(row, bold)} {VERDICT_BADGES.get(row['verdict'], '')}")
            case = pair_evidence.clearest_case(pair_evidence.cases_of(scan, row))
            pair_evidence.show_case(scan, case, ("original", "edited"))
            st.caption(wording.pattern_sentence(row, literal))
            selection = {key: row[key] for key in ("main", "spurious", "probe")}
            st.page_link(
                "views/patterns.py", label="See the evidence", icon=":material/compare:", query_params=selection
            )


def details(summary: dict) -> None:
    model, data, geometry = summary["model"], summary["data"], summary["geometry"]
    if model["trained_on"] is None:
        st.info("What this model was trained on is unknown, so no photo counts as unseen. Set `trained_on`.")
    with st.expander("The model and the data"):
        facts, classes = st.columns(2, gap="large")
        with facts:
            st.text(f"Input: {geometry['width']} by {geometry['height']}, {geometry['resize']}")
            st.text(f"Run on: {summary['device']}, in {summary['precision']}")
            if data["splits_were_made"]:
                st.text("The data had no splits, so Bystander drew them.")
            for key, words in (("unmatched_outputs", "Outputs with no class"), ("unmatched_classes", "Not predicted")):
                if model[key]:
                    st.text(f"{words}: {listing(model[key], 12)}")
            for note in data["notes"]:
                st.text(wording.note_sentence(note))
        share = {"ap": "AP", "recall": "Recall"}
        classes.dataframe(
            pd.DataFrame(summary["accuracy"]["classes"]),
            hide_index=True,
            column_config={"name": "Class", "images": "Photos"}
            | {key: st.column_config.ProgressColumn(label, format="percent") for key, label in share.items()},
            alt="Accuracy of each class",
        )


scan = audit.latest_scan()
heading = st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")
with heading.container(gap=None):
    st.title(literal(audit.path.name), anchor=False)
    if scan:
        model = scan.summary["model"]
        parts = [model["source"], model["weights"], f"{len(model['classes']):,} classes", model["task"]]
        st.caption(" · ".join(literal(part) for part in parts if part))
running = live_progress("demo", "train", "scan")
if scan is None:
    if running:
        st.markdown("Findings appear here when the scan ends. You can close this tab; the work goes on.")
    else:
        first_step()
    st.stop()

significant = audit.with_verdicts(scan.pairs[scan.pairs["significant"]])
if not warn_if_stale(scan, "scan", "Scan again"):
    with heading:
        next_step(significant)
figures(scan, significant)
findings(scan, significant)
details(scan.summary)
