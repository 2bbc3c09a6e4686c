"""Objects: the regions that a scan found, and masks made by name, by colour, or from boxes."""

import streamlit as st
from PIL import Image

from bystander.audit import Colours, MadeObject
from bystander.data.synsets import words_for
from bystander.presentation.wording import counted
from bystander.views.masks import masks_as_coco
from bystander_app.session import current_audit, just_arrived, reviewer
from bystander_app.widgets.choices import one_of
from bystander_app.widgets.jobs import live_progress, start_button
from bystander_app.widgets.photos import page_of, photo
from bystander_app.widgets.regions import region_sheet
from bystander_app.widgets.text import bold, explained, literal

PHOTOS_ACROSS = 6

audit = current_audit()


def by_name() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "What to look for", key="names", bind="query-params", placeholder="person, ruler, watermark", width=520
        )
        start_button("Try on a sample", "find", disabled=not typed.strip(" ,"), names=typed, sample=True)
    if (sample := audit.results.mask_sample()) is None:
        st.caption("A detector finds them by name. The scan then tests them like any annotated object.")
        return
    names = sample.summary.names
    threshold = st.number_input(f"Least score for {', '.join(map(bold, names))}", 0.02, 0.6, 0.1, 0.02, width=520)
    grid = st.grid(PHOTOS_ACROSS, min_column_width=120, gap="xsmall")
    for digest in sample.searched.index:
        rows = sample.table[(sample.table["photo"] == digest) & (sample.table["score"] >= threshold)]
        with grid.container(gap="xxsmall"):
            photo(sample.overlay(digest, rows), "A sample photo with what was found")
            st.caption(
                ", ".join(f"{literal(name)} {score:.2f}" for name, score in rows.groupby("name")["score"].max().items())
                or "nothing"
            )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limit = st.number_input(
            "Photos to look in", 1, None, None, 100, placeholder=f"All {len(sample.photos):,}", width=200
        )
        outline = st.toggle("Outline with SAM", help="Masks in place of boxes. Several times slower.")
        subject = len(names) == 1 and st.toggle(
            "Every class is a kind of it", help="As `bird` is for species. The scan then tests the background."
        )
        start_button(
            "Find them in the rest",
            "find",
            names=names,
            threshold=threshold,
            limit=limit,
            outline=outline,
            subject=subject,
        )


def by_colour() -> None:
    if (colours := audit.results.colours()) is None:
        st.markdown(
            "For artefacts with colours of their own, such as stickers and ink. You tick the groups that show them."
        )
        start_button("Group the colours", "palette")
        return
    header, grid, ticked = (
        st.container(horizontal=True, vertical_alignment="bottom"),
        st.grid(2, min_column_width=480),
        [],
    )
    painted = {group: name for name, view in made.items() for group in view.ticked(colours)}
    for group in colours.summary.names:
        with grid.container(gap="xxsmall"):
            label = f"Group {group} :gray[in {counted(colours.summary.photo_counts[group], 'photo')}]"
            if int(group) in painted:
                st.checkbox(f"{label} is {bold(painted[int(group)])}", True, disabled=True)
            elif st.checkbox(label, key=f"tick:{colours.id}:{group}", persist_state="session"):
                ticked.append(int(group))
            st.image(
                sheet(colours, colours.summary.created, group),
                width="stretch",
                alt=f"Examples of colour group {group}",
            )
    with header:
        name = " ".join(
            st.text_input(
                "Tick the groups that show the artefact, and name it", placeholder="sticker", max_chars=60, width=520
            ).split()
        )
        start_button("Make the masks", "paint", disabled=not (name and ticked), name=name, groups=ticked)


@st.cache_data(max_entries=200, show_spinner=False)
def sheet(_colours: Colours, created: str, group: str) -> Image.Image:
    return _colours.sheet(group)


def from_boxes() -> None:
    st.markdown("SAM outlines the objects that were annotated with a box alone, so that edits can spare them exactly.")
    scan = audit.latest_scan()
    names = st.multiselect(
        "Objects",
        scan.summary.data.objects if scan else [],
        placeholder="All",
        accept_new_options=True,
        width=520,
    )
    start_button("Outline the boxes", "refine", disabled=not audit.config.data.annotates_objects, names=names or None)


def discard(name: str) -> None:
    # A second click may arrive after the first has done its work.
    if name in audit.results.made_masks():
        audit.reject(name, author=reviewer())


def discarded() -> None:
    """They are read from the audit, so each can be restored after a reload too."""
    regions = audit.regions.rejected_names()
    for name in dict.fromkeys([*audit.pages.discarded(), *regions]):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{bold(name)} was {'rejected' if name in regions else 'discarded'}.", width="content")
            st.button(
                "Restore",
                key=f"restore:{name}",
                type="tertiary",
                icon=":material/undo:",
                on_click=explained(audit.reject),
                args=(name,),
                kwargs={"undo": True, "author": reviewer()},
            )


def made_masks(made: dict[str, MadeObject]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        name = st.selectbox(
            "Object", list(made), format_func=words_for, key="object", label_visibility="collapsed", width=260
        )
        start_button("Scan with these masks", "scan")
        st.download_button(
            "COCO JSON",
            lambda: masks_as_coco(made),
            "model-made-masks.json",
            icon=":material/download:",
            on_click="ignore",
        )
        # Each object has its own, so the one that is open never comes to aim at the next.
        with st.popover("Discard", icon=":material/delete:", key=f"discard:{name}", on_change="rerun"):
            st.button(
                f"Discard every mask of {literal(name)}",
                key=f"discard all:{name}",
                on_click=explained(discard),
                args=(name,),
            )
    view = made[name]
    masks = view.of(name).sort_values("score", kind="stable")
    kept = masks[~masks["rejected"]]
    found = f"{counted(len(kept), 'mask')} in {kept['photo'].nunique():,} of the {len(view.searched):,} photos searched"
    if len(kept) < len(masks):
        found += f", and {len(masks) - len(kept):,} rejected"
    st.markdown(f":blue-badge[model-made] {found}, by {literal(view.summary.maker)}. The least sure come first.")
    grid = st.grid(PHOTOS_ACROSS, min_column_width=120, gap="xsmall")
    for row in masks.iloc[page_of(len(masks), 2 * PHOTOS_ACROSS, f"masks:{name}")].itertuples():
        with grid.container(gap="xxsmall"):
            photo(view.overlay(str(row.photo), masks[masks["id"] == row.id]), "A model-made mask")
            st.checkbox(
                "Reject",
                bool(row.rejected),
                key=f"reject:{row.id}:{row.rejected}",
                on_change=explained(audit.reject),
                args=(name, row.id),
                kwargs={"undo": bool(row.rejected), "author": reviewer()},
            )


st.title("Objects", anchor=False)
live_progress("find", "palette", "paint", "refine", "scan")
made = audit.results.made_masks()
with st.container(gap=None):
    discarded()
routes = {"Regions": lambda: region_sheet(made), "By name": by_name, "By colour": by_colour, "From boxes": from_boxes}
if made:
    routes["Made masks"] = lambda: made_masks(made)
newest = max((view.id for view in made.values() if not view.is_region), default=0)
has_regions = any(view.is_region for view in made.values())
# A run that has just ended is shown. Otherwise the page opens on the regions.
if just_arrived():
    st.session_state["newest_on_arrival"] = newest
is_new = newest != st.session_state.get("newest_on_arrival", newest)
first = "Regions" if has_regions and not is_new else "Made masks" if made else "By name"
routes[one_of("Route", list(routes), first, f"route:{newest}")]()
