"""The script that Streamlit runs: navigation, and what stands on every page."""

from pathlib import Path

import streamlit as st

from bystander import BystanderError
from bystander_app.session import just_arrived, leave_audit, open_audit, reopen_audits, serves_one_audit, workspace
from bystander_app.widgets.text import bold, problem

LOGO = str(Path(__file__).with_name("logo.svg"))
SCRIPT = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")
PAGES = {
    "overview": "dashboard",
    "findings": "flag",
    "patterns": "compare",
    "slices": "scatter_plot",
    "objects": "select",
    "mitigate": "build",
    "collect": "add_photo_alternate",
    "compare": "difference",
    "release": "verified",
    "jobs": "pending_actions",
}


def settle_audit(names: list[str], is_home: bool) -> None:
    """The address leads on arrival. An audit that is not here, or not named, is never passed off by showing another."""
    earlier, usual = st.session_state.get("audit"), names[0] if is_home or len(names) == 1 else None
    asked = (just_arrived() and st.query_params.get("audit")) or earlier or usual
    if earlier and asked != earlier:
        leave_audit()
    st.session_state["audit"] = asked
    if asked not in names:
        cause = f"There is no audit called {bold(asked)} here." if asked else "This address names no audit."
        st.warning(f"{cause} Open one of these.", icon=":material/link_off:")
        for name in names:
            st.button(bold(name), key=f"open:{name}", on_click=open_audit, args=(name,))
        st.stop()
    if st.query_params.get("audit") != asked:
        st.query_params["audit"] = asked
    if not serves_one_audit():
        key = f"audit:{asked}"
        st.selectbox(
            "Audit",
            names,
            names.index(asked),
            key=key,
            on_change=lambda: open_audit(st.session_state[key]),
            label_visibility="collapsed",
            width=260,
        )


st.set_page_config(page_icon=LOGO, layout="wide")
st.logo(LOGO, size="large")
st.html(f"<script>{SCRIPT}</script>", unsafe_allow_javascript=True)
names = list(workspace().audits())
pages = [
    st.Page(f"views/{name}.py", title=name.title(), icon=f":material/{icon}:") for name, icon in PAGES.items() if names
]
if names and not serves_one_audit():
    pages.append(st.Page("views/settings.py", title="Settings", visibility="hidden"))
of_an_audit = pages.copy()
if not serves_one_audit():
    pages.append(st.Page("views/new_audit.py", title="New audit", icon=":material/add:"))
page = st.navigation(pages, position="top")
if st.session_state.pop("go_to_overview", False):
    chosen = st.session_state["audit"]
    st.switch_page(pages[0] if chosen else pages[-1], query_params={"audit": chosen} if chosen else None)
st.session_state["previous_page"] = st.session_state.get("page")
st.session_state["page"] = page.title
if page in of_an_audit:
    settle_audit(names, page is pages[0])
# In a container, so that what follows keeps its place whether or not there is a message.
with st.container():
    if message := st.session_state.pop("problem", None):
        problem(message)
try:
    page.run()
except BystanderError as error:
    reopen_audits()
    problem(str(error))
