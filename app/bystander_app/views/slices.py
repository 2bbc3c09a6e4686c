"""Slices: groups of photos that look alike and on which the model fails."""

import pandas as pd
import streamlit as st

from bystander.audit import Slicing, Topic, wording
from bystander.masks.options import MAX_NAME_LENGTH
from bystander.slices.options import MAX_WORDS_LENGTH
from bystander_app.session import current_audit, reviewer
from bystander_app.widgets import slice_evidence
from bystander_app.widgets.concept import class_table, correctable_gallery
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.review import VERDICT_BADGES, Item, Review, show_verdicts
from bystander_app.widgets.text import bold, explained, literal

CARDS_PER_PAGE = 4

audit = current_audit()
review = Review(
    "slice",
    {"id": ""},
    lambda item, verdict, note, author: audit.label_slice(item[0], verdict, note=note, author=author),
)


def cards(slicing: Slicing, slices: pd.DataFrame, item: Item) -> None:
    shown, pages = st.container(gap="xsmall"), -(-len(slices) // CARDS_PER_PAGE)
    page = slices["id"].tolist().index(item[0]) // CARDS_PER_PAGE + 1
    if pages > 1:
        page = st.pagination(pages, default=page, key=f"cards:{item[0]}:{pages}", max_visible_pages=5)
    for row in slices.iloc[(page - 1) * CARDS_PER_PAGE :].head(CARDS_PER_PAGE).to_dict("records"):
        with shown.container(border=True, gap="xsmall"):
            st.button(
                literal(row["caption"]),
                key=f"card:{row['id']}",
                type="primary" if row["id"] == item[0] else "secondary",
                width="stretch",
                on_click=review.select,
                args=((row["id"],),),
            )
            slice_evidence.strip(slicing, row, 5)
            figures = f"**{wording.percent(row['accuracy'])}** right, against {wording.percent(row['class_accuracy'])}"
            badges = f"{slice_evidence.slice_badge(row)} {VERDICT_BADGES.get(row['verdict'], '')}"
            st.markdown(f":small[{wording.slice_heading(row, bold)}: {figures}] {badges}")
    st.caption(literal(wording.slicing_sentence(slices, slicing.summary.too_few)))


def causal_test(row: dict, keywords: list[str]) -> None:
    with st.popover("Test a cause", icon=":material/science:"):
        st.caption("Finds the annotation, region or look that fits, or searches for it. Then it edits photos to see.")
        with st.form(f"cause:{row['id']}", border=False), st.container(horizontal=True):
            typed = st.text_input(
                "A cause",
                placeholder="forest, blurry, a leash",
                max_chars=MAX_NAME_LENGTH,
                label_visibility="collapsed",
            )
            words = typed.strip() if st.form_submit_button("Test") else ""
        for phrase in keywords or [row["caption"]]:
            if st.button(literal(phrase), key=f"cause:{phrase}", type="tertiary"):
                words = phrase[:MAX_NAME_LENGTH]
    if words:
        options = {"cause": (row["label"], words), "cause_of_alarms": row["side"] != "misses"}
        st.session_state["awaited_cause"] = audit.jobs.start("scan", **options)
        st.switch_page("views/patterns.py")


def found_slices(slicing: Slicing) -> None:
    slices, standing = audit.review.with_slice_verdicts(slicing.slices()), audit.review.standing()
    listed: list[Item] = [(each,) for each in slices["id"]]

    def unjudged(item: Item) -> bool:
        return Topic("slice", item) not in standing

    item = review.selected(listed.__contains__, next(filter(unjudged, listed), next(iter(listed), None)))
    if item is None:
        st.info(f"No group of photos stands out. {literal(wording.slicing_sentence(slices, slicing.summary.too_few))}")
        return
    list_column, evidence_column = st.columns([3, 7], gap="medium")
    with list_column:
        cards(slicing, slices, item)
    row = slices.to_dict("records")[listed.index(item)]
    with evidence_column:
        st.header(f"{wording.slice_heading(row, literal)}: :gray[{literal(row['caption'])}]", anchor=False)
        st.markdown(f"{slice_evidence.slice_badge(row)} {wording.slice_sentence(row, bold)}")
        keywords = dict.fromkeys([*row["phrases"], *slicing.keywords(row["label"], row["photos"])])
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(" · ".join(map(literal, keywords)), width="stretch")
            causal_test(row, list(keywords))
        buttons = st.container()
        show_verdicts(standing.get(Topic("slice", item), []))
        photos, class_map, heat = st.tabs(["Photos", "Map of the class", "Where the models look"])
        with photos:
            slice_evidence.gallery(slicing, row, row["photos"], f"photos:{row['id']}")
        with class_map:
            slice_evidence.map_of_class(slicing, row)
        with heat:
            slice_evidence.heat_maps(slicing, row)
        with buttons:
            review.buttons(item, listed, unjudged)


def search() -> None:
    if words := " ".join(st.session_state["words"].split()):
        audit.jobs.start("ask", words=words)


def keep(words: str, label: str, side: str) -> None:
    review.select((audit.keep(words, label, false_alarms=side != "misses", author=reviewer()),))
    st.session_state["words"] = ""


def asked_concept(words: str, searching: bool) -> None:
    if (concept := audit.results.concept(words)) is None:
        if not searching:
            start_button("Search", "ask", words=words)
        return
    warn_if_stale(concept, "ask", "Search again", words=words)
    class_table(concept)
    cohorts = list(concept.by_class().query("`with` > 0")[["label", "side"]].itertuples(index=False, name=None))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if cohort := st.selectbox("Class", cohorts, format_func=": ".join, width=320, label_visibility="collapsed"):
            st.button(
                "Keep as a slice", icon=":material/bookmark_add:", on_click=explained(keep), args=(words, *cohort)
            )
    correctable_gallery(concept, concept.name)


running = live_progress("slice", "describe", "ask")
slicing = audit.results.slicing()
if slicing is None:
    st.title("Slices", anchor=False)
    st.markdown("A slice is a group of photos that look alike and on which the model fails. It needs no annotations.")
    if not running:
        start_button("Find slices", "slice")
    st.stop()

warn_if_stale(slicing, "slice", "Slice again")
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
    found_slices(slicing)
