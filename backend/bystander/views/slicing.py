"""Stored slices and concepts, ready to read and to show."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from bystander.causes.gap import Responses
from bystander.config import load_config
from bystander.data.names import folded
from bystander.files import digest_of
from bystander.loading.results import ModelProvenance
from bystander.slices.cohorts import FALSE_ALARMS, MISSES
from bystander.slices.naming import caption_keywords
from bystander.slices.results import COLUMN_FIGURES, ConceptSummary, SliceFigures, SlicingSummary, answer_key
from bystander.verdicts import ATTRIBUTE, COPY, YES, SavedSlice
from bystander.views.results import ResultView

KEYWORD_PHOTOS = 10
S = TypeVar("S", bound=ModelProvenance)
COLUMNS = [
    *("id", "label", "side", "caption", "words", "photos", "source", "cause", "lacks", "phrases", "size", "measured"),
    *("held_out", "accuracy", "accuracy_low", "accuracy_high", "class_accuracy", "usual", "usual_accuracy"),
    *("usual_photos", "drop", "drop_low", "confirmed", "p_value", "mistaken_for", "mistaken_share", "common_in"),
    *("common_share", "retrieved", "retrieved_accuracy", "saved"),
]


class Answered(ResultView[S]):
    """A result that holds the model's answers on the photos that it was not trained on."""

    uses_masks = False

    @cached_property
    def _answers(self) -> pd.DataFrame:
        return self._result.table("answers").drop_duplicates(["photo", "label"])

    @cached_property
    def _predicted(self) -> pd.Series:
        if "said" in self._answers:
            return self._answers.drop_duplicates("photo").set_index("photo")["said"]
        detected = self._answers[self._answers["detected"]].sort_values("probability", ascending=False)
        return detected.drop_duplicates("photo").set_index("photo")["label"]

    def cohort(self, label: str, side: str = MISSES) -> pd.DataFrame:
        """The photos with a class, or for false alarms those without it, by digest."""
        pool = self.photos[self.photos["slicing"] | self.photos["confirming"]]
        own = self._answers[self._answers["label"] == label].set_index("photo").reindex(pool.index)
        has, detected = own["has"].eq(True), own["detected"].eq(True)
        answers = pool.assign(correct=has == detected, detected=detected, probability=own["probability"])
        belongs = has == (side == MISSES)
        if "unknown" in own:
            belongs &= own["unknown"].ne(True)
        return answers.assign(predicted=self._predicted.reindex(pool.index))[belongs]

    def measure(self, label: str, side: str, photos: Sequence[str]) -> SliceFigures:
        """Against the rest of its class."""
        cohort = self.cohort(label, side)
        member = cohort.index.isin(photos)
        return SliceFigures.of(Responses(cohort["correct"].to_numpy(), cohort["group"].to_numpy()), member, ~member)


