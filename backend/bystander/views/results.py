"""Stored results, ready to read and to show."""

import io
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from bystander.config import IN_MEMORY, load_config, resolve_path
from bystander.data.geometry import Frame
from bystander.data.masks import Mask
from bystander.data.photos import UnusablePhoto
from bystander.edits.edit import Edit, Paste, Picture
from bystander.edits.fills import GREY
from bystander.errors import BystanderError
from bystander.loading.results import ModelProvenance, Provenance
from bystander.models.card import Card, card_path, read_card_beside
from bystander.patterns.results import ScanSummary
from bystander.release.results import CheckSummary, ComparisonSummary
from bystander.repair.results import MODELS, RepairedPattern, RepairSummary
from bystander.store.folder import AuditFolder
from bystander.store.inputs import changed_folders, changed_inputs, repointed_inputs, restored_photos, settings_of
from bystander.store.results import Damaged, Result
from bystander.store.thumbnails import decode_thumbnail, thumbnail_key
from bystander.store.weights import read_weights, whole_weights
from bystander.verdicts import PairDetails, copies_stamp
from bystander.views.pair_listing import PairListing

FRAMES_KEPT = 128
WEIGHED_FOR_COVER, MOST_COVER = 48, 0.7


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

    def paths_of(self, photos: Iterable[str]) -> list[str]:
        return [self.resolved(self._paths[photo]) for photo in photos if photo in self._paths]

    def resolved(self, stored_path: str) -> str:
        return stored_path if stored_path.startswith("/") else str(resolve_path(self._folder.path, stored_path))

    @cached_property
    def _paths(self) -> dict[Hashable, str]:
        return self.photos["path"].to_dict()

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
        if self._result.has_table("other_inputs"):
            changes += changed_inputs(self._result.table("other_inputs"), path)
        return list(dict.fromkeys(changes + changed_inputs(stamps, path) + changed_folders(summary.folders, path)))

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

    def __init__(self, folder: AuditFolder, result: Result) -> None:
        super().__init__(folder, result)
        # The scan that goes on makes regions of its own, which do not outdate its first findings.
        self.uses_masks = not self.summary.early

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._result.table("patterns")

    def rows_of(self, main: str, spurious: str) -> pd.DataFrame:
        """A row for each probe, the surest first."""
        return self.pairs.iloc[self._places.get((main, spurious), [])]

    @cached_property
    def _places(self) -> dict[Any, Any]:
        return self.pairs.groupby(["main", "spurious"], sort=False).indices

    @cached_property
    def causes(self) -> list[str]:
        return self.pairs["spurious"].unique().tolist()

    @cached_property
    def listing(self) -> PairListing:
        return PairListing(self.pairs)

    def boxes(self, main: str, photos: list[str]) -> dict[str, list[Mask]]:
        """Where Main lies in each photo's frame, as far as that is known."""
        found: dict[str, list[Mask]] = {}
        if photos and self._result.has_table("boxes"):
            geometry = self.summary.geometry
            for box in self._result.table("boxes", main=main, photo=photos).to_dict("records"):
                found.setdefault(box["photo"], []).append(mask := np.zeros((geometry.height, geometry.width), bool))
                mask[box["top"] : box["bottom"], box["left"] : box["right"]] = True
        return found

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
        control_base = cases["other_original_score"].fillna(cases["original_score"])
        return cases.assign(
            control_is_elsewhere=cases["other_original_probability"].notna(),
            control_base_probability=cases["other_original_probability"].fillna(cases["original_probability"]),
            control_base_detected=cases["other_original_detected"].astype("boolean").fillna(cases["original_detected"]),
            test_change=cases["test_score"] - cases["original_score"],
            control_change=cases["control_score"] - control_base,
        )

    def ranked_cases(self, row: Mapping[Any, Any]) -> pd.DataFrame:
        """The clearest first: the edit changes the answer, the control does not, and the photo is unseen."""
        cases = self.cases(row)
        by_probability = (cases["test_probability"] - cases["original_probability"]).abs() - (
            cases["control_probability"] - cases["control_base_probability"]
        ).abs()
        beyond = cases["test_change"] - cases["control_change"]
        way = 1 if beyond.mean() >= 0 else -1
        # A control that moves the other way widens the gap, and shows nothing of Spurious.
        margin = (way * cases["test_change"] - cases["control_change"].abs()).fillna(by_probability)
        holds = (cases["control_detected"] == cases["control_base_detected"]).fillna(False).astype(bool)
        is_clear = holds & (margin > 0)
        keys = pd.DataFrame(
            {
                "shows it": is_clear & cases["flipped"],
                "clear": is_clear,
                "unseen": cases["unseen"],
                "control beside it": ~cases["control_is_elsewhere"],
                "flipped": cases["flipped"],
                "margin": margin + 4 * by_probability,
            }
        )
        ranked = cases.loc[keys.sort_values(list(keys), ascending=False, kind="stable").index]
        # A paste that leaves nothing of the photo shows only that the model knows the other one.
        first = ranked.head(WEIGHED_FOR_COVER)
        covering = first.index[[_covers_the_photo(text) for text in first["edited_edit"]]]
        behind = ranked.index.isin(covering) | ~is_clear[ranked.index].to_numpy()
        return ranked.iloc[behind.argsort(kind="stable")]


def _covers_the_photo(text: str) -> bool:
    edit = Edit.from_text(text)
    return isinstance(edit, Paste) and edit.blended and edit.pixels.mean() > MOST_COVER


class Repair(ResultView[RepairSummary]):
    summary_type = RepairSummary

    def __init__(self, folder: AuditFolder, result: Result) -> None:
        super().__init__(folder, result)
        # Its card and companions lie beside it, whether or not it is packed.
        self.stored_weights = result.path / self.summary.weights_file
        try:
            self.card: Card | None = read_card_beside(self.stored_weights)
        except BystanderError as error:
            raise Damaged(card_path(self.stored_weights)) from error

    @property
    def patterns(self) -> list[RepairedPattern]:
        return self.summary.patterns

    @property
    def weights(self) -> Path:
        """Refused where the file is not whole."""
        return whole_weights(self.stored_weights, self.summary.weights_sha256)

    def read_weights(self) -> bytes:
        """As `weights`, but a packed file stays packed."""
        return read_weights(self.stored_weights, self.summary.weights_sha256)

    @property
    def weights_stamp(self) -> list[int]:
        """Changes with the file."""
        return [path.stat().st_mtime_ns for path in self._result.path.glob(f"{self.summary.weights_file}*")]

    @property
    def suffix(self) -> str:
        return Path(self.summary.weights_file).suffix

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
        """The scoring photos that the repair put right (`fixed`) or wrong, the most telling first."""
        photos = self._result.table("answers")
        photos = photos[(photos["main"] == main) & (photos["spurious"] == spurious)]
        moved = (photos["after_probability"] - photos["before_probability"]).abs()
        return photos.iloc[(-moved - (photos["has_main"] | photos["has_spurious"])).argsort(kind="stable")]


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
