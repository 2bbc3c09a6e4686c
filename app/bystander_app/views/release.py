"""Release: may these weights ship, and the files that say so."""

from pathlib import Path

import streamlit as st

from bystander.files import file_digest
from bystander.presentation.junit import as_junit
from bystander.presentation.release_wording import history_table
from bystander.release.results import FAIL, INCONCLUSIVE, PASS
from bystander.views.releases import Release, check_table, releases
from bystander_app.session import changes_since, current_audit
from bystander_app.widgets.downloads import downloads, weights_button
from bystander_app.widgets.jobs import live_progress, start_button, warn_if_judged_since, warn_if_stale
from bystander_app.widgets.judgement import show_judgement
from bystander_app.widgets.places import link, model_choice
from bystander_app.widgets.text import literal

ANSWERS = {PASS: "passes the gate", FAIL: "fails the gate", INCONCLUSIVE: "is not yet shown to be safe"}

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
    if any(each.verdict is None for each in release.judgement.patterns):
        link("findings", "Judge the findings")


def release_of(options: dict | None, known: list[Release]) -> Release | None:
    """Of the weights that are chosen, by their content."""
    if options is None:
        return None
    if number := options.get("repair"):
        digest = next((each.summary.repaired_digest for each in audit.repairs() if each.id == number), None)
        return next((each for each in known if digest and each.digest == digest), None)
    if path := options.get("weights"):
        status = Path(path).stat()
        digest = hashed(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return next((each for each in known if each.file_digest == digest), None)
    return next((each for each in known if each.is_of_the_audited_model), None)


@st.cache_data(show_spinner=False, max_entries=64)
def hashed(path: str, *stamps: int) -> str:
    return file_digest(Path(path))


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Release", anchor=False)
    downloads()
row, options = model_choice("Hold these weights to your verdicts", {"The audited model": {}}, "weights")
with row:
    start_button("Run the check", "check", disabled=options is None, **options or {})
live_progress("check")
known = releases(audit)
if release := release_of(options, known):
    show(release)
else:
    st.markdown(
        "**Not checked yet.** The gate passes these weights if they no longer lean on what you labelled spurious, have "
        "lost no accuracy where that is no clue, and have no major finding that nobody has judged."
    )
if len(known) > bool(release):
    st.subheader("All the weights that were checked", anchor=False)
    st.dataframe(history_table(check_table(audit, changes_since)), hide_index=True, alt="The gate's word on each")