class Slicing(Answered[SlicingSummary]):
    summary_type = SlicingSummary

    def changes(self, has_module: bool = False) -> list[str]:
        changes = super().changes(has_module)
        return changes if load_config(self._folder.path).facets == self.summary.facets else [*changes, "[facets]"]

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        return {row["id"]: row["photos"].tolist() for row in self._result.table("members").to_dict("records")}

    def found_slice(self, slice_id: str) -> SavedSlice | None:
        if (found := next((each for each in self.summary.slices if each.id == slice_id), None)) is None:
            return None
        photos = self._members[slice_id]
        return SavedSlice(**dict(found), words=None, photos=photos, clip=self.summary.clip)

    def slices(self) -> pd.DataFrame:
        """Ranked, and then those that were kept or judged outside this slicing, measured on its answers."""
        rows = [dict(found) | {"photos": self._members[found.id], "saved": False} for found in self.summary.slices]
        for saved in self._folder.verdicts.saved_slices().values():
            if saved.id not in self._members:
                figures = self.measure(saved.label, saved.side, saved.photos)
                rows.append(dict(saved) | figures.as_json() | {"phrases": [], "confirmed": False, "saved": True})
        return pd.DataFrame(rows, columns=COLUMNS)

    def by_column(self) -> pd.DataFrame:
        """Accuracy for each class and each value of each column, the surest drop first."""
        has_table = self._result.has_table("columns")
        return self._result.table("columns") if has_table else pd.DataFrame(columns=COLUMN_FIGURES)

    def copies(self) -> pd.DataFrame:
        """Each near-duplicate `photo` and its earlier `twin`, by digest, and whether that `stands` or was denied."""
        rows = [(*topic.names, view.verdict == YES) for topic, view in self._folder.verdicts.answered(COPY).items()]
        table = pd.DataFrame(sorted(rows), columns=["photo", "twin", "stands"])
        return table[table["photo"].isin(self.photos.index) & table["twin"].isin(self.photos.index)]

    def with_paths(self, slices: pd.DataFrame) -> pd.DataFrame:
        """With `keywords`, and with the files' paths as `images` in place of the photos' digests."""
        images = list(map(self.paths_of, slices["photos"]))
        keywords = list(map(self.keywords, slices["label"], slices["photos"]))
        return slices.drop(columns="photos").assign(keywords=keywords, images=images)

    def keywords(self, label: str, photos: Sequence[str]) -> list[str]:
        """What the sentence captions of a slice's first photos share."""
        return caption_keywords([text for text, _ in self.captions(photos[:KEYWORD_PHOTOS]).values()], label)

    def points(self, label: str, side: str) -> pd.DataFrame:
        """The class's map: `x` and `y` by digest."""
        points = self._result.table("points")
        return points[(points["label"] == label) & (points["side"] == side)].drop_duplicates("photo").set_index("photo")

    def captions(self, photos: Sequence[str]) -> dict[str, tuple[str, bool]]:
        """Each photo's caption, where it has one, and whether that is generated."""
        generated = {photo: (text, True) for photo, text in self._folder.descriptions.captions(photos).items()}
        return generated | {
            photo: (self._own_captions[photo], False) for photo in photos if photo in self._own_captions
        }

    @cached_property
    def _own_captions(self) -> dict[str, str]:
        return dict(self._result.table("captions").itertuples(index=False))

    def heat_maps(self, label: str, photo: str) -> dict[str, np.ndarray]:
        """Grad-CAM of each model's answer, as far as it has been made. Format 1 drew that of the true class."""
        models = {"audited": self.summary.model.digest, "amplified": self.summary.amplifier.digest}
        for key, mark in ((answer_key(label), ""), (label, ", for the true class")):
            found = {
                name + mark: self._folder.descriptions.heat_map(digest, key, photo) for name, digest in models.items()
            }
            if drawn := {name: heat for name, heat in found.items() if heat is not None}:
                return drawn
        return {}


class Concept(Answered[ConceptSummary]):
    """Which photos show something that was asked for in words, or that a slice stands for."""

    summary_type = ConceptSummary

    @property
    def name(self) -> str:
        return self.summary.concept

    def matches(self) -> pd.DataFrame:
        """Every photo by digest, the best match first, with people's corrections in `present`."""
        table = self._result.table("odds").set_index("photo").sort_values("odds", ascending=False, kind="stable")
        said = pd.Series(self._folder.verdicts.newest_under(ATTRIBUTE, self.name), dtype=object).reindex(table.index)
        return table.assign(present=np.where(said.notna(), said == YES, table["odds"] > 0), corrected=said.notna())

    def by_class(self) -> pd.DataFrame:
        """Each class's accuracy with and without the concept, the largest difference first."""
        matching, rows = self.matches().query("present").index.tolist(), []
        for label in self.summary.model.classes:
            for side in (MISSES, FALSE_ALARMS) if self.summary.model.task == "multilabel" else (MISSES,):
                found = self.measure(label, side, matching)
                others = len(self.cohort(label, side)) - found.size
                without = (
                    (found.usual_accuracy if found.size else self.cohort(label, side)["correct"].mean())
                    if others
                    else None
                )
                rows.append((label, side, found.size, found.accuracy, others, without))
        table = pd.DataFrame(rows, columns=["label", "side", "with", "accuracy_with", "without", "accuracy_without"])
        table = table.astype({"accuracy_with": float, "accuracy_without": float})
        gap, fewer = table["accuracy_without"] - table["accuracy_with"], table[["with", "without"]].min(axis=1)
        return table.loc[(gap * np.sqrt(fewer)).sort_values(ascending=False, kind="stable").index].reset_index(
            drop=True
        )

    def _id_of(self, label: str, side: str) -> str:
        """The same for these words in any letter case."""
        wanted, saved = (label, side, folded(self.name)), self._folder.verdicts.saved_slices().values()
        kept = (each.id for each in saved if (each.label, each.side, folded(each.words or "")) == wanted)
        return next(kept, digest_of("asked", *wanted)[:8])

    def as_slice(self, label: str, side: str) -> SavedSlice:
        matches = self.matches()
        photos = matches.index[matches["present"] & matches.index.isin(self.cohort(label, side).index)].tolist()
        figures = self.measure(label, side, photos)
        return SavedSlice(
            id=self._id_of(label, side),
            label=label,
            side=side,
            caption=self.name,
            words=self.name,
            photos=photos,
            helps=(figures.drop or 0) < 0,
            clip=self.summary.clip,
        )
