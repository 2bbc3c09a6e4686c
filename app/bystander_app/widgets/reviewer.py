"""Who is reviewing. It is asked once, and kept in the browser."""

from urllib.parse import quote

import streamlit as st

from bystander_app.session import MAX_NAME_LENGTH, NAME_COOKIE, own_name
from bystander_app.widgets.text import literal

COOKIE_SECONDS = 400 * 24 * 3600


def ask_name(button: str) -> None:
    with st.form("own_name", border=False), st.container(horizontal=True, vertical_alignment="center"):
        st.text_input(
            "Your name",
            key="typed_name",
            max_chars=MAX_NAME_LENGTH,
            placeholder="Your name, to sign your verdicts",
            icon=":material/person:",
            label_visibility="collapsed",
            width=300,
        )
        st.form_submit_button(button, type="primary", on_click=_take_name)


def reviewing_as() -> None:
    name = own_name()
    with st.popover(f"Reviewing as {literal(name)}", icon=":material/person:", type="tertiary", key=f"as:{name}"):
        ask_name("Change")
    if st.session_state.get("reviewer_was_typed"):
        # Streamlit reads cookies and cannot set them. The name is percent-encoded, so it stays text.
        cookie = f"{NAME_COOKIE}={quote(name, safe='')}; path=/; max-age={COOKIE_SECONDS}; samesite=lax"
        st.html(f'<script>document.cookie = "{cookie}"</script>', width="content", unsafe_allow_javascript=True)


def _take_name() -> None:
    st.session_state["reviewer"] = " ".join(st.session_state["typed_name"].split()) or own_name()
    st.session_state["reviewer_was_typed"] = True
