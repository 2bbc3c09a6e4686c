"""Testing pairs in rounds of more and more photos, until each is settled."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import logit

from bystander.eta import long_step, portion
from bystander.loading.model import LoadedModel
from bystander.patterns.effects import Effects, separation
from bystander.patterns.outcomes import advance, unedited_outcomes
from bystander.patterns.reliance import too_few, weigh_pair
from bystander.patterns.results import TESTED, Evidence, Outcome
from bystander.patterns.sampling import EveryPhoto, Look, StoppingRule
from bystander.patterns.trials import Trials
from bystander.statistics import MIN_IMAGES

MIDPOINT_PHOTOS = 400
NOT_YET = "not tested yet: the scan is still at work on it"


@dataclass
class Tally:
    """One test so far."""

    trials: Trials
    # Main's, which its shifts are shares of.
    separation: float
    rule: StoppingRule
    # Given its control however little its edits do.
    always_controlled: bool
    outcomes: list[Outcome] = field(default_factory=list)
    # The score that says nothing either way, for a probe that damages.
    midpoint: float = 0.0
    # How many of the outcomes, from the first, have been offered a control.
    controlled: int = 0
    evidence: Evidence = field(default_factory=lambda: Evidence(too_few(0), 0))

    def __post_init__(self) -> None:
        self.looks = self.rule.looks(len(self.trials.photos))

    @property
    def effects(self) -> Effects:
        return Effects.of(self.outcomes, self.trials.common.probe, self.separation, self.midpoint)

    def awaiting_control(self) -> list[int]:
        """The places of the outcomes whose controls are due, which are then taken as offered."""
        if not (self.controlled or self.always_controlled or self.rule.wants_control(self.effects)):
            return []
        places, self.controlled = range(self.controlled, len(self.outcomes)), len(self.outcomes)
        return [place for place in places if self.outcomes[place].is_usable]

    def weigh(self, exposure_known: bool) -> None:
        last, effects, probe = self.looks[-1], self.effects, self.trials.common.probe
        look, available = self.looks.pop(0), len(self.trials.photos)
        is_dropped = not look.is_last and self.rule.is_no_pattern(effects, probe, look, last)
        # One that would never have had photos enough stays untested.
        would_do = len(effects) * available >= MIN_IMAGES * look.photos
        evidence = weigh_pair(effects, probe, exposure_known, look.level, is_dropped and would_do)
        if look.is_last and evidence.images < MIN_IMAGES and look.photos < available:
            # So many were left out that the rest are needed.
            self.looks = [Look(available, True, look.level, look.p_factor)]
        elif is_dropped:
            self.looks, evidence = [], replace(evidence, p_value=1.0 if evidence.status == TESTED else None)
        elif look.is_last or self.rule.is_settled(evidence, look):
            self.looks = []
            evidence = replace(evidence, p_value=evidence.p_value and min(evidence.p_value * look.p_factor, 1.0))
        elif evidence.images < MIN_IMAGES:
            evidence = replace(evidence, status=NOT_YET)
        self.evidence = replace(
            evidence,
            shift_unit=evidence.shift_unit and evidence.shift_unit * (self.separation or 1.0),
            left_out=look.photos - evidence.images,
            available=available,
            sampled=look.photos < available,
        )


def separations(model: LoadedModel, logits: np.ndarray, chosen: np.ndarray | None = None) -> dict[str, float]:
    """Of each class, on the chosen photos. `logits` are those of all the unedited photos."""
    rows = slice(None) if chosen is None else chosen
    scores, labels = model.outputs.answers(logits[rows]).score, model.labels[rows]
    return {
        name: separation(scores[:, column], labels[:, column], model.outputs.thresholds[name])
        for column, name in enumerate(model.outputs.classes)
    }


def _midpoint(model: LoadedModel, logits: np.ndarray, trials: Trials) -> float:
    """Half way between the scores with Main and without. Only the test's own photos count, as they are undamaged."""
    main, rows = trials.common.main, trials.photos[:MIDPOINT_PHOTOS]
    column = model.outputs.classes.index(main)
    model.complete(logits, rows)
    scores, has_main = model.outputs.answers(logits[rows]).score[:, column], model.labels[rows, column]
    if has_main.any() and not has_main.all():
        return float(scores[has_main].mean() + scores[~has_main].mean()) / 2
    is_softmax = model.task == "multiclass"
    return float(logit(1 / model.outputs.output_count if is_softmax else model.outputs.thresholds[main]))


def run_rounds(model: LoadedModel, logits: np.ndarray, tallies: Sequence[Tally]) -> Iterator[None]:
    """Fill in the tallies, pausing after each round. `logits` are the unedited photos', NaN until they are run."""
    for tally in tallies:
        if tally.trials.common.probe.damages and not tally.outcomes:
            tally.midpoint = _midpoint(model, logits, tally.trials)
    for number in itertools.count(1):
        active, new = [tally for tally in tallies if tally.looks], []
        if not active:
            return
        due = [tally.trials.photos[len(tally.outcomes) : tally.looks[0].photos] for tally in active]
        model.complete(logits, np.concatenate(due))
        for tally, indices in zip(active, due, strict=True):
            done, at_once = len(tally.outcomes), tally.always_controlled or tally.controlled > 0
            tally.outcomes += unedited_outcomes(model, logits, tally.trials, indices.tolist(), at_once)
            new += [(tally, place) for place in range(done, len(tally.outcomes))]
            tally.controlled = len(tally.outcomes) if at_once else 0
        step = f", round {number}" if number > 1 else ""
        # Fewer pairs go on to each round, with more photos, so that the rounds take about as long as each other.
        with portion(1 / max(len(tally.looks) for tally in active)):
            with long_step(0.85):
                _advance(model, new, f"Editing photos{step}")
            with long_step():
                awaiting = [(tally, place) for tally in active for place in tally.awaiting_control()]
                _advance(model, awaiting, f"Running controls{step}")
        for tally in active:
            tally.weigh(model.trained_on is not None)
        yield


def run_whole(
    model: LoadedModel, logits: np.ndarray, all_trials: Sequence[Trials], scales: Mapping[str, float], most: int
) -> list[Tally]:
    """Up to `most` photos of each, with their controls. `scales` are the classes' separations."""
    tallies = [Tally(trials, scales[trials.common.main], EveryPhoto(most), True) for trials in all_trials]
    for _ in run_rounds(model, logits, tallies):
        pass
    return tallies


def _advance(model: LoadedModel, wanted: list[tuple[Tally, int]], stage: str) -> None:
    advanced = advance(model, [tally.outcomes[place] for tally, place in wanted], stage)
    for (tally, place), outcome in zip(wanted, advanced, strict=True):
        tally.outcomes[place] = outcome
