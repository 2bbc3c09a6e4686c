"""Jobs: what runs, what ran, and whether a worker is there to run it."""

import shlex
from datetime import datetime

import streamlit as st

from bystander import BystanderError
from bystander.audit import Run
from bystander.presentation.wording import room_sentence, room_table
from bystander.progress import duration
from bystander_app.session import current_audit, workers_on_demand
from bystander_app.widgets.jobs import POLL_SECONDS, progress_of, retry_button, show_outcome, start_button
from bystander_app.widgets.text import explained, literal, problem

STATE_BADGES = {
    "queued": ":gray-badge[queued]",
    "running": ":blue-badge[running]",
    "done": ":green-badge[:material/check: done]",
    "failed": ":red-badge[:material/error: failed]",
    "cancelled": ":gray-badge[cancelled]",
}
RUNS_SHOWN = 20

audit = current_audit()


def when(run: Run) -> str:
    created = datetime.fromisoformat(run.created)
    words = f"job {run.id} · {created:%d %b, %H:%M} UTC"
    if run.finished:
        words += f" · ended after {duration((datetime.fromisoformat(run.finished) - created).total_seconds())}"
    return words if run.on_worker else f"{words} · in a terminal"


def show_run(run: Run, again: Run | None, worker_alive: bool) -> None:
    with st.container(border=True, gap="xsmall", key=f"job{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{audit.jobs.title(run.kind)}** {STATE_BADGES[run.state]} :gray[:small[{when(run)}]]",
                width="stretch",
            )
            if run.active:
                st.button("Cancel", key=f"cancel{run.id}", on_click=explained(audit.jobs.cancel), args=(run.id,))
            elif run.state != "done" and again:
                st.caption(f"Retried as job {again.id}", width="content")
            elif run.state != "done":
                retry_button(run)
        if run.active:
            progress_of(run, worker_alive)
        elif run.state == "done":
            show_outcome(run)
        if run.error:
            st.text(run.error)


@st.fragment(run_every=POLL_SECONDS)
def show_jobs() -> None:
    device, runs = audit.jobs.worker_device(), audit.jobs.recent()
    with st.container(horizontal=True, vertical_alignment="center"):
        if device:
            st.markdown(f":green-badge[:material/memory: worker alive] {literal(device)}", width="stretch")
        elif workers_on_demand():
            st.markdown(":gray-badge[:material/bedtime: worker idle] One starts with the next job.", width="stretch")
        else:
            st.markdown(":orange-badge[:material/power_off: no worker] Jobs wait until one starts.", width="stretch")
        start_button("Scan", "scan", primary=False)
    with st.container():
        if not device and not workers_on_demand():
            st.code(f"bystander worker {shlex.quote(str(audit.path))}", language="bash")
        if not runs:
            st.info("Nothing has run yet. Scans and repairs are listed here as they start.")
    for run in runs[:RUNS_SHOWN]:
        show_run(run, audit.jobs.retried_as(run, runs), device is not None)


def show_room() -> None:
    table = st.container()
    is_cleaning = st.button("Free what can be rebuilt", icon=":material/mop:")
    try:
        parts = audit.clean(dry_run=not is_cleaning)
    except BystanderError as error:
        problem(str(error))
        return
    table.table(room_table(parts, not is_cleaning), hide_index=True, border="horizontal")
    table.markdown(room_sentence(parts, not is_cleaning))


st.title("Jobs", anchor=False)
with (room := st.expander("Room on the disk", key="room", on_change="rerun")):
    if room.open:
        show_room()
show_jobs()
