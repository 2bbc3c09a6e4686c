"""Patterns: the ranked pairs, the evidence for one, and the verdict."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from bystander.audit import Scan, Topic
from bystander.presentation.wording import counted, direction_phrase, pair_name
from bystander.verdicts import PAIR
from bystander.views.pair_listing import ALL_TESTED, SIGNIFICANT
from bystander.views.summary import not_run_words
from bystander_app.session import current_audit
from bystander_app.widgets import pair_evidence
from bystander_app.widgets.charts import PLOT_CONFIG, heat_map
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.pair_list import filtered, make_room_for, pair_rows
from bystander_app.widgets.photos import page_of
from bystander_app.widgets.places import link
from bystander_app.widgets.review import Item, Review, show_verdicts
from bystander_app.widgets.text import bold, bold_name, literal, problem

CLASSES_PER_MAP = 20
# Any wider, and the first photos' answers fall below the screen.
EVIDENCE_WIDTH = 960

audit = current_audit()
review = Review(
    PAIR,
    {"main": "", "spurious": ""},
    lambda item, verdict, note, author: audit.label(item[0], item[1], verdict, note=note, author=author),
)


def unjudged(item: Item) -> bool:
    return Topic(PAIR, item) not in standing


def set_map(is_open: bool) -> None:
    st.session_state["map_is_open"] = is_open


def show_heat_map(scan: Scan) -> None:
    """In place of the evidence, so that no key can judge a pair behind it."""
    tested = scan.listing.groups[ALL_TESTED]
    classes = tested["main"].unique()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Every tested pair", anchor=False)
        part = page_of(len(classes), CLASSES_PER_MAP, "map")
        st.button("Back to the list", icon=":material/list:", shortcut="Esc", on_click=set_map, args=(False,))
    shown = tested[tested["main"].isin(classes[part])]
    share = f"All {counted(len(tested), 'pair')}"
    if len(shown) < len(tested):
        share = f"{len(shown):,} of {len(tested):,} pairs; the other classes are on the other pages"
    st.caption(
        f"{share}. Each shows its surest test, and an outline marks a significant one. Click a square to open it."
    )
    event: Any = st.plotly_chart(
        heat_map(shown), on_select="rerun", selection_mode="points", config=PLOT_CONFIG, alt="Heat map of pairs"
    )
    for point in event.selection.points:
        review.select(tuple(tested.loc[point["customdata"], ["main", "spurious"]]), is_wanted=True)
        set_map(False)
        st.rerun()


def end_on_the_cause() -> None:
    """Once the test of a cause is done, its pair is what the page shows."""
    run = next((run for run in audit.jobs.recent() if run.id == st.session_state.get("awaited_cause")), None)
    if run is None:
        return
    if run.active:
        st.markdown(
            "Testing whether the model takes {1} as a sign of {0}.".format(*map(bold_name, run.options["cause"]))
        )
        st.stop()
    del st.session_state["awaited_cause"]
    if run.state == "done" and (scan := audit.latest_scan()) and scan.summary.asked:
        review.select(scan.summary.asked, is_wanted=True)


def show_list(scan: Scan) -> tuple[Item | None, Collection[Item]]:
    listing = scan.listing
    listed = filtered(listing, standing)
    if wanted and wanted not in listed:
        # A filter that is drawn for the first time obeys the address, and only then the session.
        st.rerun()
    item = review.selected(listed.__contains__, next(filter(unjudged, listed), next(iter(listed), None)))
    if item:
        pair_rows(listing, listed, item, standing, review)
    significant = listing.listed(SIGNIFICANT)
    judged = sum(topic.kind == PAIR and topic.names in significant for topic in standing)
    st.caption(f"{judged:,} of {counted(len(significant), 'significant pair')} judged. {listing.sentence}")
    if significant and judged == len(significant) and not scan.summary.early:
        link("overview", "All judged. See what is next")
    st.button(
        "Heat map",
        icon=":material/grid_on:",
        disabled=listing.groups[ALL_TESTED].empty,
        on_click=set_map,
        args=(True,),
    )
    return item, listed


def show_pair(scan: Scan, item: Item, listed: Collection[Item]) -> None:
    lead, probes = scan.listing.lead(item), scan.rows_of(*item)
    st.header(pair_name(item[0], item[1], literal), anchor=False)
    finding = f"{direction_phrase(lead, bold)}. &nbsp; " if lead["significant"] else ""
    st.markdown(finding + pair_evidence.badges(scan, lead))
    buttons = st.container(gap=None)
    show_verdicts(standing.get(Topic(PAIR, item), []))
    row = pair_evidence.chosen_probe(probes, lead)
    pair_evidence.show_evidence(scan, row)
    if (
        "paste" not in probes["probe"].tolist()
        and row["just_main_images"]
        and row["both_images"] + row["just_spurious_images"]
        and row["spurious"] in scan.summary.data.objects
    ):
        start_button(f"Also test by pasting {literal(row['spurious'])}", "scan", primary=False, paste=[item])
    # Drawn last, so that the keys come alive only once the evidence is on its way to the screen.
    with buttons:
        review.buttons(item, listed, unjudged)


running = live_progress("demo", "train", "scan")
end_on_the_cause()
scan = audit.pages.scan()
if scan is None:
    st.title("Patterns", anchor=False)
    st.markdown(
        f"**Scan: {not_run_words(audit.jobs.recent(), 'scan', 'demo')}.** "
        "A scan edits the objects, regions and looks of photos, and lists those that change the answer."
    )
    if not running:
        start_button("Start the scan", "scan")
    st.stop()

with st.container():
    if scan.summary.early:
        st.caption("These are first findings. The figures and the order will change as the scan goes on.")
    else:
        warn_if_stale(scan, "scan", "Scan again")
    if scan.summary.skipped:
        problem(scan.summary.skipped, "Part of the scan was skipped")
standing = audit.review.standing_as_scanned()
if wanted := review.wanted(scan.listing.__contains__):
    set_map(False)
    make_room_for(wanted, scan.listing, standing)
if st.session_state.get("map_is_open"):
    show_heat_map(scan)
    st.stop()
list_column, evidence_column = st.columns([3, 7], gap="medium")
with list_column, st.container(gap="xsmall"):
    item, listed = show_list(scan)
with evidence_column, st.container(gap="xsmall", width=EVIDENCE_WIDTH):
    if item:
        show_pair(scan, item, listed)
    else:
        st.info("No pair matches these filters." if len(scan.pairs) else scan.listing.sentence)
        review.undo_button()
