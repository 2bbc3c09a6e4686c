"""The report and the tables, as files. Each is made only when it is asked for."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from bystander import BystanderError
from bystander.audit import Repair
from bystander.presentation.spreadsheets import as_csv
from bystander.report.html import render_report
from bystander_app.session import current_audit
from bystander_app.widgets.text import problem


def downloads() -> None:
    audit = current_audit()
    scan, slicing, repairs = audit.latest_scan(), audit.results.slicing(), audit.repairs()
    tables: dict[str, Callable[[], pd.DataFrame]] = {}
    if listed := audit.results.findings():
        tables["findings"] = lambda: listed.table(audit.review.standing_as_scanned()).drop(columns="photos")
    if scan:
        tables["patterns"] = lambda: audit.review.with_pair_verdicts(scan.pairs)
    if slicing:
        tables["slices"] = lambda: audit.review.with_slice_verdicts(slicing.slices()).drop(columns="photos")
    if repairs:
        tables[f"repair {repairs[0].id}"] = repairs[0].table
    with st.popover("Report", icon=":material/download:", disabled=not tables):
        st.download_button(
            "The report, as one HTML file",
            lambda: render_report(audit),
            "report.html",
            type="primary",
            on_click="ignore",
            width="stretch",
        )
        for name, table in (tables | {"verdicts": audit.verdicts}).items():
            _table_buttons(name, table)
        st.download_button(
            "Verdicts for git and CI", audit.review.as_text, "verdicts.jsonl", on_click="ignore", width="stretch"
        )


def weights_button(repair: Repair) -> None:
    """Checked as it is drawn, since a download has no way to say what is wrong."""
    try:
        _check_weights(repair, repair.summary.created, repair.weights_stamp)
    except BystanderError as error:
        problem(str(error), f"The weights of repair {repair.id} cannot be downloaded")
        return
    st.download_button(
        f"Download the weights of repair {repair.id}",
        repair.read_weights,
        f"repair-{repair.id}{repair.suffix}",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )


@st.cache_data(max_entries=64, show_spinner=False)
def _check_weights(_repair: Repair, created: str, stamp: object) -> None:
    _repair.read_weights()


def _table_buttons(name: str, table: Callable[[], pd.DataFrame]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(name.capitalize(), width="stretch")
        name = name.replace(" ", "-")
        st.download_button("CSV", lambda: as_csv(table()), f"{name}.csv", key=f"{name}.csv", on_click="ignore")
        st.download_button(
            "JSON", lambda: table().to_json(orient="records"), f"{name}.json", key=f"{name}.json", on_click="ignore"
        )
