"""The gate's word on a model, shown the same on every page."""

import streamlit as st

from bystander.presentation.release_wording import (
    headline_reason,
    leaning_sentence,
    merged_lines,
    photos_sentence,
)
from bystander.presentation.wording import in_words
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, Judgement
from bystander_app.widgets.places import link
from bystander_app.widgets.text import bold, literal

RESULT_BADGES = {
    PASS: ":green-badge[:material/check: pass]",
    FAIL: ":red-badge[:material/block: fail]",
    INCONCLUSIVE: ":orange-badge[:material/help: inconclusive]",
}
LINES_SHOWN = 40


def show_judgement(judgement: Judgement, title: str, expanded: bool = False) -> None:
    lines = merged_lines(judgement)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{title}** {RESULT_BADGES[judgement.result]}")
        if leaning := leaning_sentence(judgement, bold):
            st.markdown(leaning)
        if reason := headline_reason(judgement) if expanded else in_words(judgement.reason):
            st.text(reason)
        if any(each.result == INCONCLUSIVE and each.photos_needed for each in judgement.patterns):
            link("collect", "See which photos to add")
        with st.expander("Every check, and what to try next", expanded, type="compact"):
            for line in lines[:LINES_SHOWN]:
                with st.container(gap=None):
                    st.markdown(f"{RESULT_BADGES[line.result]} {bold(line.name)}")
                    st.text(line.text)
            more = f" The report has {len(lines) - LINES_SHOWN:,} more." if len(lines) > LINES_SHOWN else ""
            st.caption(literal(photos_sentence(judgement)) + more)
