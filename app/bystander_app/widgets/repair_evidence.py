"""What a repair did to one pattern."""

from typing import Any

import streamlit as st

from bystander.audit import Repair
from bystander.audit.wording import MEASURE_NAMES, plan_sentence, points, repair_table
from bystander_app.widgets.charts import PLOT_CONFIG, repair_curve
from bystander_app.widgets.photos import answer, page_of, photo
from bystander_app.widgets.text import bold, literal

CONCLUSION_COLOURS = {"improved": "green", "mixed": "orange", "leave as it is": "red"}
PHOTOS_PER_PAGE = 6
# The measure, its curve, whether more is better, and what it means.
HEADLINES = (
    ("balanced_ap", "balanced_precision", True, "Finding {main} when {spurious} is no clue."),
    ("recall_gap", "recall_gap", False, "How misses depend on {spurious}."),
    ("hallucination_gap", "hallucination_gap", False, "How false alarms depend on {spurious}."),
)


def conclusion_badge(pattern: dict[str, Any]) -> str:
    return f":{CONCLUSION_COLOURS.get(pattern['conclusion'], 'gray')}-badge[{pattern['conclusion']}]"


def show_pattern(repair: Repair, pattern: dict[str, Any]) -> None:
    names = {key: bold(pattern[key]) for key in ("main", "spurious")}
    st.markdown(f"{conclusion_badge(pattern)} {literal(pattern['reason'])}")
    if pattern["verified"]:
        for column, (metric, curve, more_is_better, meaning) in zip(st.columns(3, border=True), HEADLINES, strict=True):
            low, high = pattern["after_minus_control"][metric]["interval"]
            with column:
                st.metric(
                    MEASURE_NAMES[metric],
                    f"{points(pattern['before'][metric])} → {points(pattern['after'][metric])}",
                    points(pattern["after_minus_control"][metric]["value"], "+"),
                    delta_color="off" if low <= 0 <= high else "normal" if more_is_better else "inverse",
                    delta_description="against the control",
                )
                st.caption(f"{meaning.format(**names)} {'Higher' if more_is_better else 'Lower'} is better.")
                figure = repair_curve(pattern["curves"], curve)
                st.plotly_chart(figure, config=PLOT_CONFIG, key=curve, alt=f"{MEASURE_NAMES[metric]} by recall")
    st.table(repair_table(pattern), hide_index=True, border="horizontal")
    st.caption(
        f"In points, on {sum(pattern['test_counts'].values()):,} unseen, unedited photos. *Before* is your model. "
        "*Control* is the same retraining with no mitigation. "
        + plan_sentence(pattern["main"], pattern["spurious"], pattern["plan"], literal)
    )
    _changed_photos(repair, pattern)


def _changed_photos(repair: Repair, pattern: dict[str, Any]) -> None:
    changed = repair.changed_photos(pattern["main"], pattern["spurious"])
    main, spurious = literal(pattern["main"]), literal(pattern["spurious"])
    for title, photos in (("Fixed", changed[changed["fixed"]]), ("Broken", changed[~changed["fixed"]])):
        if photos.empty:
            continue
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.subheader(f"{title} :gray[{len(photos):,}]", anchor=False)
            page = page_of(len(photos), PHOTOS_PER_PAGE, repr((title, repair.id, main, spurious)))
        for column, case in zip(st.columns(PHOTOS_PER_PAGE), photos.iloc[page].to_dict("records"), strict=False):
            with column, st.container(gap="xxsmall"):
                photo(repair.picture(case["photo"]), f"A photo that the repair {title.lower()}")
                said = (answer(case[f"{each}_probability"], case[f"{each}_detected"]) for each in ("before", "after"))
                st.markdown(" → ".join(said))
                present = [name for name, has in ((main, case["has_main"]), (spurious, case["has_spurious"])) if has]
                st.caption(f"Has {' and '.join(present) or 'neither'}")
