"""What an audit with no findings shows: its preflight, and how to begin."""

import streamlit as st

from bystander.audit.preflight import Preflight
from bystander_app.session import current_audit
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.text import problem


def first_steps() -> None:
    audit = current_audit()
    preflight = audit.results.preflight()
    stopped = bool(preflight and preflight.problem)
    with st.container(border=True):
        st.subheader("Next: find what the model leans on", anchor=False)
        st.markdown(
            "It edits the objects, regions and looks of your photos to see what changes the answer, "
            "and then finds the groups of photos on which the model fails. First findings appear while it works."
        )
        if audit.config.model is None:
            st.markdown("There is no `[model]` in `audit.toml`, so a baseline is trained first.")
        with st.container(horizontal=True):
            if st.button("Run the audit", type="primary", icon=":material/play_arrow:", disabled=stopped):
                audit.pages.queue_run()
                st.rerun()
            if audit.config.model:
                start_button("Start the scan", "scan", primary=False, disabled=stopped)
            else:
                start_button("Train a baseline", "train", primary=False)
            if preflight is None:
                start_button("Check the model and the data first", "preflight", primary=False)
    if preflight:
        _show_preflight(preflight)


def _show_preflight(preflight: Preflight) -> None:
    st.subheader("Preflight", anchor=False)
    if preflight.problem:
        problem(preflight.problem, "Accuracy is at chance")
    facts, classes = st.columns(2, gap="large")
    with facts.container(gap="xsmall"):
        for line in preflight.sentences():
            st.text(line)
    classes.dataframe(preflight.classes(), hide_index=True, height=260, alt="Photos of each class")
    st.image(preflight.photos.read_bytes(), width="stretch", alt="Photos as the model sees them")
    st.caption("As the model sees them. Any masks are laid over, and should sit on their objects.")
