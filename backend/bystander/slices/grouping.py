"""From a mixture's many components to a few findings that differ in how they look."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from bystander.slices.cohorts import Cohort
from bystander.slices.naming import unit

MIN_ERRORS = 2
MAX_PER_CLASS = 8
# Two sets of photos that depart from their class in directions closer than this show the same thing.
SAME_LOOK = 0.4
MIN_HALF = 10


def weak_parts(cohort: Cohort, assigned: np.ndarray) -> list[np.ndarray]:
    """Flags for the photos of each finding. Held-out photos join a finding, and have no say in it."""
    seen, wrong = ~cohort.held_out, ~cohort.correct
    departures = cohort.pool.embeddings[cohort.rows]
    departures = departures - departures[seen].mean(axis=0)
    usual = wrong[seen].mean()
    components = [assigned == number for number in np.unique(assigned[seen])]
    weak = [each for each in components if wrong[each & seen].mean() > usual]
    parts = [part for merged in _merged(weak, departures, seen) for part in _divided(merged, departures, seen)]
    surprise = np.array([(wrong[each & seen].mean() - usual) * np.sqrt((each & seen).sum()) for each in parts])
    kept = [at for at in np.argsort(-surprise, kind="stable") if surprise[at] > 0]
    return [parts[at] for at in kept if wrong[parts[at] & seen].sum() >= MIN_ERRORS][:MAX_PER_CLASS]


def _merged(parts: list[np.ndarray], departures: np.ndarray, seen: np.ndarray) -> list[np.ndarray]:
    totals = [departures[part & seen].sum(axis=0) for part in parts]
    while len(parts) > 1:
        directions = unit(np.array(totals))
        likeness = np.triu(directions @ directions.T, 1)
        first, second = map(int, np.unravel_index(likeness.argmax(), likeness.shape))
        if likeness[first, second] < SAME_LOOK:
            break
        parts[first] = parts[first] | parts.pop(second)
        totals[first] = totals[first] + totals.pop(second)
    return parts


def _divided(part: np.ndarray, departures: np.ndarray, seen: np.ndarray) -> list[np.ndarray]:
    """Components that were formed by prediction can hold two looks, and join them in one part."""
    if (part & seen).sum() < 2 * MIN_HALF:
        return [part]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        halves = KMeans(2, n_init=3, random_state=0).fit(departures[part & seen])
    first, second = unit(halves.cluster_centers_)
    if np.bincount(halves.labels_, minlength=2).min() < MIN_HALF or first @ second >= SAME_LOOK:
        return [part]
    nearer_first = halves.predict(departures) == 0
    return [each for half in (nearer_first, ~nearer_first) for each in _divided(part & half, departures, seen)]
