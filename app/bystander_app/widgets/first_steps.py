"""What an audit with no findings shows: its preflight, and how to begin."""

import streamlit as st

from bystander.views.preflight import Preflight
from bystander_app.session import audit_name, current_audit, open_audit, serves_one_audit, workspace
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.places import go_to
from bystander_app.widgets.text import explained, problem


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
                start_button("Only scan for patterns", "scan", primary=False, disabled=stopped)
            else:
                start_button("Only train a baseline", "train", primary=False)
            if preflight is None:
                start_button("Check the model and the data first", "preflight", primary=False)
    manage_audit()
    if preflight:
        _show_preflight(preflight)


def manage_audit() -> None:
    if serves_one_audit():
        return
    name, is_busy = audit_name(), any(run.active for run in current_audit().jobs.recent())
    with st.container(horizontal=True):
        if workspace().form(name) and st.button("Change its settings", icon=":material/edit:"):
            go_to("settings")
        st.button(
            "Remove this audit",
            key=f"remove:{name}",
            icon=":material/delete:",
            help="It is set aside with its verdicts, and New audit can restore it.",
            disabled=is_busy,
            on_click=explained(_remove),
            args=(name,),
        )


def _remove(name: str) -> None:
    workspace().remove(name)
    open_audit(None)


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
