"""Stored results, ready to read and to show."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bystander.config import load_config, resolve_path
from bystander.data.geometry import Frame, Geometry
from bystander.data.photos import UnusablePhoto
from bystander.edits.edit import GREY, Picture, edit_from_text, render
from bystander.repair.plans import Counts, plan_for
from bystander.store.folder import AuditFolder
from bystander.store.inputs import changed_folders, changed_inputs, repointed_inputs, settings_of
from bystander.store.results import Result
from bystander.store.thumbnails import decode_thumbnail, thumbnail_key

FRAMES_KEPT = 128


class ResultView:
    uses_masks = True

    def __init__(self, folder: AuditFolder, result: Result) -> None:
        self._folder = folder
        self._result = result
        self._frame = lru_cache(FRAMES_KEPT)(self._read_frame)
        self.id = result.id
        self.summary: dict[str, Any] = result.summary

    @cached_property
    def photos(self) -> pd.DataFrame:
        """Name, path and split, indexed by the photo's digest."""
        return self._result.table("photos").drop_duplicates("digest").set_index("digest")

    def changes(self) -> list[str]:
        """The inputs that are no longer what this result was computed from."""
        path, stamps = self._folder.path, self._result.table("inputs")
        config = load_config(path)
        same_settings = settings_of(config, path) == self.summary["settings"]
        same_masks = not self.uses_masks or self._folder.made.fingerprint() == self.summary["made"]
        changes = ["audit.toml"] * (not same_settings) + ["the made masks"] * (not same_masks)
        changes += repointed_inputs(config, self.summary["paths"], stamps, path) if same_settings else []
        return changes + changed_inputs(stamps, path) + changed_folders(self.summary["folders"], path)

    def picture(self, photo: str, edit: str | None = None) -> Frame:
        """The very pixels that the model was given; from a thumbnail where the photo is gone or changed."""
        return render(Picture(photo, edit_from_text(edit) if edit else None), self._frame)

    def _read_frame(self, digest: str) -> Frame:
        geometry = Geometry(**self.summary["geometry"])
        try:
            path = resolve_path(self._folder.path, str(self.photos.at[digest, "path"]))
            return geometry.read_frame(path, digest)
        except UnusablePhoto:
            for thumbnail in self._folder.thumbnails.get([thumbnail_key(digest, geometry)]).values():
                return decode_thumbnail(thumbnail)
        return np.full((geometry.height, geometry.width, 3), GREY, dtype=np.uint8)


class Scan(ResultView):
    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._result.table("patterns")

    def rows_of(self, main: str, spurious: str) -> pd.DataFrame:
        return self.pairs[(self.pairs["main"] == main) & (self.pairs["spurious"] == spurious)]

    def baseline_of(self, main: str, spurious: str) -> dict[str, Any]:
        """What a verdict keeps for `check`: Main's rates, and the probes that showed the pattern."""
        own: dict = next((each for each in self.summary["accuracy"]["classes"] if each["name"] == main), {})
        probes = self.rows_of(main, spurious).query("significant")["probe"].tolist()
        return {key: own.get(key) for key in ("recall", "false_alarm_rate")} | {"probes": probes}

    def plan_of(self, main: str, spurious: str) -> dict[str, Any] | None:
        """SPIRE's plan, where the scan's counts settle it."""
        rows, model = self.rows_of(main, spurious), self.summary["model"]
        if rows.empty or model["task"] != "multilabel":
            return None
        counts = Counts(*(int(rows[f"train_{split}_images"].iloc[0]) for split in Counts._fields))
        objects = self.summary["data"]["objects"]
        return plan_for(counts, main in objects and spurious in objects).describe()

    def outcomes(self, main: str, spurious: str, probe: str = "hide") -> pd.DataFrame:
        """What happened on each photo of a pair."""
        return self._result.table("outcomes", main=main, spurious=spurious, probe=probe)

    def cases(self, row: Mapping[Any, Any]) -> pd.DataFrame:
        """A pair's usable photos in the scan's seeded order, with whether each `flipped`."""
        outcomes = self.outcomes(row["main"], row["spurious"], row["probe"])
        cases = outcomes[outcomes["left_out"].isna()]
        return cases.assign(flipped=(cases["edited_detected"] != cases["original_detected"]).astype(bool))

    def clearest_cases(self, row: Mapping[Any, Any], count: int) -> list[dict]:
        cases = self.cases(row)
        moved = {
            view: (cases[f"{view}_probability"] - cases["original_probability"]).abs() for view in ("test", "control")
        }
        return cases.loc[
            (moved["test"] - moved["control"] + cases["flipped"]).fillna(-1).nlargest(count).index
        ].to_dict("records")


class Repair(ResultView):
    @property
    def patterns(self) -> list[dict[str, Any]]:
        return self.summary["patterns"]

    @property
    def weights(self) -> Path:
        return self._result.path / self.summary["weights_file"]

    def input_paths(self) -> set[Path]:
        """The files, other than photos, that the repair was made from."""
        paths = set(self._result.table("inputs")["path"]) - set(self._result.table("photos")["path"])
        return {resolve_path(self._folder.path, path).resolve() for path in paths}

    def photo_weights(self) -> pd.DataFrame:
        """A weight for each training photo, under which the labelled patterns are no clue."""
        return self._result.table("weights")

    def table(self) -> pd.DataFrame:
        """A row for each pattern and each of before, control and after."""
        return pd.DataFrame(
            {key: pattern[key] for key in ("main", "spurious", "strategy", "conclusion")}
            | {"model": model}
            | {key: value for key, value in pattern[model].items() if key != "intervals"}
            for pattern in self.patterns
            for model in ("before", "control", "after")
        )

    def changed_photos(self, main: str, spurious: str) -> pd.DataFrame:
        """The scoring photos that the repair put right (`fixed`) or wrong."""
        photos = self._result.table("answers")
        return photos[(photos["main"] == main) & (photos["spurious"] == spurious)]


class Comparison(ResultView):
    """The audited model and another, on the same pictures."""

    @property
    def patterns(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["patterns"])

    @property
    def slices(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["slices"])
