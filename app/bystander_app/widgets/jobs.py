"""Starting jobs, and watching them."""

from typing import Any

import streamlit as st

from bystander.audit import Jobs, ResultView, Run
from bystander.audit.wording import duration
from bystander.data.names import listing
from bystander_app.session import changes_since, current_audit
from bystander_app.widgets.text import literal, problem

POLL_SECONDS = 1


def start_button(
    text: str, kind: str, /, primary: bool = True, disabled: bool = False, key: str = "", **options: Any
) -> None:
    jobs = current_audit().jobs
    busy = any(run.active and run.kind == kind for run in jobs.recent())
    look: Any = "primary" if primary else "secondary"
    if st.button(text, key=f"start:{text}:{key}", type=look, icon=":material/play_arrow:", disabled=busy or disabled):
        jobs.start(kind, **options)
        st.rerun()


def time_left(seconds: float | None) -> str:
    return "" if seconds is None else f", {duration(seconds)} left"


def progress_of(run: Run, worker_alive: bool) -> None:
    name, share = Jobs.title(run.kind), (run.done or 0) / (run.total or 1)
    if run.on_worker and not worker_alive:
        text = "waiting for a worker"
    elif run.cancel_requested:
        text = "stopping"
    elif run.state == "queued":
        text = "in the queue"
    else:
        count = f" ({run.done:,} of {run.total:,}{time_left(run.seconds_left)})" if run.total else ""
        text = f"{literal(run.stage or 'Starting')}{count}"
    st.progress(share, f"**{name}**: {text}")


def live_progress(*kinds: str) -> bool:
    """Show these kinds' active jobs, or their last failure, and redraw the page as each ends. True if any runs."""
    runs = [run for run in current_audit().jobs.recent() if run.kind in kinds]
    active = [run.id for run in runs if run.active]
    with st.container():
        if active:
            _watch(active, current_audit().pages.revision())
        elif runs and runs[0].state == "failed":
            problem(runs[0].error or "", f"{Jobs.title(runs[0].kind)} failed")
    return bool(active)


@st.fragment(run_every=POLL_SECONDS)
def _watch(run_ids: list[int], revision: list[str]) -> None:
    jobs = current_audit().jobs
    runs = [run for run in reversed(jobs.recent()) if run.id in run_ids]
    if not all(run.active for run in runs) or current_audit().pages.revision() != revision:
        st.rerun()
    alive = jobs.worker_device() is not None
    with st.container(border=True):
        for run in runs:
            progress_of(run, alive)


def warn_if_stale(result: ResultView, kind: str, label: str | None = None, **options: Any) -> bool:
    changes = changes_since(result)
    with st.container():
        if changes:
            st.warning(
                f"{literal(listing(changes, 3))} changed after this was computed, so it describes the earlier "
                "model and data. Your verdicts are kept.",
                title="Out of date",
                icon=":material/history:",
            )
            if label:
                start_button(label, kind, **options)
    return bool(changes)
