"""Patterns: the ranked pairs, the evidence for one, and the verdict."""

from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit import Topic
from bystander.audit.wording import SHIFT_MEANING, direction_phrase, marked_name, pattern_sentence, scan_sentence
from bystander.patterns.results import TEST_COLUMNS, TESTED
from bystander_app.session import current_audit
from bystander_app.widgets import pair_evidence
from bystander_app.widgets.charts import PLOT_CONFIG, heat_map
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_stale
from bystander_app.widgets.review import Item, Review, show_verdicts
from bystander_app.widgets.text import bold, literal, problem

ROWS_PER_PAGE = 14

audit = current_audit()
review = Review(
    "pair",
    {"main": "", "spurious": "", "probe": "hide"},
    lambda item, verdict, note, author: audit.label(item[0], item[1], verdict, note=note, author=author),
)


def items_of(rows: pd.DataFrame) -> list[Item]:
    return list(zip(*(rows[column].tolist() for column in TEST_COLUMNS), strict=True))


def filtered(pairs: pd.DataFrame) -> pd.DataFrame:
    kinds = {"Significant": pairs["significant"], "Tested": pairs["status"] == TESTED, "All": pairs["images"] >= 0}
    kind = st.segmented_control(
        "Pairs",
        list(kinds),
        default=next(name for name, flags in kinds.items() if flags.any() or name == "All"),
        required=True,
        key="show",
        bind="query-params",
        label_visibility="collapsed",
        width="stretch",
    )
    words = st.text_input(
        "Search",
        key="search",
        bind="query-params",
        placeholder="Class or cause",
        icon=":material/search:",
        label_visibility="collapsed",
    )
    rows = pairs[kinds[kind or "All"]]
    for word in words.split():
        rows = rows[(rows["main"] + " " + rows["spurious"]).str.contains(word, case=False, regex=False)]
    return rows


