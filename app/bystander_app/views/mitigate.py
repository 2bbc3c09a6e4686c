"""Mitigate: what will be done, and what came of it."""

import streamlit as st

from bystander.audit import Repair
from bystander.audit.wording import plan_sentence
from bystander_app.session import current_audit
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.repair_evidence import conclusion_badge, show_pattern
from bystander_app.widgets.text import bold, literal

audit = current_audit()


def show_plans(plans: list[dict]) -> None:
    for each in plans:
        steps = plan_sentence(each["main"], each["spurious"], each["plan"], literal) if each["plan"] else ""
        st.markdown(f"{bold(each['main'])} with {bold(each['spurious'])}. {steps}")
    st.caption("Only these classes' rows of the last layer are retrained. Your own files are never changed.")
    start_button("Start the repair", "mitigate")


def show_repair(repairs: list[Repair]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Result", anchor=False)
        chosen = st.selectbox(
            "Repair",
            range(len(repairs)),
            format_func=lambda at: f"Repair {repairs[at].id}, {repairs[at].summary['created'][:16].replace('T', ' ')}",
            key=f"repair:{repairs[0].id}",
            label_visibility="collapsed",
            width=260,
        )
        repair = repairs[chosen]
        st.download_button(
            "Download the weights",
            repair.weights.read_bytes,
            file_name=f"repaired{repair.weights.suffix}",
            icon=":material/download:",
            on_click="ignore",
        )
    warn_if_stale(repair, "mitigate")
    patterns = repair.patterns
    shown = st.pills(
        "Pattern",
        range(len(patterns)),
        default=0,
        required=True,
        format_func=lambda at: (
            f"{literal(patterns[at]['main'])} with {literal(patterns[at]['spurious'])} {conclusion_badge(patterns[at])}"
        ),
        key=f"pattern:{repair.id}",
        label_visibility="collapsed",
    )
    show_pattern(repair, patterns[shown or 0])


st.title("Mitigate", anchor=False)
plans, repairs = audit.plans(), audit.repairs()
if plans:
    with st.expander("What will be done", expanded=audit.needs_repair()):
        show_plans(plans)
else:
    with st.container(border=True):
        st.markdown("Nothing is labelled spurious yet. A repair covers every pattern that you label so.")
        st.page_link("views/patterns.py", label="Review the patterns", icon=":material/compare:")
live_progress("mitigate")
if repairs:
    show_repair(repairs)
