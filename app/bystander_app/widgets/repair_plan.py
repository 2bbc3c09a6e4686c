"""What a repair will do, and its settings."""

from typing import TypedDict

import pandas as pd
import streamlit as st

from bystander.audit.wording import move_phrase, split_names
from bystander.repair.plans import PlanFacts
from bystander.repair.results import PlannedRepair
from bystander_app.session import current_audit, shelf
from bystander_app.widgets.concept import correctable_gallery
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import photo
from bystander_app.widgets.text import bold, literal

SAMPLES_ACROSS = 4


class _Settings(TypedDict):
    budget: float | None
    last_block: bool
    all_layers: bool
    also_score: str | None


def show_plans(plans: list[PlannedRepair]) -> None:
    for each in plans:
        st.markdown(f"{bold(each.main)} with {bold(each.spurious)}")
        if each.plan:
            _show_plan(each, each.plan)
        if each.slice:
            _check_attribute(each.slice)
    st.caption(
        "The fullest repair within the budget is chosen, and then held to the gate. Your own files are never changed."
    )
    with st.container(horizontal=True):
        buttons = st.container(horizontal=True, width="content")
        options = _settings()
    with buttons:
        start_button("Start the repair", "mitigate", **options)
        if not current_audit().pages.plan_preview():
            start_button("Preview the splits and edits", "plan", primary=False)


def _show_plan(each: PlannedRepair, plan: PlanFacts) -> None:
    names = split_names(literal(each.main), literal(each.spurious))
    counts, samples = st.columns([2, 3], gap="medium")
    table = {"Photos": [f"{plan.counts[split]:,.0f}" for split in names]}
    counts.table(pd.DataFrame({"Training photos with": names.values()} | table), hide_index=True, border="horizontal")
    paired = f"The repair teaches the model to score a photo the same with {literal(each.spurious)} and without."
    samples.caption(paired if each.has_masks else "It has no masks, so the repair works by weighing photos.")
    if preview := current_audit().pages.plan_preview():
        grid = samples.grid(SAMPLES_ACROSS, min_column_width=80, gap="xsmall")
        for sample in each.samples:
            with grid.container(gap="xxsmall"):
                photo(preview.picture(sample.photo, sample.edit), "A sample edit")
                st.caption(move_phrase(each.main, each.spurious, sample, literal))


def _check_attribute(slice_id: str) -> None:
    if concept := current_audit().pages.concept_of_slice(slice_id):
        correctable_gallery(concept, slice_id)
    else:
        start_button("Check which photos show it", "ask", primary=False, key=slice_id, slice_id=slice_id)


def _settings() -> _Settings:
    with st.popover("Settings", icon=":material/tune:"):
        budget = st.number_input(
            "Budget, in points",
            0.0,
            100.0,
            None,
            0.5,
            placeholder="1 of AP, or 5 of softmax accuracy",
            help="The ordinary performance that may be lost against your model, on the training mix.",
        )
        depth = st.segmented_control(
            "Retrain",
            ["The last layer", "The last block", "All layers"],
            default="The last layer",
            required=True,
            key=f"depth:{current_audit().path}",
            help="More than the last layer is much slower, and every class may change.",
        )
        elsewhere = st.selectbox(
            "A second test set",
            shelf().suggestions((".json", ".csv", ".yaml"), folders=True) if shelf().roots else [],
            None,
            placeholder="Optional: data from elsewhere",
            accept_new_options=True,
        )
    also_score = elsewhere and str(shelf().allowed(elsewhere))
    return {
        "budget": budget and budget / 100,
        "last_block": depth == "The last block",
        "all_layers": depth == "All layers",
        "also_score": also_score,
    }
