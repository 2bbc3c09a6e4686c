"""Holding a slice or a column, which no probe can edit: the model must do as well with it as without."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bystander.config import CheckConfig
from bystander.loading.model import LoadedModel
from bystander.release.limits import GATE_LEVEL, held_against, oriented, photos_to_settle
from bystander.release.results import FAIL, INCONCLUSIVE, PASS, SEVERITY, Finding, PatternCheck
from bystander.release.targets import Target
from bystander.slices.cohorts import MISSES
from bystander.statistics import MIN_IMAGES, Estimate, difference, rate
from bystander.verdicts import SPURIOUS, SavedSlice

MIN_PHOTOS = 10
REPAIR_ADVICE = (
    "Run `bystander mitigate`. If this is its repair, try a larger --budget, or add val photos of the weak group."
)
MORE_PHOTOS = "Add unseen photos of the smaller group."


@dataclass(frozen=True)
class _Cohort:
    """The photos with one class, or without it, parted by whether they show Spurious."""

    words: str
    correct: np.ndarray
    showing: np.ndarray
    rest: np.ndarray
    is_mains: bool = True
    # For the cohort that a slice was judged on, only a gap the way that it then ran counts.
    sign: int | None = None

    @property
    def fewer(self) -> int:
        return int(min(self.showing.sum(), self.rest.sum()))


@dataclass(frozen=True)
class _Held:
    finding: Finding
    images: int = 0
    gap: Estimate | None = None


def check_grouped_pattern(
    target: Target, model: LoadedModel, detected: np.ndarray, photos: np.ndarray, limits: CheckConfig
) -> PatternCheck:
    """`detected` is (photos, classes)."""
    usable = photos & target.known & ~target.defining
    cohorts = list(_cohorts(target, model, detected, usable))
    others = sum(not cohort.is_mains for cohort in cohorts)
    held = [each for cohort in cohorts if (each := _hold(cohort, model.data.groups, limits.limit, others))]
    if not any(cohort.is_mains and cohort.fewer >= MIN_PHOTOS for cohort in cohorts):
        reason = f"Too few unseen photos show {target.spurious}, or lack it, to tell."
        held.append(_Held(Finding(result=INCONCLUSIVE, reason=reason, advice=MORE_PHOTOS, photos_needed=MIN_IMAGES)))
    if isinstance(target.saved, SavedSlice) and (fell := _fall(target.saved, cohorts[-1])) > limits.recall_drop:
        held.append(
            _Held(
                Finding(
                    result=FAIL, reason=f"Accuracy on its whole class fell by {fell:.0%}.", advice="Check the weights."
                )
            )
        )
    worst = max(held, key=lambda each: (SEVERITY.index(each.finding.result), each.gap.high if each.gap else 1))
    return PatternCheck(
        **dict(worst.finding),
        main=target.main,
        spurious=target.spurious,
        slice=target.slice_id,
        probe="slice" if target.slice_id else "column",
        images=worst.images,
        excess=worst.gap.value if worst.gap else None,
        excess_high=worst.gap.high if worst.gap else None,
        verdict=SPURIOUS,
    )


def _cohorts(target: Target, model: LoadedModel, detected: np.ndarray, usable: np.ndarray) -> Iterator[_Cohort]:
    """A slice's own members come last."""
    classes, saved = model.outputs.classes, target.saved if isinstance(target.saved, SavedSlice) else None
    correct, present = model.labels == detected, target.present
    main, sign = classes.index(target.main), -1 if saved and saved.helps else 1
    for has_main in (True, False):
        chosen, words = usable & (target.has_main == has_main), f"{'with' if has_main else 'without'} {target.main}"
        was_judged = saved is not None and has_main == (saved.side == MISSES)
        yield _Cohort(words, correct[:, main], chosen & present, chosen & ~present, sign=sign if was_judged else None)
    # Under a softmax, what draws photos to Main takes them from the other classes.
    for column, name in enumerate(classes if model.task == "multiclass" and len(classes) > 2 else ()):
        if column != main:
            chosen = usable & model.labels[:, column]
            yield _Cohort(f"with {name}", correct[:, column], chosen & present, chosen & ~present, is_mains=False)
    if saved:
        member, chosen = np.isin(model.data.digests, saved.photos), usable & (target.has_main == (saved.side == MISSES))
        words = f"{'with' if saved.side == MISSES else 'without'} {target.main}"
        yield _Cohort(words, correct[:, main], chosen & member, chosen & ~member, sign=sign)


def _hold(cohort: _Cohort, groups: np.ndarray, limit: float, others: int) -> _Held | None:
    """None for a cohort that Spurious does not touch."""
    smaller = min(cohort.showing, cohort.rest, key=np.sum)
    if not cohort.fewer or (cohort.fewer < MIN_PHOTOS and (not cohort.is_mains or cohort.correct[smaller].all())):
        return None

    def gap_at(level: float) -> Estimate:
        showing, rest = (rate(cohort.correct[flags], groups[flags], level) for flags in (cohort.showing, cohort.rest))
        gap = difference(showing, rest) if cohort.sign == -1 else difference(rest, showing)
        return gap if cohort.sign else oriented(gap)

    gap = gap_at(GATE_LEVEL)
    result = held_against(gap, limit)
    if not cohort.is_mains:
        # Among many classes some differ by chance, and few have the photos to rule the limit out.
        if result != FAIL:
            return None
        gap = gap_at(GATE_LEVEL / others)
        result = held_against(gap, limit)
    showing, rest = (
        f"{cohort.correct[flags].mean():.0%} of {flags.sum():,}" for flags in (cohort.showing, cohort.rest)
    )
    reason = f"Of the photos {cohort.words}, the model is right on {showing} that show it, and on {rest} that do not."
    if result == PASS:
        finding = Finding(result=PASS, reason=f"{reason} The gap is at most {max(gap.high, 0):.0%}.")
    elif result == FAIL:
        finding = Finding(result=FAIL, reason=f"{reason} The limit is {limit:.0%}.", advice=REPAIR_ADVICE)
    else:
        reason, needed = (
            f"{reason} The gap may be {gap.high:.0%}, and the limit is {limit:.0%}.",
            photos_to_settle(gap, limit, cohort.fewer),
        )
        finding = Finding(result=INCONCLUSIVE, reason=reason, advice=MORE_PHOTOS, photos_needed=needed)
    return _Held(finding, int(cohort.showing.sum()), gap)


def _fall(saved: SavedSlice, members: _Cohort) -> float:
    """Since it was judged. A repair trades the easy photos for the hard ones, so the two count alike."""
    if members.fewer < MIN_PHOTOS:
        return 0
    return (saved.balanced_accuracy or 0) - (
        members.correct[members.showing].mean() + members.correct[members.rest].mean()
    ) / 2
