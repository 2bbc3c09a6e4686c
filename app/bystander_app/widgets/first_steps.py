"""What an audit with no findings shows: its preflight, and how to begin."""

import streamlit as st

from bystander.audit.preflight import Preflight
from bystander_app.session import current_audit
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.text import problem


def first_steps() -> None:
    audit = current_audit()
    preflight = audit.results.preflight()
    has_objects = bool(preflight.summary.data.objects) if preflight else audit.config.data.annotates_objects
    stopped = bool(preflight and preflight.problem)
    with st.container(border=True):
        if audit.config.model is None:
            st.subheader("Next: choose a model", anchor=False)
            st.markdown("Name yours under `[model]` in `audit.toml`, or train a baseline on this data.")
            step = "Train a baseline", "train"
        elif has_objects:
            st.subheader("Next: scan the model", anchor=False)
            st.markdown("A scan hides each object beside each class, and lists the pairs where the answer changes.")
            step = "Start the scan", "scan"
        else:
            st.subheader("Next: find slices", anchor=False)
            st.markdown("A slice is a group of photos that look alike and on which the model fails.")
            step = "Find slices", "slice"
        with st.container(horizontal=True):
            start_button(*step, disabled=stopped)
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
