"""New audit: make one, or restore one that was removed."""

import streamlit as st

from bystander_app.session import open_audit, workspace
from bystander_app.widgets.audit_settings import audit_settings
from bystander_app.widgets.text import bold, explained


def restore(name: str) -> None:
    open_audit(workspace().restore(name))


st.title("New audit", anchor=False)
for removed in workspace().removed():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"The audit {bold(removed)} was removed.", width="content")
        st.button("Restore it", key=f"restore:{removed}", on_click=explained(restore), args=(removed,))
audit_settings()
