"""The evidence for one pair: its badges, its gallery and its four splits."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit import Scan
from bystander.audit.wording import NOT_MEASURED, SHIFT_MEANING, counted, percent, split_names, view_name
from bystander.edits.overlay import overlaid
from bystander.patterns.results import TESTED
from bystander_app.session import current_audit
from bystander_app.widgets.photos import answer, page_of, photo
from bystander_app.widgets.text import bold, literal

CASES_PER_PAGE, EXAMPLES_ACROSS = 4, 8
UNSEEN_BADGES = {
    "holds": ":orange-badge[holds on unseen photos]",
    "does not hold": ":gray-badge[does not hold on unseen photos]",
    "too few to tell": ":gray-badge[too few unseen photos to tell]",
    "unknown": ":gray-badge[training photos unknown]",
}
Row = Mapping[Any, Any]


def badges(scan: Scan, row: Row) -> str:
    marks = [":gray-badge[not tested]" if row["status"] != TESTED else ":gray-badge[not significant]"]
    if row["significant"]:
        marks = [":violet-badge[significant]", UNSEEN_BADGES[row["on_unseen"]]]
    if row["sampled"]:
        marks.append(":gray-badge[sampled]")
    made = set(scan.summary.data.made)
    if made & {row["main"], row["spurious"]} or (made and row["spurious"] == "background"):
        marks.append(":blue-badge[model-made masks]")
    return " ".join(marks)


def show_case(scan: Scan, case: Row, views: tuple[str, ...]) -> None:
    for column, view in zip(st.columns(len(views), gap="xsmall"), views, strict=True):
        with column, st.container(gap="xxsmall"):
            if pd.isna(case[f"{view}_probability"]):
                st.caption("No control was run on this photo.")
                continue
            photo(scan.picture(case["photo"], case.get(f"{view}_edit")), f"{view_name(view, case)} photo")
            detected = case[f"{view}_detected"]
            said = answer(
                case[f"{view}_probability"],
                detected,
                detected != case["control_base_detected" if view == "control" else "original_detected"],
            )
            st.markdown(f":small[{view_name(view, case)}] {said}{_score_change(case, view)}")


def _score_change(case: Row, view: str) -> str:
    """A probability near 0 or 1 hardly shows that the score has moved."""
    if view == "original" or pd.isna(case.get(f"{view}_score")):
        return ""
    is_elsewhere = view == "control" and pd.notna(case["other_original_score"])
    change = case[f"{view}_score"] - case["other_original_score" if is_elsewhere else "original_score"]
    return f" :small[:gray[{change:+.1f}]]"


def examples(scan: Scan, row: Row) -> None:
    """What a region or a look is, in the class's own photos."""
    if not (photos := scan.examples(row["main"], row["spurious"])):
        return
    region = current_audit().results.made_masks().get(row["spurious"])
    masks = region.of(row["spurious"]) if region else None
    with st.container(gap="xxsmall"):
        for column, digest in zip(st.columns(EXAMPLES_ACROSS, gap="xxsmall"), photos, strict=False):
            with column:
                own = None if masks is None else masks[masks["photo"] == digest]
                frame = scan.picture(digest)
                if region and own is not None and len(own):
                    frame = overlaid(frame, [region.in_frame(own, scan.summary.geometry)])
                photo(frame, "A photo of the class that has it")
        st.caption(f"Photos of {bold(row['main'])} with {bold(row['spurious'])}. Below, it is added to other photos.")


def gallery(scan: Scan, row: Row) -> None:
    cases, key = scan.cases(row), repr((row["main"], row["spurious"], row["probe"]))
    if cases.empty:
        return
    groups = {"Changed": cases[cases["flipped"]], "Unchanged": cases[~cases["flipped"]]}
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        shown = st.segmented_control(
            "Photos",
            list(groups),
            default="Changed" if cases["flipped"].any() else "Unchanged",
            required=True,
            format_func=lambda name: f"{name} ({len(groups[name]):,})",
            key=f"shown:{key}",
            label_visibility="collapsed",
        )
        chosen = groups[shown or "Changed"]
        if st.toggle("Unseen only", key="unseen_only", help="Photos that the model never trained on."):
            chosen = chosen[chosen["unseen"]]
        equal = st.toggle(
            "Equal areas",
            key="equal_areas",
            help="Where the control has too little room, it is compared with an equally small core of the object.",
        )
        page = chosen.iloc[page_of(len(chosen), CASES_PER_PAGE, f"page:{key}:{shown}")]
    if page.empty:
        st.caption("No photos of this kind.")
    grid = st.grid(2, min_column_width=360, gap="small")
    for case in page.to_dict("records"):
        with grid.container(gap="xxsmall"):
            hidden = "test" if equal and pd.notna(case["test_edit"]) else "edited"
            show_case(scan, case, ("original", hidden, "control"))
            source = scan.photos.loc[case["photo"]]
            st.caption(f"{literal(source['name'])} · {source['split']}{', unseen' if case['unseen'] else ''}")
    legend = f"Under each: whether the model sees {bold(row['main'])}, its probability, and the change of its score."
    elsewhere = " Where a photo has no room for a control, the same area is hidden in another."
    st.caption(legend + elsewhere if page["control_is_elsewhere"].any() else legend)


def numbers(row: Row) -> None:
    splits, measures = st.columns([6, 5], gap="medium")
    main, spurious = literal(row["main"]), literal(row["spurious"])
    names = split_names(main, spurious)
    with splits:
        st.markdown(f"**How often the model is right about** {bold(row['main'])}")
        table = {
            "Photos with": list(names.values()),
            "All": [_share(row, split) for split in names],
            "Unseen": [_share(row, f"unseen_{split}") for split in names],
        }
        st.table(pd.DataFrame(table), hide_index=True, border="horizontal")
    with measures:
        st.markdown("**The test, with 95% intervals**")
        found = {
            "Shift, of the separation": _ranged(row["shift"], row["shift_low"], row["shift_high"]),
            "Answers changed": _ranged(row["flip_rate"], row["flip_low"], row["flip_high"]),
            "Detections lost, gained": f"{percent(row['lost_rate'])}, {percent(row['gained_rate'])}",
            "Control": _ranged(row["control_rate"], row["control_low"], row["control_high"]),
            "Excess at equal area": _ranged(row["excess"], row["excess_low"], row["excess_high"]),
            "Together, against chance": NOT_MEASURED if pd.isna(row["bias"]) else f"{1 + row['bias']:.1f} times",
            "Left out: cannot be edited": counted(row["left_out"], "photo"),
        }
        st.table(found, border="horizontal")
    st.caption(SHIFT_MEANING)


def _share(row: Row, split: str) -> str:
    count = row[f"{split}_images"]
    return f"{percent(row[f'{split}_accuracy'])} of {count:,}" if count else "no photos"


def _ranged(value: float, low: float, high: float) -> str:
    return NOT_MEASURED if pd.isna(value) else f"{percent(value)} ({percent(low)} to {percent(high)})"
