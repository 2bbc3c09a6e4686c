"""The gate's word on a model, shown the same on every page."""

import streamlit as st

from bystander.presentation.release_wording import judgement_lines, photos_sentence
from bystander.presentation.wording import in_words
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, SEVERITY, Judgement
from bystander_app.widgets.text import bold, literal

RESULT_BADGES = {
    PASS: ":green-badge[:material/check: pass]",
    FAIL: ":red-badge[:material/block: fail]",
    INCONCLUSIVE: ":orange-badge[:material/help: inconclusive]",
}
LINES_SHOWN = 40


def show_judgement(judgement: Judgement, title: str, expanded: bool = False) -> None:
    # The worst first, so that no failure is among the lines that are cut.
    lines = sorted(judgement_lines(judgement), key=lambda line: -SEVERITY.index(line.result))
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{title}** {RESULT_BADGES[judgement.result]}")
        st.text(in_words(judgement.reason))
        with st.expander("Every check, and what to try next", expanded, type="compact"):
            for line in lines[:LINES_SHOWN]:
                with st.container(gap=None):
                    st.markdown(f"{RESULT_BADGES[line.result]} {bold(line.name)}")
                    st.text(line.text)
            more = f" The report has {len(lines) - LINES_SHOWN:,} more." if len(lines) > LINES_SHOWN else ""
            st.caption(literal(photos_sentence(judgement)) + more)
