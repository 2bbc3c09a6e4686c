"""The script that Streamlit runs: navigation, and what stands on every page."""

from pathlib import Path

import streamlit as st

from bystander import BystanderError
from bystander_app.widgets.text import problem

LOGO = str(Path(__file__).with_name("logo.svg"))

st.set_page_config(page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")
page = st.navigation(
    [
        st.Page("views/overview.py", title="Overview", icon=":material/dashboard:", default=True),
        st.Page("views/patterns.py", title="Patterns", icon=":material/compare:"),
        st.Page("views/slices.py", title="Slices", icon=":material/scatter_plot:"),
        st.Page("views/mitigate.py", title="Mitigate", icon=":material/build:"),
        st.Page("views/jobs.py", title="Jobs", icon=":material/pending_actions:"),
    ],
    position="top",
)
st.session_state["previous_page"] = st.session_state.get("page")
st.session_state["page"] = page.title
try:
    page.run()
except BystanderError as error:
    problem(str(error))
