"""Model-made masks, ready to show and to export."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from bystander.audit.views import ResultView
from bystander.data.coco_writer import CocoWriter
from bystander.data.geometry import Frame
from bystander.data.masks import Mask, RunLengths
from bystander.edits.overlay import overlaid
from bystander.masks.results import MasksSummary, PaletteSummary

SHEET_SIDE = 160


S = TypeVar("S", bound=MasksSummary)


class MaskView(ResultView[S]):
    """One run's masks: finds by name, colour groups, or outlines of boxes."""

    uses_masks = False

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._result.table("masks")

    @cached_property
    def searched(self) -> pd.DataFrame:
        """The width and height of each photo that was looked at, by digest."""
        return self._result.table("searched").set_index("digest")

    def of(self, name: str) -> pd.DataFrame:
        return self._folder.made.masks(name, self._result)

    def pixels(self, row: Any) -> Mask:
        """In the upright photo."""
        width, height = map(int, self.searched.loc[row.photo])
        if row.counts:
            return RunLengths(row.counts, row.width, row.height).decode(width, height)
        mask = np.zeros((height, width), dtype=bool)
        mask[int(row.y0 * height) : int(row.y1 * height) + 1, int(row.x0 * width) : int(row.x1 * width) + 1] = True
        return mask

    def overlay(self, photo: str, rows: pd.DataFrame) -> Frame:
        """The photo as the model sees it, with a colour for each name."""
        geometry, names = (
            self.summary.geometry,
            self.summary.names if rows["name"].nunique() > 1 else rows["name"][:1],
        )
        nothing = np.zeros((geometry.height, geometry.width), dtype=bool)
        layers = (
            [geometry.fit_mask(self.pixels(row)) for row in rows[rows["name"] == name].itertuples()] for name in names
        )
        return overlaid(self.picture(photo), (np.logical_or.reduce([nothing, *own]) for own in layers))


class Masks(MaskView[MasksSummary]):
    summary_type = MasksSummary


class Colours(MaskView[PaletteSummary]):
    summary_type = PaletteSummary

    def spotlight(self, row: Any) -> Frame:
        """The photo dimmed but for the mask, whose colours stay true."""
        inside, frame = self.summary.geometry.fit_mask(self.pixels(row)), self.picture(row.photo)
        return np.where(inside[..., None], frame, frame.mean(axis=2, keepdims=True) / 4).astype(np.uint8)

    def sheet(self, name: str) -> Image.Image:
        """A row of examples."""
        rows = list(self.table[self.table["name"] == name].itertuples())
        sheet = Image.new("RGBA", (SHEET_SIDE * int(self.table["name"].value_counts().max()), SHEET_SIDE))
        for place, row in enumerate(rows):
            sheet.paste(
                Image.fromarray(self.spotlight(row)).resize((SHEET_SIDE - 2, SHEET_SIDE)), (SHEET_SIDE * place, 0)
            )
        return sheet


def object_table(made: Mapping[str, Masks]) -> pd.DataFrame:
    rows = []
    for name, view in made.items():
        masks = view.of(name)
        kept = masks[~masks["rejected"]]
        rows.append(
            (name, view.summary.maker, len(view.searched), kept["photo"].nunique(), len(kept), len(masks) - len(kept))
        )
    return pd.DataFrame(rows, columns=["name", "made_by", "searched", "photos", "masks", "rejected"])


def masks_as_coco(made: Mapping[str, Masks]) -> bytes:
    searched_by: dict[str, Masks] = {}
    rows_by_photo: dict[str, list[tuple[Masks, Any]]] = {}
    for name, view in made.items():
        for digest in view.searched.index:
            searched_by.setdefault(digest, view)
        for row in view.of(name).query("not rejected").itertuples():
            rows_by_photo.setdefault(str(row.photo), []).append((view, row))
    writer = CocoWriter(list(made))
    for digest, first in searched_by.items():
        width, height = map(int, first.searched.loc[digest])
        writer.add_image(first.photos.at[digest, "name"], (width, height))
        for view, row in rows_by_photo.get(digest, []):
            more = {"score": row.score, "mask_id": row.id, "made_by": view.summary.maker}
            if row.counts:
                writer.add_mask(row.name, view.pixels(row), **more)
            else:
                writer.add_box(row.name, (row.x0 * width, row.y0 * height, row.x1 * width, row.y1 * height), **more)
    return writer.text().encode()
