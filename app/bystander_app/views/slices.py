"""Slices: the groups of photos on which the model fails."""

from functools import partial

import pandas as pd
import streamlit as st

from bystander.audit import Slicing, Topic
from bystander.data.synsets import words_for
from bystander.presentation import wording
from bystander.slices.options import MAX_WORDS_LENGTH
from bystander.views.summary import not_run_words
from bystander_app.session import current_audit, reviewer
from bystander_app.widgets import slice_evidence
from bystander_app.widgets.causal_test import causal_test
from bystander_app.widgets.choices import tabs
from bystander_app.widgets.concept import class_table, correctable_gallery
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.review import VERDICT_BADGES, Item, Review, show_verdicts
from bystander_app.widgets.slice_tables import by_column, near_duplicates
from bystander_app.widgets.text import bold, explained, literal

CARDS_PER_PAGE = 4

audit = current_audit()
review = Review(
    "slice",
    {"id": ""},
    lambda item, verdict, note, author: audit.label_slice(item[0], verdict, note=note, author=author),
)


def cards(slicing: Slicing, slices: pd.DataFrame, item: Item) -> None:
    """One for each cause, with a line for each class that it hurts."""
    causes = [own.to_dict("records") for _, own in slices.groupby(["confirmed", "caption"], sort=False)]
    shown, pages = st.container(gap="xsmall"), -(-len(causes) // CARDS_PER_PAGE)
    page = next(at for at, rows in enumerate(causes) if item[0] in (row["id"] for row in rows)) // CARDS_PER_PAGE + 1
    if pages > 1:
        page = st.pagination(pages, default=page, key=f"cards:{item[0]}:{pages}", max_visible_pages=5)
    for rows in causes[(page - 1) * CARDS_PER_PAGE :][:CARDS_PER_PAGE]:
        with shown.container(border=True, gap="xsmall"):
            doubt = "" if rows[0]["confirmed"] else slice_evidence.slice_badge(rows[0])
            st.markdown(f"{bold(rows[0]['caption'])} {doubt}")
            slice_evidence.strip(slicing, next((row for row in rows if row["id"] == item[0]), rows[0]), 5)
            for row in rows:
                figures = f"{wording.percent(row['accuracy'])} right, usually {wording.percent(row['usual_accuracy'])}"
                st.button(
                    f"{wording.slice_heading(row, bold)}: {figures} {VERDICT_BADGES.get(row['verdict'], '')}",
                    key=f"card:{row['id']}",
                    type="secondary" if row["id"] == item[0] else "tertiary",
                    icon=":material/chevron_right:",
                    on_click=review.select,
                    args=((row["id"],),),
                )


def chosen_slices(slices: pd.DataFrame) -> pd.DataFrame:
    """Those that may be chance are folded away, but for one that a link names."""
    is_sure = slices["confirmed"] | slices["saved"] | slices["verdict"].notna()
    is_linked = slices["id"] == st.query_params.get("id")
    is_wanted = slices["id"].isin(review.wanted(lambda item: item[0] in set(slices["id"])) or ())
    label = st.selectbox(
        "Class",
        sorted(set(slices["label"]), key=words_for),
        None,
        format_func=words_for,
        placeholder="Every class",
        key="class",
        bind="query-params",
        label_visibility="collapsed",
    )
    in_class = slices["label"].eq(label) | (label is None)
    folded = int((in_class & ~is_sure).sum())
    unfolded = folded and st.toggle(f"Show {folded:,} more that may be chance", key="unconfirmed", bind="query-params")
    return slices[in_class & (is_sure | is_linked | bool(unfolded)) | is_wanted]


def found_slices(slicing: Slicing, slices: pd.DataFrame) -> None:
    list_column, evidence_column = st.columns([7, 13], gap="medium")
    with list_column:
        slices, standing = chosen_slices(slices), audit.review.standing()
    listed: list[Item] = [(each,) for each in slices["id"]]

    def unjudged(item: Item) -> bool:
        return Topic("slice", item) not in standing

    item = review.selected(listed.__contains__, next(filter(unjudged, listed), next(iter(listed), None)))
    if item is None:
        evidence_column.info("No group of photos is surely worse than its class's usual ones.")
        return
    with list_column:
        cards(slicing, slices, item)
    row = slices.to_dict("records")[listed.index(item)]
    with evidence_column:
        st.header(f"{wording.slice_heading(row, literal)}: {literal(row['caption'])}", anchor=False)
        st.markdown(f"{slice_evidence.slice_badge(row)} {wording.slice_sentence(row, bold)}")
        keywords = list(
            dict.fromkeys([row["caption"], *row["phrases"], *slicing.keywords(row["label"], row["photos"])])
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(slice_evidence.origin(row, keywords[1:]), width="stretch")
            causal_test(row, keywords)
            if row["saved"] and unjudged(item):
                st.button("Remove", icon=":material/bookmark_remove:", on_click=explained(remove), args=(row,))
        buttons = st.container()
        show_verdicts(standing.get(Topic("slice", item), []))
        photos, class_map, heat = tabs(["Photos", "Map of the class", "Where the models look"])
        with photos:
            slice_evidence.photos_of(slicing, row)
        with class_map:
            slice_evidence.map_of_class(slicing, row)
        with heat:
            slice_evidence.heat_maps(slicing, row)
        with buttons:
            review.buttons(item, listed, unjudged)


def remove(row: dict) -> None:
    audit.remove_slice(row["id"], author=reviewer())
    st.session_state["removed_slice"] = audit.path, row


def offer_undo() -> None:
    path, row = st.session_state.get("removed_slice", (None, None))
    if path == audit.path:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"The slice {bold(row['caption'])} was removed.")
            st.button("Keep it after all", on_click=explained(keep), args=(row["words"], row["label"], row["side"]))


def search() -> None:
    if words := " ".join(st.session_state["words"].split()):
        audit.jobs.start("ask", words=words)


def keep(words: str, label: str, side: str) -> None:
    review.select((audit.keep(words, label, false_alarms=side != "misses", author=reviewer()),))
    st.session_state["words"] = ""
    st.session_state.pop("removed_slice", None)


def cohort_name(cohort: tuple[str, str]) -> str:
    return wording.slice_heading({"label": cohort[0], "side": cohort[1]})


def asked_concept(words: str, searching: bool) -> None:
    if (concept := audit.results.concept(words)) is None:
        if not searching:
            start_button("Search", "ask", words=words)
        return
    warn_if_stale(concept, "ask", "Search again", words=words)
    if concept.matches()["present"].any():
        class_table(concept)
    else:
        st.info(f"No photo seems to show {literal(words)}. Tick any that does, and search again.")
        start_button("Search again with the ticks", "ask", primary=False, words=words)
    cohorts = list(concept.by_class().query("`with` > 0")[["label", "side"]].itertuples(index=False, name=None))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if cohort := st.selectbox("Class", cohorts, format_func=cohort_name, width=320, label_visibility="collapsed"):
            st.button(
                "Keep as a slice", icon=":material/bookmark_add:", on_click=explained(keep), args=(words, *cohort)
            )
    correctable_gallery(concept, concept.name)


st.title("Slices", anchor=False)
running = live_progress("slice", "describe", "ask")
slicing = audit.results.slicing()
if slicing is None:
    state = not_run_words(audit.jobs.recent(), "slice")
    st.markdown(f"**Slicing: {state}.** It finds the groups of photos on which the model fails, with no annotations.")
    if not running:
        start_button("Find slices", "slice")
    st.stop()

all_slices = audit.review.with_slice_verdicts(slicing.slices())
st.markdown(f"Where does the model fail? {literal(wording.slicing_sentence(all_slices, slicing.summary.too_few))}")
warn_if_stale(slicing, "slice", "Slice again")
offer_undo()
views = {"Slices": partial(found_slices, slicing, all_slices)}
if len(slicing.by_column()):
    views["Your columns"] = partial(by_column, slicing)
if len(slicing.copies()):
    views["Near-duplicates"] = partial(near_duplicates, slicing)
with st.container(horizontal=True, vertical_alignment="center"):
    view = len(views) > 1 and st.radio(
        "View",
        list(views),
        horizontal=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
    )
    asked = st.text_input(
        "Ask in words",
        key="words",
        bind="query-params",
        placeholder="Ask in words: at night, on snow",
        icon=":material/search:",
        max_chars=MAX_WORDS_LENGTH,
        on_change=explained(search),
        label_visibility="collapsed",
    )
if asked.strip():
    asked_concept(" ".join(asked.split()), running)
else:
    views[view or "Slices"]()
