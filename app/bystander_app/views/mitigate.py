"""Mitigate: what a repair changed, what it cost, and whether it passes."""

import streamlit as st

from bystander.audit import Repair
from bystander.presentation.release_wording import card_sentence
from bystander.presentation.spreadsheets import as_csv
from bystander.presentation.wording import counted, pair_name
from bystander.views.releases import judgement_of
from bystander_app.session import current_audit
from bystander_app.widgets.choices import one_of
from bystander_app.widgets.downloads import weights_button
from bystander_app.widgets.jobs import live_progress, warn_if_judged_since, warn_if_stale
from bystander_app.widgets.places import chosen_result, go_to, link
from bystander_app.widgets.repair_evidence import conclusion_badge, show_pattern
from bystander_app.widgets.repair_plan import show_plans
from bystander_app.widgets.text import literal

MAX_PILLS = 8

audit = current_audit()


def name_of(repair: Repair) -> str:
    gate = f", gate: {judgement.result}" if (judgement := judgement_of(audit, repair)) else ""
    return f"Repair {repair.id}, {repair.summary.created[5:16].replace('T', ' ')}{gate}"


def actions(repair: Repair) -> None:
    weights_button(repair)
    with st.popover("More", key=f"more:{repair.id}"):
        st.download_button(
            "Photo weights",
            lambda: as_csv(repair.photo_weights()),
            f"repair-{repair.id}-photo-weights.csv",
            help="For your own training code. `bystander export --augmented` writes the edited photos.",
            on_click="ignore",
        )
        if card := repair.card:
            name = f"repair-{repair.id}{repair.suffix}.card.json"
            st.download_button("The weights' card", card.model_dump_json(indent=1), name, on_click="ignore")
        if st.button("Compare", icon=":material/difference:", help="With your model, on every pattern and slice."):
            audit.jobs.start("compare", repair=repair.id)
            go_to("compare")


def show_repair(repair: Repair) -> None:
    warn_if_stale(repair, "mitigate")
    warn_if_judged_since(repair)
    patterns, shown = repair.patterns, 0
    key, places = f"pattern:{repair.id}", range(len(patterns))
    if len(patterns) > MAX_PILLS:
        names = [f"{pair_name(each.main, each.spurious)}: {each.conclusion}" for each in patterns]
        shown = st.selectbox("Pattern", places, format_func=names.__getitem__, key=key, width=520)
    elif len(patterns) > 1:
        names = [f"{pair_name(each.main, each.spurious, literal)} {conclusion_badge(each)}" for each in patterns]
        shown = one_of("Pattern", dict(enumerate(names)), 0, key, as_pills=True)
    show_pattern(repair, patterns[shown])
    if card := repair.card:
        st.text(card_sentence(card))


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Mitigate", anchor=False)
live_progress("ask", "mitigate")
labelled, repairs = audit.pages.labelled(), {str(repair.id): repair for repair in audit.repairs()}
is_due = audit.pages.needs_repair()
above, result, below = st.container(), st.container(), st.container()
with above if is_due or not repairs else below:
    if labelled:
        label = f"{'To repair:' if is_due else 'Repair again:'} {counted(len(labelled), 'finding')} labelled spurious"
        with st.expander(label, expanded=is_due):
            show_plans(labelled)
    else:
        st.markdown("Nothing is labelled spurious. A repair covers every finding that you label so.")
        link("findings", "Review the findings", "compare")
    for number in audit.results.damaged_repairs():
        st.warning(f"Repair {number} is damaged, and is left out.", icon=":material/broken_image:")
if repairs:
    with heading:
        chosen = chosen_result("repair", {number: name_of(repair) for number, repair in repairs.items()}, 300)
    if chosen:
        with heading:
            actions(repairs[chosen])
        with result:
            show_repair(repairs[chosen])
