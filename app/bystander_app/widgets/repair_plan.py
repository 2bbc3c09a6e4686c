"""What a repair will do, and its settings."""

from typing import TypedDict

import streamlit as st

from bystander.presentation.wording import move_phrase, pair_name, split_names
from bystander.repair.plans import PlanFacts
from bystander.repair.results import PlannedRepair
from bystander_app.session import audit_name, current_audit, workspace
from bystander_app.widgets.concept import correctable_gallery
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.places import checked_path, path_choice
from bystander_app.widgets.text import bold, bold_name, literal

SAMPLES_ACROSS, PLANS_PER_PAGE = 8, 4


class _Settings(TypedDict):
    budget: float | None
    last_block: bool
    all_layers: bool
    also_score: str | None


def show_plans(count: int) -> None:
    st.markdown(
        "The fullest repair within the budget is chosen, and then held to the gate. Your own files are never changed."
    )
    row = st.container(horizontal=True, vertical_alignment="center")
    buttons = row.container(horizontal=True, width="content")
    with row:
        options = _settings()
        st.caption(settings_sentence(**options))
    elsewhere = options["also_score"]
    options["also_score"] = elsewhere and checked_path(elsewhere, workspace().allowed)
    with buttons:
        start_button("Start the repair", "mitigate", disabled=bool(elsewhere and not options["also_score"]), **options)
        if not current_audit().pages.plan_preview():
            start_button("Preview the splits and edits", "plan", primary=False)
    listed = st.container(gap="xxsmall")
    part = page_of(count, PLANS_PER_PAGE, "plans")
    with listed:
        for each in current_audit().pages.plans(part):
            st.markdown(pair_name(each.main, each.spurious, bold))
            if each.plan:
                _show_plan(each, each.plan)
            if each.slice:
                _check_attribute(each.slice)


def settings_sentence(budget: float | None, last_block: bool, all_layers: bool, also_score: str | None) -> str:
    """So that no setting works unseen."""
    depth = "all layers" if all_layers else "the last block" if last_block else "the last layer"
    within = "the usual budget" if budget is None else f"a budget of {100 * budget:g}"
    return (
        f"It retrains {depth}, within {within}{f', and is scored on {literal(also_score)} too' if also_score else ''}."
    )


def _show_plan(each: PlannedRepair, plan: PlanFacts) -> None:
    names = split_names(each.main, each.spurious, literal)
    counts = " · ".join(f"{name} {plan.counts[split]:,.0f}" for split, name in names.items())
    paired = f"The repair teaches the model to score a photo the same with {bold_name(each.spurious)} and without."
    method = paired if each.has_masks else "It has no masks, so the repair works by weighing photos."
    st.caption(f"Training photos: {counts}. {method}")
    if each.samples and (preview := current_audit().pages.plan_preview()):
        grid = st.grid(SAMPLES_ACROSS, min_column_width=80, gap="xsmall")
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
            key=f"budget:{audit_name()}",
            placeholder="1 of AP, or 5 of softmax accuracy",
            help="The ordinary performance that may be lost against your model, on the training mix.",
        )
        depth = st.radio(
            "Retrain",
            ["The last layer", "The last block", "All layers"],
            key=f"depth:{audit_name()}",
            help="More than the last layer is much slower, and every class may change.",
        )
        sets = workspace().suggestions((".json", ".csv", ".yaml"), folders=True) if workspace().roots else []
        also_score = path_choice(
            "A second test set", sets, "Optional: data from elsewhere", f"also_score:{audit_name()}"
        )
    return {
        "budget": budget and budget / 100,
        "last_block": depth == "The last block",
        "all_layers": depth == "All layers",
        "also_score": also_score,
    }
