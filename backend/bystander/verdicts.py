"""What people say of findings, as values."""

import getpass
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from bystander.files import digest_of
from bystander.models.results import Accuracy, Cost, Rate
from bystander.records import Record

SPURIOUS, VALID, YES, NO = "spurious", "valid", "yes", "no"
# What is judged spurious or valid.
PAIR, SLICE = "pair", "slice"
# What is answered yes or no: keep this slice; this photo shows that concept; this made mask is right.
KEPT, ATTRIBUTE, MASK = "kept", "attribute", "mask"
# Not a person's word, but the figures of the model that they judged, which must travel with it.
BASELINE = "baseline"
# Answered yes or no too: this region is a thing. Its details define it.
REGION = "region"
# Likewise: these two photos, by digest, are near-duplicates. The second is of the earlier split.
COPY = "copy"
# The author of a region or a copy as it was found.
FINDER = "(found by a scan)"
# About another topic, whose kind and names are its names: take back the author's last verdict; set their note.
UNDO, NOTE = "undo", "note"
KINDS = (PAIR, SLICE, KEPT, ATTRIBUTE, MASK, BASELINE, REGION, COPY, UNDO, NOTE)


def default_author() -> str:
    try:
        return os.environ.get("BYSTANDER_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "reviewer"


def copies_stamp(copies: Collection[tuple[str, ...]]) -> str | None:
    return digest_of(sorted(copies)) if copies else None


class Baseline(Record):
    # The model's digest.
    model: str
    accuracy: Accuracy


class SavedCause(Record):
    """What it takes to measure a finding's cause again, on other photos and another model."""

    kind: str
    # Whether the usual photos have it: those of `classes`, and the others. None for a side that it says nothing of.
    classes: list[str]
    usual: tuple[bool | None, bool | None]
    key: str | None = None
    detector: str | None = None
    # The CLIP that tells which photos have a facet's value.
    clip: str | None = None
    # Of the model that was judged.
    cost: Cost | None = None


class PairDetails(Record):
    """What a verdict on a pair keeps for the gate."""

    recall: Rate | None = None
    false_alarm_rate: Rate | None = None
    # The probes that showed the pattern.
    probes: list[str] = []
    # How often each probe's control flipped the answer.
    control_rates: dict[str, Rate] = {}
    # The digest of the model that was judged.
    model: str | None = None
    # Where the pair was a finding.
    cause: SavedCause | None = None
    # Where the verdict was on the whole finding: the other pairs, and the slices by id, that it stands for too.
    covers: list[tuple[str, ...]] = []


class SavedSlice(Record):
    """What a verdict keeps of its slice, so that it outlives the slicing."""

    id: str
    label: str
    side: str
    caption: str
    words: str | None
    photos: list[str]
    # Up to format 2: the mean of its accuracy and that of the rest of its class.
    balanced_accuracy: Rate | None = None
    # Whether the model did better on it than on the rest of its class.
    helps: bool = False
    # The CLIP that tells which photos show it, and the digest of the model that was judged.
    clip: str | None = None
    model: str | None = None
    # Where a column, a region or a look tells instead: which, and whether the slice is the photos that lack it.
    cause: str | None = None
    lacks: bool = False
    # As for a pair.
    cost: Cost | None = None
    covers: list[tuple[str, ...]] = []


class SavedRegion(Record):
    """All that it takes to find a region in any photo. Regions of one name are one object."""

    name: Annotated[str, Field(min_length=1)]
    # The name that it had before any merging.
    own_name: Annotated[str, Field(min_length=1)]
    # Whether it is the class itself, which is protected, and never Spurious.
    is_class: bool
    detector: Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{4})+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")]

    @property
    def id(self) -> str:
        return digest_of(self.detector)[:12]


@dataclass(frozen=True)
class Topic:
    """What a verdict is about: a pair, by its two names, or a slice, by its id."""

    kind: str
    names: tuple[str, ...]

    @classmethod
    def pair(cls, main: str, spurious: str) -> "Topic":
        return cls(PAIR, (main, spurious))

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Topic":
        """A pair has two, and a slice its id."""
        return cls(PAIR if len(names) == 2 else SLICE, tuple(names))

    def under(self, kind: str) -> "Topic":
        """The topic of an UNDO or a NOTE on this one."""
        return Topic(kind, (self.kind, *self.names))

    @property
    def subject(self) -> "Topic":
        return Topic(self.names[0], self.names[1:]) if self.kind in (UNDO, NOTE) else self


@dataclass(frozen=True)
class Verdict:
    topic: Topic
    # None withdraws the author's earlier verdict.
    verdict: str | None
    author: str
    note: str
    time: str
    # The fields of a PairDetails, a SavedSlice or a Baseline.
    details: dict[str, Any] | None = None

    @property
    def main_and_spurious(self) -> tuple[str, str]:
        """A slice stands as its class and its caption."""
        if self.topic.kind == PAIR:
            return self.topic.names[0], self.topic.names[1]
        saved = SavedSlice.model_validate(self.details)
        return saved.label, saved.caption

    @property
    def slice_id(self) -> str | None:
        return self.topic.names[0] if self.topic.kind == SLICE else None


def with_covered(standing: Mapping[Topic, list[Verdict]], renamed: Mapping[str, str]) -> dict[Topic, list[Verdict]]:
    """Add what the verdicts on whole findings stand for. A topic's own verdict comes first.

    `renamed` leads from the former names of regions to their present ones.
    """
    covered = {
        Topic.of_names([names[0], *(renamed.get(name, name) for name in names[1:])]): views
        for views in reversed(list(standing.values()))
        for names in (views[0].details or {}).get("covers", ())
    }
    return dict(standing) | {topic: views for topic, views in covered.items() if topic not in standing}


def deciding_words(standing: Mapping[Topic, list[Verdict]]) -> list[tuple[tuple[str, ...], str]]:
    return sorted((topic.names, views[0].verdict or "") for topic, views in standing.items())
