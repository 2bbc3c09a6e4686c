"""Stored slices and concepts, ready to read and to show."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from bystander.audit.views import ResultView
from bystander.config import resolve_path
from bystander.files import digest_of
from bystander.loading.results import ModelProvenance
from bystander.slices.cohorts import FALSE_ALARMS, MISSES
from bystander.slices.measuring import measure_slice
from bystander.slices.naming import caption_keywords
from bystander.slices.results import ConceptSummary, SliceFigures, SlicingSummary
from bystander.verdicts import ATTRIBUTE, YES, SavedSlice

KEYWORD_PHOTOS = 10
S = TypeVar("S", bound=ModelProvenance)
COLUMNS = [
    *("id", "label", "side", "caption", "words", "photos"),
    *("phrases", "size", "measured", "held_out", "accuracy", "accuracy_low", "accuracy_high", "class_accuracy"),
    *("drop", "drop_low", "confirmed", "p_value", "retrieved", "retrieved_accuracy", "saved"),
]


class Answered(ResultView[S]):
    """A result that holds the model's answers on the photos that it was not trained on."""

    uses_masks = False

    @cached_property
    def _answers(self) -> pd.DataFrame:
        return self._result.table("answers").drop_duplicates(["photo", "label"])

    @cached_property
    def _predicted(self) -> pd.Series:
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
        cohort = self.cohort(label, side)
        if not (member := cohort.index.isin(photos)).any():
            return SliceFigures(size=0, measured=0)
        return measure_slice(member, *(cohort[key].to_numpy() for key in ("correct", "confirming", "group")))


class Slicing(Answered[SlicingSummary]):
    summary_type = SlicingSummary

    @cached_property
    def _found(self) -> dict[str, SavedSlice]:
        members = self._result.table("members").set_index("id")["photos"]
        return {
            found.id: SavedSlice(
                **dict(found),
                words=None,
                photos=members[found.id].tolist(),
                balanced_accuracy=_balanced_accuracy(found),
                clip=self.summary.clip,
            )
            for found in self.summary.slices
        }

    def found_slice(self, slice_id: str) -> SavedSlice | None:
        return self._found.get(slice_id)

    def slices(self) -> pd.DataFrame:
        """Ranked, and then those that were kept or judged outside this slicing, measured on its answers."""
        rows = [dict(found) | dict(self._found[found.id]) | {"saved": False} for found in self.summary.slices]
        for saved in self._folder.verdicts.saved_slices().values():
            if saved.id not in self._found:
                figures = self.measure(saved.label, saved.side, saved.photos)
                rows.append(dict(saved) | figures.as_json() | {"phrases": [], "confirmed": False, "saved": True})
        return pd.DataFrame(rows, columns=COLUMNS)

    def with_paths(self, slices: pd.DataFrame) -> pd.DataFrame:
        """With `keywords`, and with the files' paths as `images` in place of the photos' digests."""
        paths = self.photos["path"].to_dict()
        images = [
            [str(resolve_path(self._folder.path, paths[photo])) for photo in photos if photo in paths]
            for photos in slices["photos"]
        ]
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
        """Grad-CAM of the `audited` and the `amplified` model, as far as they have been made."""
        models = {"audited": self.summary.model.digest, "amplified": self.summary.amplifier.digest}
        found = {name: self._folder.descriptions.heat_map(digest, label, photo) for name, digest in models.items()}
        return {name: heat for name, heat in found.items() if heat is not None}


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
        present, rows = self.matches()["present"], []
        for label in self.summary.model.classes:
            for side in (MISSES, FALSE_ALARMS) if self.summary.model.task == "multilabel" else (MISSES,):
                correct = self.cohort(label, side)["correct"]
                shows = present[correct.index]
                rows.append((label, side, shows.sum(), correct[shows].mean(), (~shows).sum(), correct[~shows].mean()))
        table = pd.DataFrame(rows, columns=["label", "side", "with", "accuracy_with", "without", "accuracy_without"])
        gap, fewer = table["accuracy_without"] - table["accuracy_with"], table[["with", "without"]].min(axis=1)
        return table.loc[(gap * np.sqrt(fewer)).sort_values(ascending=False, kind="stable").index].reset_index(
            drop=True
        )

    def as_slice(self, label: str, side: str) -> SavedSlice:
        matches = self.matches()
        photos = matches.index[matches["present"] & matches.index.isin(self.cohort(label, side).index)].tolist()
        figures = self.measure(label, side, photos)
        return SavedSlice(
            id=digest_of(label, side, self.name)[:8],
            label=label,
            side=side,
            caption=self.name,
            words=self.name,
            photos=photos,
            balanced_accuracy=_balanced_accuracy(figures),
            helps=(figures.drop or 0) < 0,
            clip=self.summary.clip,
        )


def _balanced_accuracy(figures: SliceFigures) -> float | None:
    """The mean of a slice's accuracy and that of the rest of its class, which `check` holds a new model to."""
    return None if figures.accuracy is None else figures.accuracy + (figures.drop or 0) / 2
