"""One ranked list from all sources: which candidates are confirmed, and which are one and the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri
from scipy.stats import false_discovery_control

from bystander.progress import Progress, silent
from bystander.slices.candidates import Candidate, candidates_of
from bystander.slices.cohorts import MIN_PHOTOS, Pool, cohorts_of
from bystander.slices.facts import facts_candidates
from bystander.slices.mixture import Settings
from bystander.slices.naming import KEYWORDS, Vocabulary, is_of_people
from bystander.slices.partitions import Partition
from bystander.slices.results import BACKDROP, COLUMN, FACET, FACTS

# Among causes. It is under the usual rate, since one cause passes under several names, and each makes room for more.
FALSE_DISCOVERY_RATE = 0.015
# Among the classes, for a cause that has passed.
CLASS_RATE = 0.05
MIN_DROP, MIN_ERRORS = 0.05, 3
# Unconfirmed, it is listed only where the score is lower too.
PROMISING_P = 0.5
MAX_PER_CLASS = 10
# A slice adds nothing where the stronger ones hold this share of it, and it is not surely worse than they are.
COVERED, WORSE_BY, SURELY_WORSE_P = 0.6, 0.1, 0.001
# That share for a region, a look or FACTS, which often catch a part of the same cause and more besides.
VAGUE_COVERED = 0.4
# Where the evidence is close, the surer name wins. The user's own is the surest.
PREFERENCE = {COLUMN: 2.0, BACKDROP: 1.75, FACET: 1.5}


@dataclass(frozen=True)
class Slice:
    candidate: Candidate
    confirmed: bool
    other_names: list[str] = field(default_factory=list)

    @property
    def phrases(self) -> list[str]:
        return list(dict.fromkeys([self.candidate.name, *self.other_names, *self.candidate.keywords]))[:KEYWORDS]

    @property
    def weight(self) -> float:
        figures = self.candidate.figures
        return (figures.drop_low or 0) * np.sqrt(figures.size)


@dataclass(frozen=True)
class Findings:
    slices: list[Slice]
    settings: Settings
    # The classes with too few photos, and how many each has.
    too_few: dict[str, int]


def find_slices(
    pool: Pool, partitions: Sequence[Partition], vocabulary: Vocabulary, people: np.ndarray, progress: Progress = silent
) -> Findings:
    """`people` flags the photos that may be of people."""
    sizes = [(cohort, int(cohort.measured.sum())) for cohort in cohorts_of(pool)]
    too_few = {cohort.label: size for cohort, size in reversed(sizes) if size < MIN_PHOTOS}
    cohorts = [cohort for cohort, size in sizes if size >= MIN_PHOTOS]
    found, settings = facts_candidates(cohorts, vocabulary, people, progress)
    progress("Testing slices", 0, 0)
    found += [
        candidate
        for cohort in cohorts
        for partition in partitions
        for candidate in candidates_of(cohort, partition)
        if candidate.value.for_people or not is_of_people(people[cohort.rows], candidate.member)
    ]
    by_cohort = defaultdict(list)
    for each in _worse_than_usual(found):
        by_cohort[each.candidate.cohort.column, each.candidate.cohort.side].append(each)
    return Findings(_ranked([each for own in by_cohort.values() for each in _distinct(own)]), settings, too_few)


def _worse_than_usual(candidates: Sequence[Candidate]) -> list[Slice]:
    """A cause is tested first, over all classes by Simes's test; and then which classes it hurts."""
    causes = defaultdict(list)
    for each in candidates:
        causes[each.source, each.name].append(each)
    within = [
        false_discovery_control([each.p_value if each.is_held_out else 1 for each in own]) for own in causes.values()
    ]
    passed = false_discovery_control([q_values.min() for q_values in within]) <= FALSE_DISCOVERY_RATE
    return [
        Slice(each, bool(has_passed and q_value <= CLASS_RATE and drop >= MIN_DROP and each.errors >= MIN_ERRORS))
        for own, q_values, has_passed in zip(causes.values(), within, passed, strict=True)
        for each, q_value in zip(own, q_values, strict=True)
        if each.p_value < PROMISING_P and (drop := each.figures.drop or 0) > 0
    ]


def _strength(found: Slice) -> tuple[bool, bool, float]:
    """FACTS and the lack of a thing come last, as their names say least. With little evidence, the name decides."""
    candidate = found.candidate
    evidence = -float(ndtri(max(candidate.p_value, 1e-300))) if found.confirmed else 1 - candidate.p_value / 10
    is_vague = candidate.source == FACTS or candidate.value.lacks
    return found.confirmed, not is_vague, evidence * PREFERENCE.get(candidate.source, 1)


def _adds_nothing(candidate: Candidate, covered: np.ndarray) -> bool:
    if covered[candidate.shown].mean() < (COVERED if candidate.source in PREFERENCE else VAGUE_COVERED):
        return False
    drop = candidate.cohort.correct[covered].mean() - (candidate.figures.accuracy or 0)
    return bool(drop < WORSE_BY or candidate.p_value_against(covered) > SURELY_WORSE_P)


def _distinct(slices: Sequence[Slice]) -> list[Slice]:
    """Of one cohort. One that adds nothing becomes another name of the slice that holds most of it."""
    kept: list[Slice] = []
    for found in sorted(slices, key=_strength, reverse=True):
        own, others = found.candidate, [each.candidate for each in kept]
        covered = np.any([np.zeros_like(own.shown), *(other.shown for other in others)], axis=0)
        # Against each alone too: beside a milder slice, its own twin would seem to be less bad than it is.
        if any(_adds_nothing(own, photos) for photos in (covered, *(other.shown for other in others))):
            holder = max(kept, key=lambda each: (each.candidate.shown & own.shown).sum())
            if found.confirmed and holder.candidate.shown[own.shown].mean() >= COVERED:
                holder.other_names.append(own.name)
        elif own.name not in (other.name for other in others):
            kept.append(found)
    return kept[:MAX_PER_CLASS]


def _ranked(slices: Sequence[Slice]) -> list[Slice]:
    """The confirmed first. Those of one name are one finding, and stand together in the place of their worst."""
    findings = defaultdict(list)
    for each in sorted(slices, key=lambda each: (not each.confirmed, not each.candidate.is_held_out, -each.weight)):
        findings[each.confirmed, each.candidate.name].append(each)
    return [each for own in findings.values() for each in own]
