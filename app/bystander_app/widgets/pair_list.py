"""The list of pairs: its filters, its order and its pages."""

from collections.abc import Collection, Mapping
from itertools import islice
from operator import indexOf

import pandas as pd
import streamlit as st

from bystander.audit import Topic, Verdict
from bystander.presentation.wording import pair_name, percent
from bystander.verdicts import PAIR
from bystander.views.pair_listing import ALL, ORDERS, PairListing
from bystander_app.widgets.review import Item, Review, is_disputed
from bystander_app.widgets.text import literal

ROWS_PER_PAGE = 12
ANY, UNJUDGED, DISPUTED = "Any verdict", "Not judged", "Disputed"
VERDICT_FILTERS = (ANY, UNJUDGED, "Spurious", "Valid", DISPUTED)
MARKS = {
    None: ":gray[:material/radio_button_unchecked:]",
    "spurious": ":red[:material/flag:]",
    "valid": ":green[:material/check:]",
    DISPUTED: ":orange[:material/forum:]",
}
Standing = Mapping[Topic, list[Verdict]]


def make_room_for(item: Item, listing: PairListing, standing: Standing) -> None:
    """Drop the filters that would hide it. It must run before they are drawn."""

    def current(key: str, default: str) -> str:
        return st.session_state.get(key) or st.query_params.get(key, default)

    if (group := current("show", _first_group(listing))) not in listing.groups or item not in listing.listed(group):
        st.session_state["show"] = next(name for name in listing.groups if item in listing.listed(name))
    if (search := current("search", "")) and item not in listing.listed(ALL, search):
        st.session_state["search"] = ""
    if not _fits(standing.get(Topic(PAIR, item)), current("judged", ANY)):
        st.session_state["judged"] = ANY


def filtered(listing: PairListing, standing: Standing) -> Collection[Item]:
    groups = list(listing.groups)
    first = groups.index(_first_group(listing))
    group = st.radio(
        "Pairs", groups, first, key="show", bind="query-params", horizontal=True, label_visibility="collapsed"
    )
    search = st.text_input(
        "Search",
        key="search",
        bind="query-params",
        placeholder="Class or cause",
        icon=":material/search:",
        label_visibility="collapsed",
    )
    left, right = st.columns(2, gap="xsmall")
    judged = left.selectbox("Verdict", VERDICT_FILTERS, key="judged", bind="query-params", label_visibility="collapsed")
    order = right.selectbox("Order", list(ORDERS), key="order", bind="query-params", label_visibility="collapsed")
    listed = listing.listed(group or ALL, search, order)
    if judged == ANY:
        return listed
    said = {topic.names: views for topic, views in standing.items() if topic.kind == PAIR}
    return {item: None for item in listed if _fits(said.get(item), judged)}


def pair_rows(listing: PairListing, listed: Collection[Item], item: Item, standing: Standing, review: Review) -> None:
    rows, pages = st.container(gap=None), -(-len(listed) // ROWS_PER_PAGE)
    page = indexOf(listed, item) // ROWS_PER_PAGE + 1
    if pages > 1:
        key = f"pairs:{item!r}:{pages}:{page}"
        page = st.pagination(pages, default=page, key=key, max_visible_pages=5)
    for pair in islice(listed, (page - 1) * ROWS_PER_PAGE, page * ROWS_PER_PAGE):
        lead, views = listing.lead(pair), standing.get(Topic(PAIR, pair), [])
        name, verdict = pair_name(pair[0], pair[1], literal), views[0].verdict if views else None
        by_flips = st.session_state["order"] == "Most flips" or pd.isna(lead["size"])
        figure = f"flips {percent(lead['flip_rate'])}" if by_flips else f"shift {percent(lead['size'])}"
        rows.button(
            f"{MARKS[DISPUTED if is_disputed(views) else verdict]} {f':violet[**{name}**]' if pair == item else name} "
            f":gray[:small[{'not tested' if pd.isna(lead['flip_rate']) else figure}]]",
            key=f"pair:{pair!r}",
            type="tertiary",
            wrap=True,
            on_click=review.select,
            args=(pair,),
        )


def _first_group(listing: PairListing) -> str:
    return next((name for name, rows in listing.groups.items() if len(rows)), ALL)


def _fits(views: list[Verdict] | None, judged: str) -> bool:
    if judged == ANY or not views:
        return judged in (ANY, UNJUDGED)
    return is_disputed(views) if judged == DISPUTED else views[0].verdict == judged.lower()
