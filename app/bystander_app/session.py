"""Which audit a browser tab looks at, and who is looking."""

import json
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import streamlit as st

import bystander
from bystander.audit import Audit, ResultView, default_author
from bystander.audit.shelf import Shelf
from bystander_app import ROOTS_VARIABLE, SERVED_VARIABLE, WORKERS_VARIABLE

CHANGE_CHECK_SECONDS = 20
CHANGE_WAIT_SECONDS = 0.15
_checker = ThreadPoolExecutor(2)
# For each result: when its inputs were last looked at, under which settings, that look, and the answer before it.
_checks: dict[tuple[Path, str], tuple[float, object, Future[list[str]] | None, list[str]]] = {}


@st.cache_resource(show_spinner=False)
def _opened(path: str) -> Audit:
    return bystander.open(path)


def shelf() -> Shelf:
    return Shelf(
        Path(os.environ[SERVED_VARIABLE]), [Path(root) for root in json.loads(os.environ.get(ROOTS_VARIABLE, "[]"))]
    )


def serves_one_audit() -> bool:
    return shelf().folder in shelf().audits().values()


def workers_on_demand() -> bool:
    return bool(os.environ.get(WORKERS_VARIABLE)) and not serves_one_audit()


def audit_name() -> str:
    """The session's choice, else the address's, else the first. Only the names of the served audits count."""
    names = shelf().audits()
    return next(name for name in (st.session_state.get("audit"), st.query_params.get("audit"), *names) if name in names)


def current_audit() -> Audit:
    return _opened(str(shelf().audits()[audit_name()]))


def reviewer() -> str:
    return st.session_state.get("reviewer", "").strip() or default_author()


def just_arrived() -> bool:
    """True on the first run of a page, when its address and not the session says what is selected."""
    return st.session_state["page"] != st.session_state["previous_page"]


def changes_since(result: ResultView) -> list[str]:
    """Looking at every photo of a large audit takes seconds, so a page waits only a moment for the answer."""
    key, stamp = (current_audit().path, result.summary.created), current_audit().pages.settings_stamp()
    began, earlier_stamp, pending, earlier = _checks.get(key, (0.0, None, None, []))
    if (
        pending is None
        or stamp != earlier_stamp
        or (pending.done() and time.monotonic() - began > CHANGE_CHECK_SECONDS)
    ):
        earlier = pending.result() if pending and pending.done() and not pending.exception() else []
        pending = _checker.submit(result.changes)
        _checks[key] = time.monotonic(), stamp, pending, earlier
        wait([pending], CHANGE_WAIT_SECONDS)
    return pending.result() if pending.done() else earlier
