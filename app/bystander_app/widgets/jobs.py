"""Starting jobs, and watching them."""

from datetime import UTC, datetime
from typing import Any

import streamlit as st

from bystander.audit import Check, Comparison, Jobs, Repair, ResultView, Run
from bystander.data.names import listing
from bystander.progress import duration, step_sentence
from bystander.views.job_outcomes import outcome_of
from bystander_app.session import changes_since, current_audit, just_arrived
from bystander_app.widgets.places import link
from bystander_app.widgets.text import explained, literal, problem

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


def retry_button(run: Run) -> None:
    st.button("Retry", key=f"retry{run.id}", on_click=explained(current_audit().jobs.retry), args=(run.id,))


def progress_of(run: Run, worker_alive: bool) -> None:
    """The bar and the time left are those of the whole job."""
    share = current_audit().jobs.share_done(run.id)
    if run.on_worker and not worker_alive:
        text = "waiting for a worker"
    elif run.cancel_requested:
        text = "stopping"
    elif run.state == "queued":
        text = "in the queue"
    else:
        since = duration((datetime.now(UTC) - datetime.fromisoformat(run.created)).total_seconds())
        step = step_sentence(literal(run.stage or "Starting"), run.done, run.total, share, run.seconds_left)
        text = f"{since} so far. {step}"
    st.progress(share, f"**{Jobs.title(run.kind)}**: {text}")


def show_outcome(run: Run, title: str = "") -> None:
    outcome = outcome_of(current_audit(), run)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(title + literal(outcome.sentence), width="content")
        if outcome.page and outcome.page != st.session_state["page"].lower():
            link(outcome.page, f"Open {outcome.page.capitalize()}", **outcome.query)


def live_progress(*kinds: str) -> bool:
    """Show these kinds' jobs, their failures and what they came to, and redraw as each ends. True if any runs."""
    recent = current_audit().jobs.recent()
    runs = [run for run in recent if run.kind in kinds]
    active = [run.id for run in runs if run.active]
    watched = set() if just_arrived() else st.session_state.get("watched_jobs", set())
    st.session_state["watched_jobs"] = watched = watched | set(active)
    with st.container():
        for run in (each for each in Jobs.open_failures(recent) if each.kind in kinds):
            with problem(run.error or "", f"{Jobs.title(run.kind)} failed"):
                retry_button(run)
        if ended := next((run for run in runs if run.id in watched and run.state == "done"), None):
            show_outcome(ended, f":green-badge[:material/check: {Jobs.title(ended.kind)} done] ")
        if active:
            _watch(active, current_audit().pages.revision())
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
                f"This was computed before {literal(listing(changes, 3))} changed. Your verdicts are kept.",
                title="Out of date",
                icon=":material/history:",
            )
            if label:
                start_button(label, kind, **options)
    return bool(changes)


def warn_if_judged_since(result: Repair | Comparison | Check) -> None:
    with st.container():
        if sentence := current_audit().pages.outdated_sentence(result):
            st.warning(literal(sentence), title="Out of date", icon=":material/history:")
