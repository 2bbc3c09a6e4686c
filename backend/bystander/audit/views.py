"""Stored results, ready to read and to show."""

import io
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from bystander.config import IN_MEMORY, load_config, resolve_path
from bystander.data.geometry import Frame
from bystander.data.photos import UnusablePhoto
from bystander.edits.edit import Edit, Picture
from bystander.edits.fills import GREY
from bystander.loading.results import ModelProvenance, Provenance
from bystander.models.card import Card, read_card
from bystander.patterns.results import ScanSummary
from bystander.release.results import CheckSummary, ComparisonSummary
from bystander.repair.plans import Counts, PlanFacts, plan_for
from bystander.repair.results import MODELS, PlanSummary, RepairedPattern, RepairSummary
from bystander.store.folder import AuditFolder
from bystander.store.inputs import changed_folders, changed_inputs, repointed_inputs, restored_photos, settings_of
from bystander.store.results import Result
from bystander.store.thumbnails import decode_thumbnail, thumbnail_key
from bystander.verdicts import PairDetails, copies_stamp

FRAMES_KEPT = 128


S = TypeVar("S", bound=Provenance)


class ResultView(Generic[S]):
    summary_type: type[S]
    uses_masks = True

    def __init__(self, folder: AuditFolder, result: Result) -> None:
        self._folder = folder
        self._result = result
        self._frame = lru_cache(FRAMES_KEPT)(self._read_frame)
        self.id = result.id
        self.summary = result.summary(self.summary_type)

    @cached_property
    def photos(self) -> pd.DataFrame:
        """Name, path and split, indexed by the photo's digest."""
        return self._result.table("photos").drop_duplicates("digest").set_index("digest")

    def changes(self, has_module: bool = False) -> list[str]:
        """The inputs that are no longer what this result was computed from.

        `has_module` says that the audit was opened with a module, which stands in for the source in audit.toml.
        """
        summary, path, stamps = self.summary, self._folder.path, self._result.table("inputs")
        config, changes = load_config(path), []
        if settings_of(config, path) == summary.settings:
            changes += repointed_inputs(config, summary.paths, stamps, path)
        else:
            changes.append("audit.toml")
        if isinstance(summary, ModelProvenance) and config.model:
            is_module = has_module or config.model.source == IN_MEMORY
            if is_module != (summary.model.source == IN_MEMORY):
                changes.append("the model")
        if self.uses_masks and self._folder.made.fingerprint() != summary.made:
            changes.append("the made masks")
        if isinstance(summary, ModelProvenance) and copies_stamp(self._folder.verdicts.copies()) != summary.copies:
            changes.append("the near-duplicates")
        if self._result.has_table("missing"):
            changes += restored_photos(self._result.table("missing"), path)
        return changes + changed_inputs(stamps, path) + changed_folders(summary.folders, path)

    def picture(self, photo: str, edit: str | None = None) -> Frame:
        """The very pixels that the model was given; from a thumbnail where the photo is gone or changed."""
        picture = Picture(photo, Edit.from_text(edit) if edit else None)
        if picture.edit and not picture.edit.is_stored_whole:
            kept = self._result.table("pictures", photo=photo, edit=edit)["png"]
            return np.asarray(Image.open(io.BytesIO(kept.iloc[0])))
        return picture.render(self._frame)

    def _read_frame(self, digest: str) -> Frame:
        geometry = self.summary.geometry
        try:
            path = resolve_path(self._folder.path, str(self.photos.at[digest, "path"]))
            return geometry.read_frame(path, digest)
        except UnusablePhoto:
            for thumbnail in self._folder.thumbnails.get([thumbnail_key(digest, geometry)]).values():
                return decode_thumbnail(thumbnail)
        return np.full((geometry.height, geometry.width, 3), GREY, dtype=np.uint8)


