"""Release: may these weights ship, and the files that say so."""

import streamlit as st

from bystander.presentation.junit import as_junit
from bystander.presentation.wording import pair_name
from bystander.release.results import FAIL, INCONCLUSIVE, PASS
from bystander.views.releases import Release, releases
from bystander_app.session import current_audit
from bystander_app.widgets.downloads import downloads, weights_button
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_judged_since, warn_if_stale
from bystander_app.widgets.judgement import show_judgement
from bystander_app.widgets.places import link, model_choice
from bystander_app.widgets.text import literal

ANSWERS = {PASS: "passes the gate", FAIL: "fails the gate", INCONCLUSIVE: "is not yet shown to be safe"}
UNJUDGED_LINKED = 5

audit = current_audit()


def show(release: Release) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{literal(release.name)} {ANSWERS.get(release.judgement.result, 'was not tested')}", anchor=False)
        if repair := release.repair:
            weights_button(repair)
        st.download_button("JUnit XML", lambda: as_junit(release.judgement), "check.xml", on_click="ignore")
    warn_if_stale(release.source, "check")
    warn_if_judged_since(release.source)
    when = release.source.summary.created[:16].replace("T", " ")
    show_judgement(release.judgement, f"The gate, on {when} UTC", expanded=True)
    for check in [each for each in release.judgement.patterns if each.verdict is None][:UNJUDGED_LINKED]:
        name = pair_name(check.main, check.spurious, literal)
        link("patterns", f"Judge {name}", main=check.main, spurious=check.spurious)


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Release", anchor=False)
    downloads()
row, options = model_choice("Hold these weights to your verdicts", {"The audited model": {}}, "weights")
with row:
    start_button("Run the check", "check", disabled=options is None, **options or {})
live_progress("check")
if release := next(iter(releases(audit)), None):
    if (number := (options or {}).get("repair")) and number != (release.repair and release.repair.id):
        st.info(f"The latest result, below, is not of repair {number}. Run the check to see that one's.")
    show(release)
else:
    st.markdown(
        "**Not checked yet.** The gate passes a model that has lost no accuracy, no longer leans on what you labelled "
        "spurious, and has no strong pattern that nobody has judged."
    )
