"""A finding's pictures: what it is, real photos where it does not go with the class, and an edited one."""

from collections.abc import Sequence

import streamlit as st

from bystander.edits.overlay import spotlit
from bystander.findings.results import Example, Finding
from bystander.presentation import finding_wording as words
from bystander.views.findings import FindingList
from bystander.views.pictures import finding_case
from bystander.views.results import Scan
from bystander_app.session import current_audit
from bystander_app.widgets import pair_evidence
from bystander_app.widgets.photos import photo
from bystander_app.widgets.places import link
from bystander_app.widgets.text import bold, bold_name, literal

ACROSS = 6


def show_evidence(listed: FindingList, scan: Scan | None, finding: Finding) -> None:
    if finding.typical:
        _typical(listed, scan, finding)
    case = finding_case(scan, finding)
    if finding.examples:
        with st.container(gap="xxsmall"):
            st.markdown("**Real photos where it does not go with the class.** The model's worst come first.")
            show_examples(listed, finding, finding.examples, ACROSS)
    if case and finding.edit:
        with st.container(gap="xxsmall"):
            st.markdown("**An edited photo,** beside a control that changes as much of it.")
            with st.columns([3, 2])[0]:
                pair_evidence.show_case(*case, ("original", "edited", "control"))
    with st.container(horizontal=True):
        if finding.edit:
            link("patterns", "All its edited photos", main=finding.edit[0], spurious=finding.edit[1])
        if slice_id := next((names[0] for names in finding.own if len(names) == 1), None):
            link("slices", "Its slice", id=slice_id)
    if also := words.also_sentence(finding, literal):
        st.caption(also)


def show_preview(listed: FindingList, scan: Scan | None, finding: Finding) -> None:
    """Two real photos beside one before and after its edit."""
    case = finding_case(scan, finding)
    real, edited = st.columns(2, gap="xsmall") if case and finding.examples else (st.container(), st.container())
    with real:
        show_examples(listed, finding, finding.examples[: 2 if case else 4], 2 if case else 4)
    if case:
        with edited:
            pair_evidence.show_case(*case, ("original", "edited"))


def show_examples(listed: FindingList, finding: Finding, examples: Sequence[Example], across: int) -> None:
    for column, example in zip(st.columns(across, gap="xsmall") if examples else (), examples, strict=False):
        with column, st.container(gap="xxsmall"):
            photo(listed.source.picture(example.photo), "A real unusual photo")
            about, said = words.example_caption(finding, example, literal)
            st.markdown(f":small[{about}]  \n{said if example.is_right else f':red[**{said}**]'}")


def _typical(listed: FindingList, scan: Scan | None, finding: Finding) -> None:
    masks = current_audit().pages.masks_in(scan, finding.name, finding.typical) if scan else {}
    with st.container(gap="xxsmall"):
        what = "is the bright part of" if masks else "is what is common to"
        about = f"{bold_name(finding.name)} {what} these photos of {words.class_words(finding, bold)}."
        st.markdown(f"{about} {words.shares_sentence(finding, literal)}")
        for column, digest in zip(st.columns(ACROSS, gap="xsmall"), finding.typical, strict=False):
            with column:
                frame = listed.source.picture(digest)
                photo(spotlit(frame, masks[digest]) if digest in masks else frame, "A photo of the class that has it")