class Scan(ResultView[ScanSummary]):
    summary_type = ScanSummary

    @cached_property
    def pairs(self) -> pd.DataFrame:
        table = self._result.table("patterns")
        # A scan of format 1 measured no shift.
        return table.assign(
            **{column: np.nan for column in ("shift", "shift_low", "shift_high") if column not in table}
        )

    def rows_of(self, main: str, spurious: str) -> pd.DataFrame:
        return self.pairs[(self.pairs["main"] == main) & (self.pairs["spurious"] == spurious)]

    def details_of(self, main: str, spurious: str) -> PairDetails:
        rows = self.rows_of(main, spurious)
        # A probe that takes only this model's mistakes has other photos under the gate.
        controlled = rows[rows["control_rate"].notna() & (rows["reach"] == 1)]
        rates = self.summary.accuracy.of_class(main)
        return PairDetails(
            recall=rates.recall if rates else None,
            false_alarm_rate=rates.false_alarm_rate if rates else None,
            probes=rows.loc[rows["significant"], "probe"].tolist(),
            control_rates=dict(zip(controlled["probe"], controlled["control_rate"], strict=True)),
        )

    def plan_of(self, main: str, spurious: str) -> PlanFacts | None:
        """SPIRE's plan, where the scan's counts settle it."""
        rows, objects = self.rows_of(main, spurious), self.summary.data.objects
        if rows.empty or self.summary.model.task != "multilabel":
            return None
        counts = Counts(*(int(rows[f"train_{split}_images"].iloc[0]) for split in Counts._fields))
        return plan_for(counts, main in objects and spurious in objects).facts()

    def examples(self, main: str, spurious: str) -> list[str]:
        """Some of Main's photos that have a region or a look, by digest."""
        if not self._result.has_table("examples"):
            return []
        return self._result.table("examples", main=main, spurious=spurious)["photo"].tolist()

    def outcomes(self, main: str, spurious: str, probe: str = "hide") -> pd.DataFrame:
        """What happened on each photo of a pair."""
        return self._result.table("outcomes", main=main, spurious=spurious, probe=probe)

    def cases(self, row: Mapping[Any, Any]) -> pd.DataFrame:
        """A pair's usable photos in the scan's seeded order, with whether each `flipped`."""
        outcomes = self.outcomes(row["main"], row["spurious"], row["probe"])
        cases = outcomes[outcomes["left_out"].isna()]
        cases = cases.assign(flipped=(cases["edited_detected"] != cases["original_detected"]).astype(bool))
        # What the control is held against: the photo itself, or the other photo that it was made in.
        other = cases.reindex(columns=["other_original_probability", "other_original_detected"])
        return cases.assign(
            control_is_elsewhere=other["other_original_probability"].notna(),
            control_base_probability=other["other_original_probability"].fillna(cases["original_probability"]),
            control_base_detected=other["other_original_detected"].astype("boolean").fillna(cases["original_detected"]),
        )

    def clearest_cases(self, row: Mapping[Any, Any], count: int) -> list[dict]:
        cases = self.cases(row)
        moved = {
            "test": (cases["test_probability"] - cases["original_probability"]).abs(),
            "control": (cases["control_probability"] - cases["control_base_probability"]).abs(),
        }
        return cases.loc[
            (moved["test"] - moved["control"] + cases["flipped"] - cases["control_is_elsewhere"] / 2)
            .fillna(-1)
            .nlargest(count)
            .index
        ].to_dict("records")


class PlanPreview(ResultView[PlanSummary]):
    summary_type = PlanSummary


class Repair(ResultView[RepairSummary]):
    summary_type = RepairSummary

    @property
    def patterns(self) -> list[RepairedPattern]:
        return self.summary.patterns

    @property
    def weights(self) -> Path:
        return self._result.path / self.summary.weights_file

    @property
    def card(self) -> Card | None:
        return read_card(self.weights)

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
            pattern.model_dump(include={"main", "spurious"})
            | {"strategy": pattern.strategy, "conclusion": pattern.conclusion, "model": model}
            | getattr(pattern, model).model_dump(exclude={"intervals"})
            for pattern in self.patterns
            for model in MODELS
        )

    def changed_photos(self, main: str, spurious: str) -> pd.DataFrame:
        """The scoring photos that the repair put right (`fixed`) or wrong."""
        photos = self._result.table("answers")
        return photos[(photos["main"] == main) & (photos["spurious"] == spurious)]


class Check(ResultView[CheckSummary]):
    summary_type = CheckSummary


class Comparison(ResultView[ComparisonSummary]):
    """The audited model and another, on the same pictures."""

    summary_type = ComparisonSummary

    @property
    def patterns(self) -> pd.DataFrame:
        return pd.DataFrame(pattern.as_json() for pattern in self.summary.patterns)

    @property
    def slices(self) -> pd.DataFrame:
        return pd.DataFrame(each.as_json() for each in self.summary.slices)
