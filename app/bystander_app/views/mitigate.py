"""Mitigate: what will be done, and what came of it."""

import streamlit as st

from bystander.audit import Repair
from bystander.audit.release_wording import card_sentence
from bystander.audit.spreadsheets import as_csv
from bystander_app.session import current_audit
from bystander_app.widgets.jobs import live_progress, warn_if_stale
from bystander_app.widgets.judgement import show_judgement
from bystander_app.widgets.repair_evidence import conclusion_badge, show_pattern
from bystander_app.widgets.repair_plan import show_plans
from bystander_app.widgets.text import literal

audit = current_audit()


def name_of(repair: Repair) -> str:
    strategies = ", ".join(dict.fromkeys(pattern.strategy for pattern in repair.patterns))
    return f"Repair {repair.id}, {repair.summary.created[5:16].replace('T', ' ')}: {strategies}"


def show_repair(repairs: list[Repair]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Result", anchor=False)
        chosen = st.selectbox(
            "Repair",
            range(len(repairs)),
            format_func=lambda at: name_of(repairs[at]),
            key=f"repair:{repairs[0].id}",
            label_visibility="collapsed",
            width=340,
        )
        repair = repairs[chosen]
        st.download_button(
            "Download the weights",
            repair.weights.read_bytes,
            file_name=f"repaired{repair.weights.suffix}",
            icon=":material/download:",
            on_click="ignore",
        )
        st.download_button(
            "Photo weights",
            lambda: as_csv(repair.photo_weights()),
            "photo-weights.csv",
            help="For your own training code. `bystander export --augmented` writes the edited photos.",
            on_click="ignore",
        )
        if st.button("Compare", icon=":material/difference:", help="With your model, on every pattern and slice."):
            audit.jobs.start("compare", repair=repair.id)
            st.switch_page("views/compare.py")
    warn_if_stale(repair, "mitigate")
    if repair.summary.check:
        show_judgement(repair.summary.check, "The gate, on the repaired weights")
    patterns = repair.patterns
    shown = st.pills(
        "Pattern",
        range(len(patterns)),
        default=0,
        required=True,
        format_func=lambda at: (
            f"{literal(patterns[at].main)} with {literal(patterns[at].spurious)} {conclusion_badge(patterns[at])}"
        ),
        key=f"pattern:{repair.id}",
        label_visibility="collapsed",
    )
    show_pattern(repair, patterns[shown or 0])
    if card := repair.card:
        st.text(card_sentence(card))


st.title("Mitigate", anchor=False)
plans, repairs = audit.pages.plans(), audit.repairs()
if plans:
    with st.expander("What will be done", expanded=audit.pages.needs_repair()):
        show_plans(plans)
else:
    with st.container(border=True):
        st.markdown("Nothing is labelled spurious yet. A repair covers every pattern and slice that you label so.")
        st.page_link("views/patterns.py", label="Review the patterns", icon=":material/compare:")
live_progress("plan", "ask", "mitigate")
if repairs:
    show_repair(repairs)
