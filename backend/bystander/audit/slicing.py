"""Stored slices and concepts, ready to read and to show."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bystander.audit.views import ResultView
from bystander.files import digest_of
from bystander.slices.cohorts import FALSE_ALARMS, MISSES
from bystander.slices.measuring import measure_slice
from bystander.store.verdicts import ATTRIBUTE, YES

# What a verdict keeps of its slice, so that it outlives the slicing.
SAVED_KEYS = ("id", "label", "side", "caption", "words", "photos")
COLUMNS = [
    *SAVED_KEYS,
    *("phrases", "size", "measured", "held_out", "accuracy", "accuracy_low", "accuracy_high", "class_accuracy"),
    *("drop", "drop_low", "confirmed", "p_value", "retrieved", "retrieved_accuracy", "saved"),
]


class Answered(ResultView):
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
        return answers.assign(predicted=self._predicted.reindex(pool.index))[has == (side == MISSES)]

    def measure(self, label: str, side: str, photos: Sequence[str]) -> dict[str, Any]:
        cohort = self.cohort(label, side)
        if not (member := cohort.index.isin(photos)).any():
            return {"size": 0, "measured": 0}
        return measure_slice(member, *(cohort[key].to_numpy() for key in ("correct", "confirming", "group")))


class Slicing(Answered):
    @cached_property
    def _found(self) -> list[dict[str, Any]]:
        members = self._result.table("members").set_index("id")["photos"]
        return [each | {"photos": members[each["id"]].tolist(), "saved": False} for each in self.summary["slices"]]

    def slices(self) -> pd.DataFrame:
        """Ranked, and then those that were kept or judged outside this slicing, measured on its answers."""
        found = {each["id"] for each in self._found}
        saved = [
            each
            | self.measure(each["label"], each["side"], each["photos"])
            | {"phrases": [], "confirmed": False, "saved": True}
            for each in self._folder.verdicts.saved_slices().values()
            if each["id"] not in found
        ]
        return pd.DataFrame([{"words": None} | each for each in self._found + saved], columns=COLUMNS)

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
        models = {"audited": self.summary["model"]["digest"], "amplified": self.summary["amplifier"]["digest"]}
        found = {name: self._folder.descriptions.heat_map(digest, label, photo) for name, digest in models.items()}
        return {name: heat for name, heat in found.items() if heat is not None}


class Concept(Answered):
    """Which photos show something that was asked for in words, or that a slice stands for."""

    @property
    def name(self) -> str:
        return self.summary["concept"]

    def matches(self) -> pd.DataFrame:
        """Every photo by digest, the best match first, with people's corrections in `present`."""
        table = self._result.table("odds").set_index("photo").sort_values("odds", ascending=False, kind="stable")
        said = pd.Series(self._folder.verdicts.newest_under(ATTRIBUTE, self.name), dtype=object).reindex(table.index)
        return table.assign(present=np.where(said.notna(), said == YES, table["odds"] > 0), corrected=said.notna())

    def by_class(self) -> pd.DataFrame:
        """Each class's accuracy with and without the concept, the largest difference first."""
        present, rows = self.matches()["present"], []
        for label in self.summary["model"]["classes"]:
            for side in (MISSES, FALSE_ALARMS) if self.summary["model"]["task"] == "multilabel" else (MISSES,):
                correct = self.cohort(label, side)["correct"]
                shows = present[correct.index]
                rows.append((label, side, shows.sum(), correct[shows].mean(), (~shows).sum(), correct[~shows].mean()))
        table = pd.DataFrame(rows, columns=["label", "side", "with", "accuracy_with", "without", "accuracy_without"])
        gap, fewer = table["accuracy_without"] - table["accuracy_with"], table[["with", "without"]].min(axis=1)
        return table.loc[(gap * np.sqrt(fewer)).sort_values(ascending=False, kind="stable").index].reset_index(
            drop=True
        )

    def as_slice(self, label: str, side: str) -> dict[str, Any]:
        matches = self.matches()
        photos = matches.index[matches["present"] & matches.index.isin(self.cohort(label, side).index)].tolist()
        identity = digest_of(label, side, self.name)[:8]
        return dict(
            zip(SAVED_KEYS, (identity, label, side, self.name, self.name, photos), strict=True)
        ) | _balanced_accuracy(self.measure(label, side, photos))


def _balanced_accuracy(figures: Mapping[Any, Any]) -> dict[str, float | None]:
    """The mean of a slice's accuracy and that of the rest of its class, which `check` holds a new model to."""
    return {"balanced_accuracy": figures["accuracy"] + figures["drop"] / 2 if figures["measured"] else None}


def saved_details(row: Mapping[Any, Any]) -> dict[str, Any]:
    return (
        {key: row[key] for key in SAVED_KEYS}
        | _balanced_accuracy(row)
        | {"words": row["words"] if isinstance(row["words"], str) else None}
    )
