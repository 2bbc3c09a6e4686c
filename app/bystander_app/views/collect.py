"""Collect: which photos to add before training again, and which labels to check."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import streamlit as st

from bystander.collecting.results import WrongLabel
from bystander.data.synsets import words_for
from bystander.presentation import collecting_wording as words
from bystander.presentation.spreadsheets import as_csv
from bystander.presentation.wording import counted, percent
from bystander.views.collection import Collection
from bystander_app.session import audit_name, current_audit, workspace
from bystander_app.widgets.choices import tabs
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.places import checked_path, path_choice
from bystander_app.widgets.text import bold, literal

ACROSS, PER_PAGE, MAX_CLASSES = 6, 12, 20

audit = current_audit()


def gallery(pictures: Iterable[tuple[np.ndarray, str]]) -> None:
    grid = st.grid(ACROSS, min_column_width=80, gap="xsmall")
    for frame, caption in pictures:
        with grid.container(gap="xxsmall"):
            photo(frame, "A photo to look at")
            st.markdown(f":small[{caption}]")


def show_pool(found: Collection) -> None:
    if (pool := found.summary.pool) is None:
        st.markdown("Name a folder of unlabelled photos above, such as a week of production, to search it for those.")
        return
    st.markdown(" ".join(words.pool_sentences(pool, bold)))
    st.download_button("The list as CSV", lambda: as_csv(found.pool_table()), "pool.csv", on_click="ignore")
    pictured = [each for each in found.summary.photos if each.path in found.pool_pictures]
    page = pictured[page_of(len(pictured), PER_PAGE, f"pool:{found.id}")]
    gallery(
        (found.pool_pictures[each.path], f"Probably {words.kind_of(each, literal)}: {percent(each.score)}")
        for each in page
    )


def show_confusion(found: Collection) -> None:
    wrong = found.answers.query("label != said")
    if wrong.empty:
        st.markdown("No unseen photo gets a wrong answer." if len(found.answers) else "This is for a softmax alone.")
        return
    counts = wrong.value_counts(["label", "said"])
    worst = list(dict.fromkeys([*counts.index.get_level_values(0), *found.answers["label"]]))[:MAX_CLASSES]
    matrix = found.confusion().loc[worst]
    matrix = matrix.loc[:, matrix.any()].rename(index=words_for, columns=words_for)
    st.dataframe(matrix.rename_axis("Label, and then the answer"), alt="The confusion matrix on unseen photos")
    label, said = st.selectbox(
        "Show the photos of",
        counts.index.tolist(),
        format_func=lambda cell: (
            f"{words_for(cell[0])} taken for {words_for(cell[1])}: {counted(counts[cell], 'photo')}"
        ),
        width=520,
    )
    photos = wrong[(wrong["label"] == label) & (wrong["said"] == said)]["photo"]
    page = photos.iloc[page_of(len(photos), PER_PAGE, f"cell:{found.id}:{label}:{said}")]
    gallery((found.picture(each), literal(str(found.photos.at[each, "name"]))) for each in page)


def show_wrong_labels(found: Collection) -> None:
    def caption(each: WrongLabel) -> str:
        unusual = " It is an unusual photo." * each.is_unusual
        name, label = literal(str(found.photos.at[each.photo, "name"])), literal(words_for(each.label))
        return f"{name} is labelled {label}, and looks like {bold(words_for(each.likely))}.{unusual}"

    listed = found.summary.wrong_labels
    st.text(
        found.summary.problem or "A second model doubts these labels most. Keep an unusual photo whose label is right."
    )
    st.download_button(
        "The list as CSV", lambda: as_csv(pd.DataFrame(map(dict, listed))), "labels.csv", on_click="ignore"
    )
    gallery(
        (found.picture(each.photo), caption(each))
        for each in listed[page_of(len(listed), PER_PAGE, f"wrong:{found.id}")]
    )


st.title("Collect", anchor=False)
answer = st.container(gap="xsmall")
with st.container(horizontal=True, vertical_alignment="bottom"):
    with st.container(width=520):
        folders = workspace().suggestions((), folders=True) if workspace().roots else []
        typed = path_choice("A pool of unlabelled photos", folders, "Optional: a folder", f"pool:{audit_name()}")
    pool_path = typed and checked_path(typed, workspace().allowed)
    start_button("Find what to add", "collect", disabled=bool(typed and not pool_path), pool=pool_path)
live_progress("collect")
if (collection := audit.results.collection()) is None:
    answer.markdown("The surest repair is to train again with more unusual photos. This says which, and how many.")
    st.stop()
with answer:
    warn_if_stale(collection, "collect")
    if collection.summary.labelled != [each.topic.names for each in audit.pages.labelled()]:
        st.warning("The verdicts have changed since this was computed.", title="Out of date", icon=":material/history:")
    st.subheader(words.needs_sentence(collection.summary.needs, literal), anchor=False)
    if collection.summary.needs:
        st.table(words.needs_table(collection.summary.needs, literal), hide_index=True, border="horizontal")
        st.caption(words.NEEDS_MEANING)
parts = {"The pool": show_pool, "Confusion matrix": show_confusion, "Likely wrong labels": show_wrong_labels}
for tab, show in zip(tabs(list(parts)), parts.values(), strict=True):
    with tab:
        show(collection)
