"""What a repair will do, and its settings."""

from typing import TypedDict

import streamlit as st

from bystander.audit import Verdict
from bystander.presentation.wording import pair_name, strategy_phrase
from bystander.repair.rungs import HEAD, RUNGS
from bystander_app.session import audit_name, current_audit, workspace
from bystander_app.widgets.concept import correctable_gallery
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import page_of
from bystander_app.widgets.places import checked_path, path_choice
from bystander_app.widgets.text import bold, literal

PER_PAGE = 4
STRATEGIES = {"auto": "The best that time allows"} | {
    name: strategy_phrase(name).capitalize() for name in (HEAD, *RUNGS)
}


class _Settings(TypedDict):
    strategy: str
    budget: float | None
    also_score: str | None


def show_plans(labelled: list[Verdict]) -> None:
    st.markdown(
        "Bystander tries a new last layer, then the backbone moved back to its pretrained weights, then more layers. "
        "It keeps the one that should do best where the cause is no clue, and checks it. Your files are never changed."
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
    listed = st.container(gap="xxsmall")
    part = page_of(len(labelled), PER_PAGE, "plans")
    with listed:
        for verdict in labelled[part]:
            st.markdown(pair_name(*verdict.main_and_spurious, bold))
            if verdict.slice_id:
                _check_attribute(verdict.slice_id)


def settings_sentence(strategy: str, budget: float | None, also_score: str | None) -> str:
    """So that no setting works unseen."""
    how = "It picks its own strategy" if strategy == "auto" else f"It works by {strategy_phrase(strategy)}"
    within = "with no budget" if budget is None else f"within a budget of {100 * budget:g}"
    return f"{how}, {within}{f', and is scored on {literal(also_score)} too' if also_score else ''}."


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
            placeholder="None",
            help="The most accuracy, or AP, to lose on your own photos, with what the shortcut was worth.",
        )
        strategy = st.radio(
            "Strategy", list(STRATEGIES), format_func=STRATEGIES.__getitem__, key=f"rung:{audit_name()}"
        )
        sets = workspace().suggestions((".json", ".csv", ".yaml"), folders=True) if workspace().roots else []
        also_score = path_choice(
            "A second test set", sets, "Optional: data from elsewhere", f"also_score:{audit_name()}"
        )
    return {"strategy": strategy, "budget": budget and budget / 100, "also_score": also_score}
