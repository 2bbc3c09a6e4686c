"""From a slice to the test of its cause."""

import pandas as pd
import streamlit as st

from bystander.data.names import MAX_NAME_LENGTH
from bystander.data.synsets import words_for
from bystander.slices.cohorts import MISSES
from bystander.slices.results import COLUMN
from bystander_app.session import current_audit
from bystander_app.widgets.places import go_to, link
from bystander_app.widgets.text import bold, literal


def causal_test(row: dict, keywords: list[str]) -> None:
    """A slice that is mistaken for the class in which its cause is common is tested as a sign of that class."""
    audit, main = current_audit(), row["common_in"] if pd.notna(row["common_in"]) else row["label"]
    scan = audit.latest_scan()
    tested = scan.rows_of(main, row["cause"]) if scan and pd.notna(row["cause"]) else pd.DataFrame()
    if len(tested):
        pair = {key: str(tested[key].iloc[0]) for key in ("main", "spurious", "probe")}
        link("patterns", "See its test", "compare", **pair)
    with st.popover("Test a cause", icon=":material/science:"):
        st.caption(f"Edits photos, to see whether the model takes it as a sign of {bold(words_for(main))}.")
        with st.form(f"cause:{row['id']}", border=False), st.container(horizontal=True):
            typed = st.text_input(
                "A cause",
                placeholder="forest, blurry, a leash",
                max_chars=MAX_NAME_LENGTH,
                label_visibility="collapsed",
            )
            words = typed.strip() if st.form_submit_button("Test") else ""
        # The other prepositions stay, since they tell a place from a thing.
        phrases = dict.fromkeys(each.removeprefix("without ") for each in keywords if row["source"] != COLUMN)
        for phrase in phrases:
            if st.button(literal(phrase), key=f"cause:{phrase}", type="tertiary"):
                words = phrase[:MAX_NAME_LENGTH]
    if words:
        options = {"cause": (main, words), "cause_of_alarms": row["side"] != MISSES}
        st.session_state["awaited_cause"] = audit.jobs.start("scan", **options)
        go_to("patterns")
