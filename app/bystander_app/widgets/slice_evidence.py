"""The evidence for one slice: its photos, the map of its class, and where the models look."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from bystander.audit import Slicing
from bystander.data.synsets import words_for
from bystander.presentation.wording import percent
from bystander.slices.results import BACKDROP, COLUMN, FACET, FACTS, LOOK, REGION
from bystander_app.widgets.charts import MAP_CONFIG, class_map
from bystander_app.widgets.choices import one_of
from bystander_app.widgets.jobs import start_button
from bystander_app.widgets.photos import page_of, photo, with_heat
from bystander_app.widgets.text import literal

PHOTOS_PER_PAGE = 8
HEAT_PHOTOS_PER_PAGE = 4
ORIGINS = {
    COLUMN: "From a column of your table.",
    REGION: "From a region.",
    LOOK: "From a measured look.",
    BACKDROP: "From the colour at the edge of each photo.",
    FACET: "CLIP was asked which photos are like this.",
    FACTS: "Found among the model's mistakes. The name is a guess.",
}
Row = Mapping[Any, Any]


def slice_badge(row: Row) -> str:
    if row["saved"]:
        return ":blue-badge[kept]"
    return ":violet-badge[statistically confirmed]" if row["confirmed"] else ":gray-badge[may be chance]"


def origin(row: Row, other_names: Sequence[str]) -> str:
    also = f" Also: {', '.join(map(literal, other_names))}." if other_names else ""
    return ORIGINS.get(row["source"], "") + also


def strip(slicing: Slicing, row: Row, count: int) -> None:
    shown = [each for each in row["photos"][: 4 * count] if each in slicing.photos.index]
    for column, digest in zip(st.columns(count, gap="xxsmall"), shown, strict=False):
        with column:
            photo(slicing.picture(digest), "A typical photo of the slice")


def prediction(slicing: Slicing, label: str, case: Row) -> str:
    if slicing.summary.model.task == "multiclass":
        said = "another class" if pd.isna(case["predicted"]) else literal(words_for(case["predicted"]))
        return ":gray-badge[right]" if case["correct"] else f":red-badge[wrong] :small[said {said}]"
    share = "" if pd.isna(case["probability"]) else f" ({percent(case['probability'])})"
    verdict = ":gray-badge[right]" if case["correct"] else ":red-badge[wrong]"
    return f"{verdict} :small[{'saw' if case['detected'] else 'saw no'} {literal(words_for(label))}{share}]"


def photos_of(slicing: Slicing, row: Row) -> None:
    """The most typical come first, and may well be right, so the mistakes can be seen alone."""
    correct = slicing.cohort(row["label"], row["side"])["correct"]
    typical = [each for each in row["photos"] if each in correct.index]
    groups = {"All": typical, "Mistakes": [each for each in typical if not correct[each]]}
    shown = one_of("Photos", {name: f"{name} {len(own):,}" for name, own in groups.items()}, "All", f"of:{row['id']}")
    gallery(slicing, row, groups[shown], f"photos:{row['id']}:{shown}")


def gallery(slicing: Slicing, row: Row, digests: Sequence[str], key: str, across: int = 4) -> None:
    cohort = slicing.cohort(row["label"], row["side"])
    digests = [each for each in digests if each in cohort.index]
    grid = st.container()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        page = digests[page_of(len(digests), 2 * across, key)]
        captions = slicing.captions(page)
        if len(captions) < len(page):
            start_button("Caption these photos", "describe", primary=False, key=key, label=row["label"], photos=page)
    for start in range(0, len(page), across):
        for column, digest in zip(grid.columns(across, gap="small"), page[start : start + across], strict=False):
            with column, st.container(gap="xxsmall"):
                photo(slicing.picture(digest), "A photo of the class")
                st.markdown(prediction(slicing, row["label"], cohort.loc[digest].to_dict()))
                text, generated = captions.get(digest, (cohort.at[digest, "name"], False))
                st.caption(f"{literal(text)}{' *(generated)*' if generated else ''}")


def map_of_class(slicing: Slicing, row: Row) -> None:
    points = slicing.points(row["label"], row["side"])
    if points.empty:
        st.info("This class has no map, since no slice was found in it.")
        return
    correct = slicing.cohort(row["label"], row["side"])["correct"]
    figure = class_map(points.assign(correct=correct, member=points.index.isin(row["photos"])))
    chart, picked = st.columns([3, 2])
    event: Any = chart.plotly_chart(
        figure, on_select="rerun", config=MAP_CONFIG, key=f"map:{row['id']}", alt="Map of the class"
    )
    chart.caption("Photos that look alike lie close together.")
    with picked:
        if digests := [point["customdata"] for point in event.selection.points]:
            gallery(slicing, row, digests, f"picked:{hash(tuple(digests))}", across=2)
        else:
            st.info("Click a point, or take the lasso and draw round several, to see their photos.")


def heat_maps(slicing: Slicing, row: Row) -> None:
    digests, grid = [each for each in row["photos"] if each in slicing.photos.index], st.grid(2, min_column_width=360)
    st.caption(
        "Bright where a model finds its evidence for the answer that it gave. *Amplified* is a model trained to take "
        "shortcuts. A model with no feature map, such as an ONNX graph, has no Grad-CAM."
    )
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        page = digests[page_of(len(digests), HEAT_PHOTOS_PER_PAGE, f"heat:{row['id']}")]
        heats = {digest: slicing.heat_maps(row["label"], digest) for digest in page}
        if not all(heats.values()):
            start_button("Draw Grad-CAM", "describe", primary=False, label=row["label"], photos=page, captions=False)
    for digest, own in heats.items():
        frame = slicing.picture(digest)
        views = {"photo": frame} | {name: with_heat(frame, heat) for name, heat in own.items()}
        for column, (name, view) in zip(grid.container().columns(3, gap="xsmall"), views.items(), strict=False):
            with column, st.container(gap="xxsmall"):
                photo(view, name.capitalize() if name == "photo" else f"Grad-CAM of the {name} model")
                st.caption(name.capitalize())
