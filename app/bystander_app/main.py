"""The script that Streamlit runs: navigation, and what stands on every page."""

from pathlib import Path

import streamlit as st

from bystander import BystanderError
from bystander_app.session import audit_name, serves_one_audit, shelf
from bystander_app.widgets.text import problem

LOGO = str(Path(__file__).with_name("logo.svg"))
PAGES = {
    "overview": "dashboard",
    "patterns": "compare",
    "slices": "scatter_plot",
    "objects": "select",
    "mitigate": "build",
    "compare": "difference",
    "jobs": "pending_actions",
}


def switch_audit() -> None:
    st.session_state["audit"] = st.session_state["chosen_audit"]
    st.query_params.clear()


st.set_page_config(page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")
names = list(shelf().audits())
pages = [
    st.Page(f"views/{name}.py", title=name.title(), icon=f":material/{icon}:") for name, icon in PAGES.items() if names
]
if not serves_one_audit():
    pages.append(st.Page("views/new_audit.py", title="New audit", icon=":material/add:"))
page = st.navigation(pages, position="top")
if st.session_state.pop("go_to_overview", False):
    st.switch_page(pages[0])
st.session_state["previous_page"] = st.session_state.get("page")
st.session_state["page"] = page.title
if names and not serves_one_audit() and page in pages[: len(PAGES)]:
    st.session_state["chosen_audit"] = st.session_state["audit"] = st.query_params["audit"] = audit_name()
    st.selectbox("Audit", names, key="chosen_audit", on_change=switch_audit, label_visibility="collapsed", width=260)
if message := st.session_state.pop("problem", None):
    problem(message)
try:
    page.run()
except BystanderError as error:
    problem(str(error))
