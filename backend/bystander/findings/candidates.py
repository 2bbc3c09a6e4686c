"""Which causes are worth measuring, and for which classes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd

from bystander.causes.cause import BACKGROUND_KIND, COLUMN_KIND, OBJECT_KIND, Cause
from bystander.findings.edited_photos import EditedPhotos
from bystander.findings.measurement import Measurement, Meter
from bystander.findings.sources import Search
from bystander.findings.targets import (
    MIN_CONTRAST,
    SIGN_AGAINST,
    SIGN_OF,
    Prevalence,
    Target,
    slice_target,
    slice_usual,
    target_of,
)
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Evidence
from bystander.patterns.survey import PairTest
from bystander.verdicts import SavedSlice

# Of those that only go with a class, and that no edit or slice has shown.
MAX_UNSHOWN = 300


@dataclass(eq=False)
class Candidate:
    target: Target
    measurement: Measurement
    # The slices that are its unusual photos, by id.
    slices: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.target.cause.key or self.target.spurious

    @property
    def topics(self) -> list[tuple[str, ...]]:
        """All that a verdict on it may have been given under, the usual one first."""
        target, classes = self.target, self.target.model.outputs.classes
        mains = classes if target.model.task == "multiclass" and len(classes) == 2 else target.classes
        is_column = target.cause.kind == COLUMN_KIND
        names = [] if target.slice_id else [target.spurious, *([target.spurious.partition("=")[0]] * is_column)]
        pairs = [*(edit.test.pair for edit in self.measurement.edits), *product(mains, names)]
        return list(dict.fromkeys([target.topic.names, *pairs, *((each,) for each in self.slices)]))


def significant_edits(patterns: pd.DataFrame | None) -> dict[str, list[EditedPhotos]]:
    """A scan's, by cause, the surest first."""
    edits = defaultdict(list)
    for row in [] if patterns is None else patterns[patterns["significant"]].to_dict("records"):
        if row["probe"] in PROBES:
            test = PairTest(row["main"], row["spurious"], row["probe"])
            edits[test.spurious].append(EditedPhotos(test, Evidence.of_row(row), True, reach=row["reach"]))
    return dict(edits)


def find_candidates(
    search: Search,
    meter: Meter,
    photos: np.ndarray,
    causes: Sequence[Cause],
    edits: Mapping[str, list[EditedPhotos]],
    slices: Iterable[SavedSlice],
) -> list[Candidate]:
    """Those that an edit shows, those that go with a class in train, and those of confirmed slices."""
    model, candidates = meter.model, []
    for cause in causes:
        by_finding: dict[str, list[EditedPhotos]] = defaultdict(list)
        for edit in edits.get(cause.name, ()):
            by_finding[edit.test.main if model.task == "multilabel" else ""].append(edit)
        for own in by_finding.values():
            usual = SIGN_AGAINST if own[0].evidence.direction == "negative" else SIGN_OF
            target = target_of(model, cause, own[0].test.main, usual)
            candidates.append(Candidate(target, meter.measure(target, photos, own)))
    shown = {(each.target.cause, each.target.main if model.task == "multilabel" else "") for each in candidates}
    # The scan tried the look of each family that fits best. The others are weaker measures of the same.
    families = {each.target.cause.look.family for each in candidates if each.target.cause.look}
    others = [cause for cause in causes if not (cause.look and cause.look.family in families)]
    for _, cause, main in sorted(_going_with_classes(meter, others), key=lambda each: -each[0])[:MAX_UNSHOWN]:
        if (cause, main if model.task == "multilabel" else "") not in shown:
            target = target_of(model, cause, main)
            candidates.append(Candidate(target, meter.measure(target, photos, [])))
    by_name = {cause.name: cause for cause in causes}
    for saved in (each for each in slices if each.label in model.outputs.classes):
        if named := by_name.get(saved.cause or saved.caption):
            target = target_of(model, named, saved.label, slice_usual(saved.side, saved.lacks))
        else:
            target = slice_target(search, saved)
        holder = next((each for each in candidates if _holds(each.target, target)), None)
        if holder is None:
            candidates.append(holder := Candidate(target, meter.measure(target, photos, [])))
        elif holder.target.usual[1] is None and target.main not in holder.target.classes:
            holder.target = replace(holder.target, classes=(*holder.target.classes, target.main))
            holder.measurement = meter.measure(holder.target, photos, [])
        holder.slices.append(saved.id)
    return candidates


def _going_with_classes(meter: Meter, causes: Sequence[Cause]) -> Iterator[tuple[float, Cause, str]]:
    """Annotated objects are left to their edits, which tell them from all else that is in the same scene."""
    model = meter.model
    for cause in (each for each in causes if each.kind not in (OBJECT_KIND, BACKGROUND_KIND)):
        contrast = Prevalence.of(model, cause).contrast
        for column in range(len(contrast)) if model.task == "multilabel" else [int(contrast.argmax())]:
            if contrast[column] >= MIN_CONTRAST and model.outputs.classes[column] != cause.name:
                yield float(contrast[column]), cause, model.outputs.classes[column]


def _holds(holder: Target, part: Target) -> bool:
    """Whether a slice is of this target's cause and of its unusual photos, or hurts another class in the same way."""
    if holder.cause is not part.cause or (holder.model.task == "multilabel" and holder.main != part.main):
        return False
    own = part.unusual & (part.has_main if part.usual[0] is not None else ~part.has_main)
    return holder.usual == part.usual if None in holder.usual else bool(holder.unusual[own].all())