def pair_list(rows: pd.DataFrame, listed: list[Item], item: Item) -> None:
    """Paged, because the grid does not scroll to follow its selection."""
    place = listed.index(item) if item in listed else 0
    table, pages = st.container(), -(-len(rows) // ROWS_PER_PAGE)
    page = place // ROWS_PER_PAGE + 1
    if pages > 1:
        page = st.pagination(pages, default=page, key=f"pairs:{item!r}:{len(rows)}", max_visible_pages=5)
    start = (page - 1) * ROWS_PER_PAGE
    items = listed[start : start + ROWS_PER_PAGE]
    key = f"list:{item!r}:{hash(tuple(items))}"

    def choose() -> None:
        selection = st.session_state[key]["selection"]
        chosen = [cell[0] for cell in selection["cells"]] or selection["rows"]
        # A new grid reports its default as a change, which may arrive after a verdict has moved on from it.
        if chosen and items[chosen[0]] != item:
            review.select(items[chosen[0]])

    shown = audit.review.with_pair_verdicts(rows.iloc[start : start + ROWS_PER_PAGE])
    table.dataframe(
        shown[["main", "spurious", "shift", "flip_rate", "verdict"]].assign(
            spurious=list(map(marked_name, shown["spurious"], shown["probe"])),
            shift=100 * shown["shift"],
            flip_rate=100 * shown["flip_rate"],
        ),
        key=key,
        on_select=choose,
        selection_mode=["single-row", "single-cell"],
        selection_default={"selection": {"rows": [items.index(item)] if item in items else []}},
        hide_index=True,
        height="content",
        placeholder="",
        column_config={
            "main": st.column_config.TextColumn("Class", width=88),
            "spurious": st.column_config.TextColumn("Cause", width=110),
            "shift": st.column_config.NumberColumn("Shift", format="%.0f%%", width=52, help=SHIFT_MEANING),
            "flip_rate": st.column_config.NumberColumn("Flips", format="%.0f%%", width=46),
            "verdict": st.column_config.TextColumn("Verdict", width=68),
        },
        alt="Pairs, the surest pattern first",
    )


@st.dialog("Every tested pair", width="large")
def show_heat_map(tested: pd.DataFrame) -> None:
    st.caption("An outline marks a significant pair. Click a square to open it. The top-ranked names are shown.")
    event: Any = st.plotly_chart(
        heat_map(tested), on_select="rerun", selection_mode="points", config=PLOT_CONFIG, alt="Heat map of pairs"
    )
    for point in event.selection.points:
        review.select(items_of(tested.loc[[point["customdata"]]])[0])
        st.rerun()


def end_on_the_cause() -> None:
    """Once the test of a cause is done, its pair is what the page shows."""
    run = next((run for run in audit.jobs.recent() if run.id == st.session_state.get("awaited_cause")), None)
    if run is None:
        return
    if run.active:
        st.markdown("Testing whether the model takes {1} as a sign of {0}.".format(*map(bold, run.options["cause"])))
        st.stop()
    del st.session_state["awaited_cause"]
    if run.state == "done" and (scan := audit.latest_scan()) and scan.summary.asked:
        review.select(items_of(scan.rows_of(*scan.summary.asked))[0])


running = live_progress("demo", "train", "scan")
end_on_the_cause()
scan = audit.pages.scan()
if scan is None:
    st.title("Patterns", anchor=False)
    st.markdown("A scan edits the objects, regions and looks of photos, and lists those that change the answer.")
    if not running:
        start_button("Start the scan", "scan")
    st.stop()

if scan.summary.early:
    st.caption("These are first findings. The figures and the order will change as the scan goes on.")
else:
    warn_if_stale(scan, "scan", "Scan again")
if scan.summary.skipped:
    problem(scan.summary.skipped, "Part of the scan was skipped")
pairs, standing = scan.pairs, audit.review.standing()
list_column, evidence_column = st.columns([1, 2], gap="medium")


def row_of(item: Item) -> pd.DataFrame:
    same = (pairs["main"] == item[0]) & (pairs["spurious"] == item[1])
    return pairs[same & (pairs["probe"] == item[2])]


def unjudged(item: Item) -> bool:
    return Topic.pair(*item[:2]) not in standing


with list_column:
    rows = filtered(pairs)
    listed = items_of(rows)
    item = review.selected(lambda item: len(row_of(item)) > 0, next(filter(unjudged, listed), next(iter(listed), None)))
    if item and listed:
        pair_list(rows, listed, item)
        distinct = {each[:2] for each in listed}
        judged = len(distinct) - sum(map(unjudged, distinct))
        st.caption(f"{judged:,} of {len(distinct):,} pairs judged. {scan_sentence(pairs)}")
    else:
        st.info("No pair matches." if len(pairs) else scan_sentence(pairs))
    tested = pairs[pairs["status"] == TESTED]
    if st.button("Heat map", icon=":material/grid_on:", disabled=tested.empty):
        show_heat_map(tested)
    if listed and not any(map(unjudged, listed)):
        st.page_link("views/mitigate.py", label="All judged. Go to the repair", icon=":material/arrow_forward:")

if item:
    with evidence_column:
        row = row_of(item).iloc[0].to_dict()
        st.header(f"{literal(row['main'])} :gray[with] {literal(row['spurious'])}", anchor=False)
        finding = f" &nbsp; {direction_phrase(row, bold)}." if row["significant"] else ""
        st.markdown(f"{pair_evidence.badges(scan, row)}{finding}  \n{pattern_sentence(row, bold)}")
        buttons = st.container()
        show_verdicts(standing.get(Topic.pair(*item[:2]), []))
        pair_evidence.examples(scan, row)
        pair_evidence.gallery(scan, row)
        pair_evidence.numbers(row)
        if (
            not row_of((*item[:2], "paste")).size
            and row["just_main_images"]
            and row["both_images"] + row["just_spurious_images"]
            and row["spurious"] in scan.summary.data.objects
        ):
            start_button(f"Also test by pasting {literal(row['spurious'])}", "scan", primary=False, paste=[item[:2]])
        # Drawn last, so that the keys come alive only once the evidence is on its way to the screen.
        with buttons:
            review.buttons(item, listed, unjudged)
