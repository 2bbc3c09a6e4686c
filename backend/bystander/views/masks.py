"""Model-made masks, ready to show and to export."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from bystander.data.coco_writer import CocoWriter
from bystander.data.generated_masks import AS_REGIONS
from bystander.data.geometry import Frame, Geometry
from bystander.data.masks import Mask, RunLengths
from bystander.edits.overlay import overlaid, spotlit
from bystander.loading.results import MasksSummary
from bystander.masks.results import PaletteSummary
from bystander.store.folder import AuditFolder
from bystander.store.generated_masks import Part, searched_in
from bystander.views.results import ResultView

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
        return overlaid(self.picture(photo), (self.in_frame(rows[rows["name"] == name], geometry) for name in names))

    def in_frame(self, rows: pd.DataFrame, geometry: Geometry) -> Mask:
        """These masks of one photo, together."""
        nothing = np.zeros((geometry.height, geometry.width), dtype=bool)
        return np.logical_or.reduce([nothing, *(geometry.fit_mask(self.pixels(row)) for row in rows.itertuples())])

    def spotlight(self, row: Any) -> Frame:
        """The photo dimmed but for the mask, whose colours stay true."""
        return spotlit(self.picture(row.photo), self.summary.geometry.fit_mask(self.pixels(row)))

    def _sheet(self, rows: pd.DataFrame, places: int) -> Image.Image:
        sheet = Image.new("RGBA", (SHEET_SIDE * places, SHEET_SIDE))
        for place, row in enumerate(rows.itertuples()):
            picture = Image.fromarray(self.spotlight(row)).resize((SHEET_SIDE - 2, SHEET_SIDE))
            sheet.paste(picture, (SHEET_SIDE * place, 0))
        return sheet


class Masks(MaskView[MasksSummary]):
    summary_type = MasksSummary


class MadeObject(Masks):
    """All the runs that made masks of one name. Its summary is the newest one's."""

    def __init__(self, folder: AuditFolder, parts: list[Part]) -> None:
        super().__init__(folder, parts[0].result)
        self._parts = parts

    @cached_property
    def photos(self) -> pd.DataFrame:
        tables = (part.result.table("photos") for part in self._parts)
        return pd.concat(tables).drop_duplicates("digest").set_index("digest")

    @cached_property
    def searched(self) -> pd.DataFrame:
        return searched_in(self._parts)

    @property
    def is_region(self) -> bool:
        return self.summary.route == AS_REGIONS

    def of(self, name: str) -> pd.DataFrame:
        return self._folder.made.masks(name, self._parts)

    def ticked(self, colours: "Colours") -> set[int]:
        """The groups of this palette that it was made from."""
        runs = (part.result.summary(MasksSummary) for part in self._parts)
        return {group for run in runs if run.palette == colours.summary.created for group in run.ticked}

    def sheet(self, name: str, count: int) -> Image.Image:
        """A row of examples, from the larger half."""
        masks = self.of(name).query("not rejected").sort_values("score", ascending=False, kind="stable")
        masks = masks.drop_duplicates("photo")
        step = max(len(masks) // (2 * count), 1)
        return self._sheet(masks.iloc[step // 2 :: step].head(count), count)


class Colours(MaskView[PaletteSummary]):
    summary_type = PaletteSummary

    def sheet(self, name: str) -> Image.Image:
        """A row of examples."""
        return self._sheet(self.table[self.table["name"] == name], int(self.table["name"].value_counts().max()))


def object_table(made: Mapping[str, MadeObject], protected: Collection[str]) -> pd.DataFrame:
    rows = []
    for name, view in made.items():
        masks = view.of(name)
        kept = masks[~masks["rejected"]]
        counts = len(view.searched), kept["photo"].nunique(), len(kept), len(masks) - len(kept)
        rows.append((name, view.summary.maker, *counts, name in protected))
    return pd.DataFrame(rows, columns=["name", "made_by", "searched", "photos", "masks", "rejected", "class_itself"])


def masks_as_coco(made: Mapping[str, MadeObject]) -> bytes:
    searched_by: dict[str, MadeObject] = {}
    rows_by_photo: dict[str, list[tuple[MadeObject, Any]]] = {}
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
