"""What a repair will do, and its settings."""

from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit.wording import move_phrase, plan_sentence, split_names
from bystander.repair.plans import PlanFacts
from bystander.repair.results import PlannedRepair
from bystander_app.session import current_audit, shelf
from bystander_app.widgets.concept import correctable_gallery
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import photo
from bystander_app.widgets.text import bold, literal

SAMPLES_ACROSS = 4


def show_plans(plans: list[PlannedRepair]) -> None:
    for each in plans:
        st.markdown(f"{bold(each.main)} with {bold(each.spurious)}")
        if each.plan:
            _show_plan(each, each.plan)
        if each.slice:
            _check_attribute(each.slice)
    st.caption("Several repairs are tried, and one is chosen on unseen photos. Your own files are never changed.")
    with st.container(horizontal=True):
        buttons = st.container(horizontal=True, width="content")
        options = _settings()
    with buttons:
        start_button("Start the repair", "mitigate", **options)
        if not current_audit().pages.plan_preview():
            start_button("Preview the splits and edits", "plan", primary=False, fill=options["fill"])


def _show_plan(each: PlannedRepair, plan: PlanFacts) -> None:
    names = split_names(literal(each.main), literal(each.spurious))
    counts, samples = st.columns([2, 3], gap="medium")
    columns = {"Now": plan.counts} | ({"With SPIRE's edits": plan.counts_after} if each.has_masks else {})
    table = {title: [f"{photos[split]:,.0f}" for split in names] for title, photos in columns.items()}
    counts.table(pd.DataFrame({"Training photos with": names.values()} | table), hide_index=True, border="horizontal")
    no_masks = "It has no masks, so the repair works by weighing photos and shifting their features."
    samples.caption(plan_sentence(each.main, each.spurious, plan, literal) if each.has_masks else no_masks)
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


def _settings() -> dict[str, Any]:
    with st.popover("Settings", icon=":material/tune:"):
        budget = st.number_input(
            "Budget, in points",
            0.0,
            100.0,
            None,
            0.5,
            placeholder="1 of AP, or 5 of softmax accuracy",
            help="The ordinary performance that may be lost against the control, on the training mix.",
        )
        fill = st.segmented_control("Removed objects", ["grey", "inpaint"], default="grey", required=True)
        all_layers = st.toggle("Retrain all layers", help="Much slower, and every class may change.")
        elsewhere = st.selectbox(
            "A second test set",
            shelf().suggestions((".json", ".csv", ".yaml"), folders=True) if shelf().roots else [],
            None,
            placeholder="Optional: data from elsewhere",
            accept_new_options=True,
        )
    also_score = elsewhere and str(shelf().allowed(elsewhere))
    return {"budget": budget and budget / 100, "fill": fill, "all_layers": all_layers, "also_score": also_score}
