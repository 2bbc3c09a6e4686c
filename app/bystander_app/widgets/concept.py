"""A concept asked for in words: each class's accuracy with and without it, and a gallery to correct."""

import streamlit as st

from bystander.audit import Concept
from bystander.data.synsets import words_for
from bystander_app.session import current_audit, reviewer
from bystander_app.widgets.choices import one_of
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.text import explained

PHOTOS_ACROSS = 8


def class_table(concept: Concept) -> None:
    table = concept.by_class()
    table["label"] = table["label"].map(words_for)
    shares = {"accuracy_with": "Right, with it", "accuracy_without": "Right, without"}
    st.dataframe(
        table,
        hide_index=True,
        height="content" if len(table) < 8 else 300,
        column_order=[key for key in table if key != "side" or table["side"].nunique() > 1],
        column_config={"label": "Class", "side": "Errors", "with": "Photos with it", "without": "Photos without"}
        | {
            key: st.column_config.ProgressColumn(label, format="percent", min_value=0, max_value=1)
            for key, label in shares.items()
        },
        alt="Accuracy with and without the concept",
    )


def correctable_gallery(concept: Concept, key: str) -> None:
    matches = concept.matches()
    groups = {
        "Shows it": matches[matches["odds"] > 0],
        "Least sure": matches.sort_values("odds", key=abs, kind="stable"),
        "Does not": matches[matches["odds"] <= 0],
    }
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        shown = one_of("Photos", list(groups), "Shows it" if len(groups["Shows it"]) else "Does not", f"matches:{key}")
        chosen = groups[shown]
        page = chosen.iloc[page_of(len(chosen), 2 * PHOTOS_ACROSS, f"matches:{key}:{shown}")]
    st.caption(
        f"{int(matches['present'].sum()):,} of {len(matches):,} photos are estimated to show it. "
        "Change a tick that is wrong: a repair learns from your corrections."
    )
    grid = st.grid(PHOTOS_ACROSS, min_column_width=90, gap="xsmall")
    for digest, present in zip(page.index, page["present"].tolist(), strict=True):
        with grid.container(gap="xxsmall"):
            photo(concept.picture(digest), "A photo to check")
            st.checkbox(
                "Shows it",
                present,
                key=f"shows:{key}:{digest}:{present}",
                on_change=explained(current_audit().correct),
                args=(concept.name, digest, not present),
                kwargs={"author": reviewer()},
            )
