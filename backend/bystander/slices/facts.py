"""FACTS, as the finder of what no list foresees: from each class's mixture to a few named looks."""

from collections.abc import Iterator, Sequence

import numpy as np

from bystander.causes.gap import MIN_UNUSUAL
from bystander.eta import long_step
from bystander.progress import Progress, silent, tracked
from bystander.slices.candidates import Candidate
from bystander.slices.cohorts import Cohort
from bystander.slices.grouping import MIN_ERRORS, weak_parts
from bystander.slices.mixture import Settings, choose_settings, fit_mixture, starting_components
from bystander.slices.naming import Vocabulary, is_of_people, unit
from bystander.slices.partitions import Value
from bystander.slices.results import FACTS

CHOOSING_COHORTS = 3
CHOOSING_PHOTOS = 600
# In spreads of the other photos. Nearer to them than this, a photo is no member however faint the look.
MIN_DISTANCE = 2.0
TYPICAL_PHOTOS = 12


def facts_candidates(
    cohorts: Sequence[Cohort], vocabulary: Vocabulary, people: np.ndarray, progress: Progress = silent
) -> tuple[list[Candidate], Settings]:
    """`people` flags the photos of the pool that may be of people."""
    failing = [each for each in cohorts if _errors(each) >= MIN_ERRORS]
    progress("Choosing the mixture's settings", 0, 0)
    settings = settings_for(failing)
    candidates: list[Candidate] = []
    with long_step(0.95):
        for cohort in tracked(failing, "Slicing classes", progress):
            parts = weak_parts(cohort, components_of(cohort, settings).argmax(axis=1))
            candidates += _by_their_looks(cohort, parts, vocabulary, people[cohort.rows])
    return candidates, settings


def _errors(cohort: Cohort) -> int:
    return int((~cohort.correct & ~cohort.held_out).sum())


def settings_for(cohorts: Sequence[Cohort]) -> Settings:
    samples = []
    for cohort in sorted(cohorts, key=_errors, reverse=True)[:CHOOSING_COHORTS]:
        (looks, predictions), fitted = cohort.spaces, cohort.fitted(CHOOSING_PHOTOS)
        samples.append((looks[fitted], predictions[fitted]))
    return choose_settings(samples)


def components_of(cohort: Cohort, settings: Settings) -> np.ndarray:
    """The mixture's score for every photo of the cohort and every component."""
    (looks, predictions), fitted = cohort.spaces, cohort.fitted()
    spaces = looks[fitted], predictions[fitted]
    return fit_mixture(*spaces, starting_components(*spaces), settings).scores(looks, predictions)


def _by_their_looks(
    cohort: Cohort, parts: Sequence[np.ndarray], vocabulary: Vocabulary, people: np.ndarray
) -> Iterator[Candidate]:
    """The mixture knows which photos the amplified model gets wrong, so only a part's look decides who is in it."""
    embeddings, seen = cohort.pool.embeddings[cohort.rows], ~cohort.held_out
    weak = np.any([np.zeros_like(seen), *parts], axis=0)
    if not (seen & ~weak).any():
        return
    departures = embeddings - embeddings[seen & ~weak].mean(axis=0)
    looks = [_look_of(departures, part & seen, seen & ~weak) for part in parts]
    nearest = np.argmax([along for _, along, _ in looks], axis=0) if looks else None
    members = [(along >= least) & (nearest == place) for place, (_, along, least) in enumerate(looks)]
    usual, is_held_out = ~np.any([np.zeros_like(seen), *members], axis=0), bool(cohort.held_out.any())
    counted = cohort.held_out if is_held_out else cohort.measured
    for (direction, along, _), member in zip(looks, members, strict=True):
        if min((member & counted).sum(), (usual & counted).sum()) < MIN_UNUSUAL:
            continue
        typical = embeddings[np.argsort(-np.where(member, along, -np.inf))[: min(member.sum(), TYPICAL_PHOTOS)]]
        closest = vocabulary.closest(typical, direction, cohort.label, is_of_people(people, member))
        name, *keywords = (vocabulary.phrases[at].text for at in closest)
        clarity = along + departures @ vocabulary.directions[closest[0]]
        yield Candidate(cohort, FACTS, Value(name), member, usual, clarity, counted, is_held_out, None, tuple(keywords))


def _look_of(departures: np.ndarray, part: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Its direction, how far along it each photo lies, and how far a member must."""
    total = departures[part].sum(axis=0)
    along = departures @ unit(total)
    # Each by the direction of the rest, as a new photo would be: a few photos always lie far along their own mean.
    typical = (departures[part] * unit(total - departures[part])).sum(axis=1).mean()
    return unit(total), along, max(float(typical) / 2, MIN_DISTANCE * float(along[others].std()), 1e-6)
