"""Where Main lies in the photos of a scan, so that a page can point it out without the annotations."""

from collections.abc import Sequence

import pandas as pd

from bystander.edits.layout import Layout
from bystander.loading.data import LoadedData
from bystander.patterns.results import Outcome

COLUMNS = {"main": "str", "photo": "str"} | dict.fromkeys(("top", "bottom", "left", "right"), "int32")


def box_table(outcomes: Sequence[Outcome], data: LoadedData) -> pd.DataFrame:
    rows, geometry = [], data.frames.geometry
    for main, index in sorted({(each.plan.trial.main, each.index) for each in outcomes if each.is_usable}):
        photo = data.photos[index]
        is_kind_of_subject = main in photo.sample.labels and main not in photo.sample.objects
        name, layout = data.made.subject if is_kind_of_subject else main, Layout(photo, geometry)
        for instance in photo.sample.instances:
            if instance.name == name:
                down, across = geometry.fit_box(photo.size, layout.box_on_photo(instance.box_xyxy))
                rows.append((main, photo.digest, down.start, down.stop, across.start, across.stop))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
