"""What a recipe would score on the balanced mix, from photos that had no part in fitting it."""

from dataclasses import astuple, dataclass

import numpy as np

from bystander.causes.gap import MIN_UNUSUAL
from bystander.findings.edited_photos import accuracy_lost
from bystander.findings.real_photos import RealPhotos
from bystander.patterns.effects import separation
from bystander.repair.fitting import Fitter
from bystander.repair.metrics import ordinary_measure
from bystander.repair.recipes import Recipe, Strategy
from bystander.statistics import MIN_IMAGES, Estimate, average, rate, share_of


@dataclass(frozen=True)
class Candidate:
    """Its figures are a softmax's accuracy, or a multi-label class's AP."""

    strategy: Strategy
    # How many it was measured on.
    photos: int
    # On the balanced mix: where each class counts the same, and where each counts for its photos, as in the gate.
    balanced: Estimate
    balanced_by_photos: float
    # On the training mix.
    ordinary: float
    # Of the cause that is left the strongest, as shares of the separation: the shift, and the typical change in score.
    shift: float
    change: float


def assess(fitter: Fitter, recipe: Recipe, strategy: Strategy) -> Candidate:
    """`recipe` is the part of the strategy that the head is fitted by."""
    problem, judged, unseen = fitter.problem, fitter.photos.judged, fitter.unseen
    logits, classes = fitter.held_out_logits(recipe), problem.classes[judged]
    said, figures = problem.responses(logits, judged), []
    for number, pattern in enumerate(problem.patterns):
        inside = classes == pattern.main if pattern.in_classes is None else pattern.in_classes[judged]
        is_softmax, scores = problem.task == "multiclass", problem.scores(logits, judged, pattern.main)
        real = RealPhotos(said, np.where(inside, 0, 1), pattern.present[judged], pattern.usual, unseen, is_softmax)
        drop = change = abs(real.gap.shift) if real.gap else 0.0
        if pattern.pairs:
            changes = fitter.held_out_changes(recipe, number)
            drop, change = np.abs(np.diff(pattern.pairs.means @ changes)).max(), np.sqrt(np.mean(changes**2))
        by_edits, share = float(drop) if pattern.pairs else 0.0, float(inside[unseen].mean())
        if is_softmax:
            sides = [_balanced_accuracy(real, side, by_edits) for side in (0, 1)]
            balanced, by_photos = _mixed(sides, pattern.class_share or share), _mixed(sides, share).value
        else:
            by_photos = _balanced_ap(real, scores, by_edits)
            balanced = share_of(by_photos, max(inside[unseen].sum(), 1))
        scale = separation(scores[unseen], classes[unseen] == pattern.main, problem.threshold) or 1.0
        figures.append((*astuple(balanced), by_photos, drop / scale, change / scale))
    # Each figure balances one cause and leaves the others as in train, so their mean would flatter a leaning model.
    *balanced_figures, by_photos, _, _ = min(figures)
    measured = judged.copy()
    measured[judged] = unseen
    mix = problem.mix_weights(measured, fitter.photos.train)[None]
    ordinary = ordinary_measure(problem.task, logits[unseen, 0], classes[unseen] == 1, said.right[unseen], mix)[0]
    return Candidate(
        strategy,
        int(unseen.sum()),
        Estimate(*balanced_figures),
        by_photos,
        float(ordinary),
        *np.max(figures, 0)[-2:].tolist(),
    )


def _balanced_accuracy(real: RealPhotos, side: int, edits_drop: float) -> Estimate:
    """A few unusual photos may be mistakes or luck. So then edits count too, and no cost is taken as below zero."""
    rows = real.usual_rows(side)
    if not rows.any():
        return Estimate(1.0, 1.0, 1.0)
    usual = rate(real.said.right[rows], real.said.groups[rows])
    if real.usual[side] is None:
        return usual
    gap = real.gaps.get(side) or real.gap
    is_enough = real.gap and real.gap.unusual_photos >= MIN_IMAGES
    costs = ([gap.cost.value] if gap else []) + ([] if is_enough else [0.0])
    if edits_drop and not is_enough:
        assert real.said.margins is not None
        costs.append(accuracy_lost([real.said.margins[rows]], edits_drop))
    count = real.gaps[side].unusual_photos if side in real.gaps else 1
    return average([usual, share_of(float(np.clip(usual.value - max(costs), 0, 1)), count)])


def _mixed(sides: list[Estimate], share: float) -> Estimate:
    return average([sides[0].times(2 * share), sides[1].times(2 - 2 * share)])


def _balanced_ap(real: RealPhotos, scores: np.ndarray, edits_drop: float) -> float:
    """Where the class has too few unusual photos, its usual ones stand in for them, with the edits' drop in score."""
    parts = []
    for side in (0, 1):
        own = real.photos & (real.sides == side)
        odd, plain = (flags & real.photos for flags in real.kinds(side))
        halves = [scores[own], scores[own] - edits_drop * (side == 0)]
        if min(odd.sum(), plain.sum()) >= 2 * MIN_UNUSUAL:
            halves = [scores[plain], scores[odd]]
        parts += [(each, np.full(len(each), side == 0), np.full(len(each), own.sum()) / len(each)) for each in halves]
    mixed, has_main, weights = map(np.concatenate, zip(*parts, strict=True))
    return float(ordinary_measure("multilabel", mixed, has_main, has_main, weights[None])[0])
