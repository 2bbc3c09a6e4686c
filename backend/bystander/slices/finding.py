"""From a class's mixture to a few different, named and ranked slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bystander.progress import Progress, silent, tracked
from bystander.slices.cohorts import MIN_PHOTOS, Cohort, Pool, cohorts_of
from bystander.slices.grouping import MIN_ERRORS, weak_parts
from bystander.slices.measuring import confirmations, measure_slice, retrieval_test
from bystander.slices.mixture import Settings, choose_settings, fit_mixture, starting_components
from bystander.slices.naming import CAPTION_PHRASES, Vocabulary
from bystander.slices.results import Retrieval, SliceFigures

CHOOSING_COHORTS = 3
CHOOSING_PHOTOS = 1000


@dataclass(frozen=True)
class Slice:
    cohort: Cohort
    # Places in the cohort, the most typical first.
    members: np.ndarray
    phrases: list[str]
    figures: SliceFigures
    retrieval: Retrieval
    confirmed: bool = False

    @property
    def rows(self) -> np.ndarray:
        return self.cohort.rows[self.members]


@dataclass(frozen=True)
class Findings:
    slices: list[Slice]
    settings: Settings
    # The classes with too few photos, and how many each has.
    too_few: dict[str, int]


def find_slices(pool: Pool, vocabulary: Vocabulary, progress: Progress = silent) -> Findings:
    cohorts = list(cohorts_of(pool))
    too_few = {each.label: len(each.rows) for each in reversed(cohorts) if len(each.rows) < MIN_PHOTOS}
    failing = [each for each in cohorts if len(each.rows) >= MIN_PHOTOS and _errors(each) >= MIN_ERRORS]
    progress("Choosing the mixture's settings", 0, 0)
    settings = settings_for(failing)
    slices = [
        _described(cohort, member, vocabulary)
        for cohort in tracked(failing, "Slicing classes", progress)
        for member in _differently_named(
            cohort, weak_parts(cohort, components_of(cohort, settings).argmax(axis=1)), vocabulary
        )
    ]
    confirmed = confirmations([each.figures for each in slices], [each.retrieval for each in slices])
    slices = [replace(each, confirmed=flag) for each, flag in zip(slices, confirmed, strict=True)]
    ranked = sorted(
        slices, key=lambda each: (not each.confirmed, not each.figures.held_out, -(each.figures.drop_low or 0))
    )
    return Findings(ranked, settings, too_few)


def _errors(cohort: Cohort) -> int:
    return int((~cohort.correct & ~cohort.held_out).sum())


def settings_for(cohorts: Sequence[Cohort]) -> Settings:
    samples = []
    for cohort in sorted(cohorts, key=_errors, reverse=True)[:CHOOSING_COHORTS]:
        (looks, predictions), fitted = cohort.spaces(), cohort.fitted(CHOOSING_PHOTOS)
        samples.append((looks[fitted], predictions[fitted]))
    return choose_settings(samples)


def components_of(cohort: Cohort, settings: Settings) -> np.ndarray:
    """The mixture's score for every photo of the cohort and every component."""
    (looks, predictions), fitted = cohort.spaces(), cohort.fitted()
    spaces = looks[fitted], predictions[fitted]
    return fit_mixture(*spaces, starting_components(*spaces), settings).scores(looks, predictions)


def _contrast(cohort: Cohort, member: np.ndarray) -> np.ndarray:
    embeddings, seen = cohort.pool.embeddings, ~cohort.held_out
    return embeddings[cohort.rows[member & seen]].mean(axis=0) - embeddings[cohort.rows[~member & seen]].mean(axis=0)


def _differently_named(cohort: Cohort, parts: list[np.ndarray], vocabulary: Vocabulary) -> list[np.ndarray]:
    """Two parts are one finding where the first phrase of either stands in the other's caption."""
    kept: list[tuple[np.ndarray, list[int]]] = []
    for part in parts:
        own = vocabulary.closest(_contrast(cohort, part), cohort.label)[:CAPTION_PHRASES]
        twin = next((flags for flags, other in kept if own[0] in other or other[0] in own), None)
        if twin is None:
            kept.append((part.copy(), own))
        else:
            twin |= part
    return [flags for flags, _ in kept]


def _described(cohort: Cohort, member: np.ndarray, vocabulary: Vocabulary) -> Slice:
    embeddings, groups, held_out = cohort.pool.embeddings[cohort.rows], cohort.pool.groups[cohort.rows], cohort.held_out
    contrast = _contrast(cohort, member)
    along = embeddings @ contrast
    # A photo that joined by its prediction alone, and looks more like the rest of the class, is no member.
    member = member & (along >= (along[member & ~held_out].mean() + along[~member & ~held_out].mean()) / 2 - 1e-6)
    phrases = vocabulary.closest(contrast, cohort.label)
    likeness = embeddings[held_out] @ vocabulary.directions[phrases[:CAPTION_PHRASES]].sum(axis=0)
    figures = measure_slice(member, cohort.correct, held_out, groups)
    retrieval = retrieval_test(likeness, cohort.correct[held_out], groups[held_out], member[~held_out].mean())
    members = np.flatnonzero(member)
    typical_first = members[np.argsort(-along[members], kind="stable")]
    return Slice(cohort, typical_first, [vocabulary.texts[at] for at in phrases], figures, retrieval)
