"""The evidence for one pair: its badges, its bars, its pictures and its figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit import Scan
from bystander.data.geometry import Frame
from bystander.edits.overlay import spotlit
from bystander.patterns.probes import words_of
from bystander.patterns.results import TESTED
from bystander.presentation.evidence_wording import bars_of, unseen_bars, view_answer, view_name
from bystander.presentation.wording import (
    NOT_MEASURED,
    SHIFT_MEANING,
    counted,
    pattern_sentence,
    percent,
    prevalence_sentence,
    probe_name,
    split_names,
)
from bystander.views.pictures import case_pictures
from bystander_app.session import current_audit, just_arrived
from bystander_app.widgets.choices import one_of
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.places import link
from bystander_app.widgets.text import bold, bold_name, literal

CASES_PER_PAGE, EXAMPLES_ACROSS = 3, 6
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


def chosen_probe(probes: pd.DataFrame, lead: Row) -> Row:
    """A pair opens on its surest test, or on the one that a link names."""
    rows = {lead["probe"]: lead} | {row["probe"]: row for row in probes.to_dict("records") if row["images"]}
    chosen = lead["probe"]
    if len(rows) > 1:
        linked = st.query_params.get("probe") if just_arrived() else None
        key = f"probe:{lead['main']!r}:{lead['spurious']!r}"
        if linked in rows:
            st.session_state[key] = linked
        names = {name: probe_name(name) + (": significant" if row["significant"] else "") for name, row in rows.items()}
        chosen = one_of("Test", names, chosen, key, as_pills=True)
    if st.query_params.get("probe") != chosen:
        st.query_params["probe"] = chosen
    return rows[chosen]


def show_evidence(scan: Scan, row: Row) -> None:
    cases = scan.ranked_cases(row)
    _examples(scan, row)
    if bars := (unseen_bars if st.session_state.get("unseen_only") else bars_of)(row, cases, literal):
        with st.container(border=True, gap="xxsmall"):
            st.markdown(f"**{bars.title}.** {bars.note}")
            for label, share in bars.shares:
                words, bar = st.columns([2, 3], vertical_alignment="center")
                words.markdown(f"{label}: **{percent(share)}**")
                bar.progress(float(share))
    if row["status"] != TESTED:
        st.markdown(pattern_sentence(row, bold))
    if len(cases):
        _gallery(scan, row, cases)
    with st.expander("All the figures, and the method"):
        st.markdown(pattern_sentence(row, bold))
        _numbers(row)


def show_case(case: Row, frames: Mapping[str, Frame], views: Sequence[str]) -> None:
    for column, view in zip(st.columns(len(views), gap="xsmall"), views, strict=True):
        with column, st.container(gap="xxsmall"):
            if view not in frames:
                st.caption("No control was run on this photo.")
                continue
            kind = words_of(case["probe"]).view if view in ("edited", "test") else view.capitalize()
            photo(frames[view], f"{kind} photo")
            said, changed = view_answer(view, case, literal)
            st.markdown(f":small[{view_name(view, case, literal)}]  \n{f':red[**{said}**]' if changed else said}")


def _examples(scan: Scan, row: Row) -> None:
    """What a region or a look is, in the class's own photos."""
    if not (photos := scan.examples(row["main"], row["spurious"])[:EXAMPLES_ACROSS]):
        return
    masks = current_audit().pages.masks_in(scan, row["spurious"], photos)
    with st.container(gap="xxsmall"):
        what = "is the bright part of each" if masks else "shows in each"
        about = f"{bold_name(row['spurious'])} {what} of these photos of {bold_name(row['main'])}."
        st.markdown(f"{about} {prevalence_sentence(row, literal)}")
        for column, digest in zip(st.columns(EXAMPLES_ACROSS, gap="xxsmall"), photos, strict=False):
            with column:
                frame = scan.picture(digest)
                photo(spotlit(frame, masks[digest]) if digest in masks else frame, "A photo of the class that has it")
        if masks:
            link("objects", ":small[The name is a guess: rename, merge or reject it]", "edit")


def _gallery(scan: Scan, row: Row, cases: pd.DataFrame) -> None:
    key = repr((row["main"], row["spurious"], row["probe"]))
    has_cores = (cases["test_edit"].fillna(cases["edited_edit"]) != cases["edited_edit"]).any()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        picker = st.container(width="content")
        if is_unseen_only := st.toggle(
            "Unseen only", key="unseen_only", help="Photos that the model never trained on."
        ):
            cases = cases[cases["unseen"]]
        groups = {"All": cases, "Changed": cases[cases["flipped"]], "Unchanged": cases[~cases["flipped"]]}
        with picker:
            names = {name: f"{name} {len(own):,}" for name, own in groups.items()}
            shown = one_of("Photos", names, "All", f"shown:{key}:{is_unseen_only}")
        is_equal = has_cores and st.toggle(
            "Equal areas",
            key="equal_areas",
            help="Where the control has too little room, it is compared with an equally small core of the object.",
        )
    chosen, pictures = groups[shown], st.container()
    page = chosen.iloc[page_of(len(chosen), CASES_PER_PAGE, f"page:{key}:{shown}")]
    views = ("original", "test" if is_equal else "edited", "control")
    for place, (case, frames) in enumerate(case_pictures(scan, page, views)):
        with pictures.container(gap=None):
            show_case(case, frames, views)
            source = scan.photos.loc[case["photo"]]
            label = (
                f":gray[:small[Enlarge {literal(source['name'])}, {'unseen' if case['unseen'] else source['split']}]]"
            )
            if st.button(
                label, key=f"enlarge:{key}:{place}:{case['photo']}", type="tertiary", icon=":material/zoom_in:"
            ):
                _enlarged(scan, page.iloc[[place]], views)
    st.caption(
        f"The clearest come first. Under each is the model's probability of {bold_name(row['main'])}, in red where its "
        "answer changes. A line marks the class, or what was pasted in."
        if len(page)
        else "No photos of this kind."
    )


@st.dialog("As the model got them", width="large")
def _enlarged(scan: Scan, case: pd.DataFrame, views: Sequence[str]) -> None:
    show_case(*case_pictures(scan, case, views, marked=False)[0], views)


def _numbers(row: Row) -> None:
    splits, measures = st.columns([6, 5], gap="medium")
    names = split_names(row["main"], row["spurious"], literal)
    with splits:
        st.markdown(f"**How often the model is right about** {bold_name(row['main'])}")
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
