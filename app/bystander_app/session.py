"""Which audit a browser tab looks at, and who is looking."""

import os

import streamlit as st

import bystander
from bystander.audit import Audit, ResultView, default_author
from bystander_app import SERVED_VARIABLE

CHANGE_CHECK_SECONDS = 20


@st.cache_resource(show_spinner=False)
def _opened(path: str) -> Audit:
    return bystander.open(path)


def current_audit() -> Audit:
    return _opened(os.environ[SERVED_VARIABLE])


def reviewer() -> str:
    return st.session_state.get("reviewer", "").strip() or default_author()


def just_arrived() -> bool:
    """True on the first run of a page, when its address and not the session says what is selected."""
    return st.session_state["page"] != st.session_state["previous_page"]


def changes_since(result: ResultView) -> list[str]:
    return _changes(str(current_audit().path), result.summary["created"], result)


@st.cache_data(ttl=CHANGE_CHECK_SECONDS, show_spinner=False)
def _changes(audit: str, created: str, _result: ResultView) -> list[str]:
    return _result.changes()
