"""What slicing finds besides slices: accuracy by the user's columns, and near-duplicates."""

import streamlit as st

from bystander.audit import Slicing
from bystander.presentation import wording
from bystander_app.session import current_audit, reviewer
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.text import explained, literal

COPIES_ACROSS = 4


def by_column(slicing: Slicing) -> None:
    groups = slicing.by_column()
    column = st.selectbox("Column", groups["column"].unique(), None, placeholder="Every column", width=320)
    groups = groups[groups["column"] == column] if column else groups
    shares = {"accuracy_low": "At least (95%)", "accuracy_high": "At most", "class_accuracy": "Its class"}
    st.dataframe(
        groups.assign(label=list(map(wording.slice_heading, groups.to_dict("records")))).drop(
            columns=["side", "column"]
        ),
        hide_index=True,
        height=560,
        column_config={"label": "Errors", "value": "Group", "photos": "Photos"}
        | {"accuracy": st.column_config.ProgressColumn("Right", format="percent", min_value=0, max_value=1)}
        | {key: st.column_config.NumberColumn(label, format="percent") for key, label in shares.items()},
        alt="Accuracy by class and column, the surest drop first",
    )


def near_duplicates(slicing: Slicing) -> None:
    copies = slicing.copies()
    st.markdown(wording.copies_sentence(int(copies["stands"].sum())))
    grid = st.grid(COPIES_ACROSS, min_column_width=240)
    for row in copies.iloc[page_of(len(copies), 3 * COPIES_ACROSS, "copies")].to_dict("records"):
        with grid.container(border=True, gap="xsmall"):
            for place, digest in zip(st.columns(2, gap="xsmall"), (row["photo"], row["twin"]), strict=True):
                with place, st.container(gap="xxsmall"):
                    photo(slicing.picture(digest), "One of two near-duplicates")
                    st.caption(f"{slicing.photos.at[digest, 'split']}: {literal(slicing.photos.at[digest, 'name'])}")
            st.checkbox(
                "The same photo",
                bool(row["stands"]),
                key=f"copy:{row['photo']}:{row['twin']}:{row['stands']}",
                on_change=explained(current_audit().mark_copy),
                args=(row["photo"], row["twin"], not row["stands"]),
                kwargs={"author": reviewer()},
            )
