"""The regions as a sheet of pictures, to rename, merge, protect and reject."""

from collections.abc import Callable

import streamlit as st
from PIL import Image

from bystander.audit import MadeObject
from bystander.data.names import MAX_NAME_LENGTH
from bystander.presentation.wording import counted
from bystander_app.session import current_audit, reviewer
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import page_of
from bystander_app.widgets.text import bold, bold_name, explained

CARDS_PER_PAGE, EXAMPLES = 12, 4


def region_sheet(made: dict[str, MadeObject]) -> None:
    audit = current_audit()
    regions = {name: parts for name, parts in audit.regions.by_name().items() if name in made}
    if not regions:
        st.markdown("Regions are things that recur across your photos. A scan finds and names them by itself.")
        start_button("Find regions", "scan", regions=True)
        return
    scan, counts = audit.pages.scan(), audit.objects().set_index("name")["photos"]
    found = list(dict.fromkeys(scan.pairs.query("significant")["spurious"])) if scan else []
    names = sorted(regions, key=lambda name: (found.index(name) if name in found else len(found), -counts[name]))
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.markdown(f"{counted(len(names), 'thing')} recur across your photos. Trust the pictures over the names.")
        page = names[page_of(len(names), CARDS_PER_PAGE, "regions")]
        if scan is None or scan.summary.made != audit.pages.masks_stamp():
            start_button("Scan with these regions", "scan")
    if sentence := st.session_state.pop("region_changed", None):
        st.success(sentence)
    grid = st.grid(3, min_column_width=320, gap="small")
    for name in page:
        is_class = regions[name][0].is_class
        mark = ":green-badge[the class itself]" if is_class else ":violet-badge[a finding]" if name in found else ""
        with grid.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
                st.markdown(f"{bold_name(name)} :gray[in {counted(counts[name], 'photo')}] {mark}", width="stretch")
                _changes(name, names, is_class, len(regions[name]))
            sheet = _sheet(made[name], str(audit.path), f"{made[name].id} {audit.pages.masks_stamp()}", name)
            st.image(sheet, width="stretch", alt="Examples of a region, with the rest of each photo dimmed")


@st.cache_data(max_entries=200, show_spinner=False)
def _sheet(_view: MadeObject, audit: str, stamp: str, name: str) -> Image.Image:
    return _view.sheet(name, EXAMPLES)


def _changes(name: str, names: list[str], is_class: bool, parts: int) -> None:
    regions, shown = current_audit().regions, bold(name)
    with st.popover("Change", type="tertiary", key=f"change:{name}"):
        st.text_input(
            "Rename", name, MAX_NAME_LENGTH, key=f"rename:{name}", on_change=_rename, args=(name, f"rename:{name}")
        )
        others = sorted(set(names) - {name})
        st.selectbox("Merge into", others, None, key=f"merge:{name}", on_change=_rename, args=(name, f"merge:{name}"))
        label = "It is not the class itself" if is_class else "It is the class itself"
        sentence = f"{shown} will be tested." if is_class else f"{shown} is protected, and will not be tested."
        st.button(label, key=f"protect:{name}", on_click=_change, args=(sentence, regions.protect, name, not is_class))
        if parts > 1:
            sentence = f"{shown} was split into its {parts} parts."
            st.button("Split it", key=f"split:{name}", on_click=_change, args=(sentence, regions.split, name))
        st.button("Reject it", key=f"reject:{name}", on_click=_reject, args=(name,))


def _reject(name: str) -> None:
    # A second click may arrive after the first has done its work.
    if name in (regions := current_audit().regions).by_name():
        _change(f"{bold(name)} was rejected.", regions.reject, name)


def _rename(name: str, key: str) -> None:
    if new_name := st.session_state.pop(key):
        _change(f"{bold(name)} now goes by {bold(new_name)}.", current_audit().regions.rename, name, new_name)


@explained
def _change(sentence: str, change: Callable[..., None], *arguments: object) -> None:
    change(*arguments, author=reviewer())
    st.session_state["region_changed"] = sentence
