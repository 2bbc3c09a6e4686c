"""Findings: the one ranked list, what each costs, and the verdict."""

import streamlit as st

from bystander.findings.results import Finding
from bystander.presentation import finding_wording as words
from bystander.presentation.wording import counted, percent
from bystander.verdicts import Topic
from bystander.views.summary import AuditSummary
from bystander_app.session import current_audit
from bystander_app.widgets import finding_evidence
from bystander_app.widgets.jobs import live_progress, warn_if_stale
from bystander_app.widgets.places import link
from bystander_app.widgets.review import VERDICT_BADGES, Item, Review, show_verdicts
from bystander_app.widgets.text import bold_name, literal

ROWS_PER_PAGE = 10

audit = current_audit()


def topic_of(item: Item) -> Topic:
    return by_id[item].topic


review = Review(
    "finding",
    {"id": ""},
    lambda item, verdict, note, author: audit.label_finding(item[0], verdict, note=note, author=author),
    topic_of,
)


def unjudged(item: Item) -> bool:
    return summary.verdict_on(by_id[item]) is None


def show_list(shown: list[Item], item: Item) -> None:
    rows, pages = st.container(gap="xxsmall"), -(-len(shown) // ROWS_PER_PAGE)
    page = shown.index(item) // ROWS_PER_PAGE + 1
    if pages > 1:
        page = st.pagination(pages, default=page, key=f"findings:{item[0]}:{pages}", max_visible_pages=5)
    for each in shown[(page - 1) * ROWS_PER_PAGE :][:ROWS_PER_PAGE]:
        finding = by_id[each]
        cost = f": {percent(finding.cost.usual.value)} → {percent(finding.cost.unusual.value)}" if finding.cost else ""
        badge = VERDICT_BADGES.get(summary.verdict_on(finding) or "", "" if finding.major else ":gray-badge[minor]")
        rows.button(
            f"{bold_name(finding.name)}, {words.class_words(finding, literal)}{cost} {badge}",
            key=f"finding:{finding.id}",
            type="secondary" if each == item else "tertiary",
            icon=":material/chevron_right:",
            on_click=review.select,
            args=(each,),
        )


def show_finding(finding: Finding, shown: list[Item]) -> None:
    assert summary.listed
    st.header(words.heading(finding, literal), anchor=False)
    more = words.basis_sentence(finding.cost), words.why_minor(finding, audit.config.check.limit)
    st.markdown(f"**{words.cost_sentence(finding.cost)}** {' '.join(more)}")
    buttons = st.container(gap=None)
    show_verdicts(summary.verdicts_on(finding))
    finding_evidence.show_evidence(summary.listed, scan, finding)
    # Drawn last, so that the keys come alive only once the evidence is on its way to the screen.
    with buttons:
        review.buttons((finding.id,), shown, unjudged)


live_progress("demo", "train", "scan", "slice")
scan = audit.pages.scan()
summary = AuditSummary(audit, scan, audit.results.slicing())
if summary.listed is None:
    st.title("Findings", anchor=False)
    st.markdown("There are no findings yet. They say what the model leans on, and what that costs.")
    link("overview", "Run the audit")
    st.stop()

with st.container():
    if scan and scan.summary.early:
        st.caption("These are first findings. They will be merged and measured when the scan ends.")
    else:
        warn_if_stale(summary.listed.source, "scan", "Scan again")
by_id: dict[Item, Finding] = {(each.id,): each for each in summary.listed.findings}
wanted = review.wanted(by_id.__contains__)
list_column, evidence_column = st.columns([3, 7], gap="medium")
with list_column, st.container(gap="xsmall"):
    rows = st.container()
    unfolded = summary.minor and st.toggle(
        f"Show {counted(len(summary.minor), 'minor finding')}", key="minor", bind="query-params"
    )
    asked, linked = {each.id for each in summary.findings}, st.query_params.get("id")
    shown = [item for item in by_id if unfolded or item[0] in {*asked, linked} or item == wanted]
    item = review.selected(shown.__contains__, next(filter(unjudged, shown), next(iter(shown), None)))
    if item:
        with rows:
            show_list(shown, item)
    st.caption(f"{summary.sentence()} {words.UNUSUAL_MEANING}")
    if not summary.judged()[None]:
        link("overview", "All judged. See what is next" if summary.findings else "See what is next")
with evidence_column, st.container(gap="xsmall"):
    if item:
        show_finding(by_id[item], shown)
    else:
        st.info("No finding costs enough to need a verdict.")
        review.undo_button()
