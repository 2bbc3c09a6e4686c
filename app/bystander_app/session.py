"""Which audit a browser tab looks at, and who is looking."""

import json
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import unquote

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

import bystander
from bystander import BystanderError
from bystander.audit import Audit, ResultView
from bystander.audit.workspace import Workspace
from bystander_app import ROOTS_VARIABLE, SERVED_VARIABLE, WORKERS_VARIABLE

NAME_COOKIE, MAX_NAME_LENGTH = "bystander_reviewer", 60
UNNAMED = "an unnamed reviewer"
# The beginnings of the session's keys: who is reviewing, and their place and undo list in each audit.
KEPT_BETWEEN_AUDITS = ("review", "page", "previous_page")
CHANGE_CHECK_SECONDS = 20
# A large audit is looked over less often, so that this takes little from the pages.
PHOTOS_PER_SECOND = 500
CHANGE_WAIT_SECONDS = 0.15
_checker = ThreadPoolExecutor(2)
# For each result: when its inputs were last looked at, under which settings, that look, and the answer before it.
_checks: dict[tuple[Path, str], tuple[float, object, Future[list[str]] | None, list[str]]] = {}


@st.cache_resource(show_spinner=False)
def _opened(path: str, inode: int) -> Audit:
    """The inode tells an audit from a removed one of the same name."""
    return bystander.open(path)


def workspace() -> Workspace:
    return Workspace(
        Path(os.environ[SERVED_VARIABLE]), [Path(root) for root in json.loads(os.environ.get(ROOTS_VARIABLE, "[]"))]
    )


def serves_one_audit() -> bool:
    return workspace().folder in workspace().audits().values()


def workers_on_demand() -> bool:
    return bool(os.environ.get(WORKERS_VARIABLE)) and not serves_one_audit()


def audit_name() -> str:
    """Only the names of the served audits count."""
    if (name := st.session_state.get("audit")) not in workspace().audits():
        raise BystanderError("This audit has been removed. Reload the page.")
    return str(name)


def current_audit() -> Audit:
    path = workspace().audits()[audit_name()]
    return _opened(str(path), path.stat().st_ino)


def reopen_audits() -> None:
    """Opening an audit is what recovers its verdicts, should their file have been damaged meanwhile."""
    _opened.clear()


def leave_audit() -> None:
    """Nothing that was chosen or typed for it may travel to another."""
    for key in [key for key in st.session_state if not str(key).startswith(KEPT_BETWEEN_AUDITS)]:
        del st.session_state[key]


def open_audit(name: str | None) -> None:
    """From its Overview."""
    leave_audit()
    st.session_state["audit"], st.session_state["go_to_overview"] = name, True


def own_name() -> str:
    """Empty until the person at this browser has given it."""
    if "reviewer" not in st.session_state:
        st.session_state["reviewer"] = " ".join(unquote(st.context.cookies.get(NAME_COOKIE, "")).split())
    return str(st.session_state["reviewer"])[:MAX_NAME_LENGTH]


def reviewer() -> str:
    """Verdicts wait for a name. A correction does not, and is never put down to the server's login."""
    return own_name() or UNNAMED


def just_arrived() -> bool:
    """True on a page's first run, and after Back or Forward, when the address says what is selected."""
    # Streamlit's public API does not tell those buttons from any other rerun.
    went_back = getattr(get_script_run_ctx(), "is_history_navigation", False)
    return went_back or st.session_state["page"] != st.session_state["previous_page"]


def changes_since(result: ResultView) -> list[str]:
    """Looking at every photo of a large audit takes seconds, so a page waits only a moment for the answer."""
    key, stamp = (current_audit().path, result.summary.created), current_audit().pages.settings_stamp()
    began, earlier_stamp, pending, earlier = _checks.get(key, (0.0, None, None, []))
    pause = max(CHANGE_CHECK_SECONDS, sum(result.summary.data.splits.values()) / PHOTOS_PER_SECOND)
    if pending is None or stamp != earlier_stamp or (pending.done() and time.monotonic() - began > pause):
        earlier = pending.result() if pending and pending.done() and not pending.exception() else []
        pending = _checker.submit(result.changes)
        _checks[key] = time.monotonic(), stamp, pending, earlier
        wait([pending], CHANGE_WAIT_SECONDS)
    return pending.result() if pending.done() else earlier
