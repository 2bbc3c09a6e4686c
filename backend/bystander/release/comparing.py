"""The audited model and another on the same pictures, pattern by pattern and slice by slice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bystander.loading.model import LoadedModel
from bystander.patterns.evidence import Flips, too_few
from bystander.patterns.results import TESTED
from bystander.patterns.rounds import Tally, run_rounds
from bystander.patterns.sampling import LOOKS
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest
from bystander.release.results import ComparedPattern, ComparedSlice, PairedChange
from bystander.slices.cohorts import MISSES
from bystander.statistics import MIN_IMAGES, paired_difference
from bystander.verdicts import SavedSlice


def compare_patterns(
    audited: LoadedModel, other: LoadedModel, selection: Selection, tests: Sequence[PairTest]
) -> list[ComparedPattern]:
    tests = [test for test in dict.fromkeys(tests) if selection.knows(test) and test.main in other.outputs.classes]
    all_trials = [selection.trials(test) for test in tests if not selection.obstacle(test)]
    all_trials = [replace(trials, photos=trials.photos[: LOOKS[-1]]) for trials in all_trials]
    tallies = [
        list(run_rounds(model, model.original_logits(), all_trials, True, tests))[-1] for model in (audited, other)
    ]
    paired = {old.trials.test: _paired(old, new) for old, new in zip(*tallies, strict=True)}
    return [
        paired.get(test) or ComparedPattern(**test._asdict(), status=selection.obstacle(test) or "") for test in tests
    ]


def _paired(old: Tally, new: Tally) -> ComparedPattern:
    test = old.trials.test._asdict()
    usable = [pair for pair in zip(old.outcomes, new.outcomes, strict=True) if pair[0].is_usable and pair[1].is_usable]
    if len(usable) < MIN_IMAGES:
        return ComparedPattern(**test, status=too_few(len(usable)))
    before, after = (Flips.of(outcomes) for outcomes in zip(*usable, strict=True))
    return ComparedPattern(
        **test,
        **dict(_change(before.edited, after.edited, before.groups)),
        status=TESTED,
        flip_rate=before.edited.mean(),
        other_flip_rate=after.edited.mean(),
        control_rate=old.evidence.control_rate,
        other_control_rate=new.evidence.control_rate,
    )


def _change(before: np.ndarray, after: np.ndarray, groups: np.ndarray) -> PairedChange:
    change = paired_difference(after, before, groups)
    return PairedChange(images=len(before), change=change.value, change_low=change.low, change_high=change.high)


def compare_slices(audited: LoadedModel, other: LoadedModel, slices: Sequence[SavedSlice]) -> list[ComparedSlice]:
    """On each slice's held-out photos, since the others were picked for the audited model's mistakes."""
    detections, compared = [(model.outputs.classes, model.answers().detected) for model in (audited, other)], []
    for saved in slices:
        chosen = np.isin(audited.data.digests, saved.photos) & audited.exposure.confirming
        if chosen.any() and all(saved.label in classes for classes, _ in detections):
            before, after = (
                detected[chosen, classes.index(saved.label)] == (saved.side == MISSES)
                for classes, detected in detections
            )
            compared.append(
                ComparedSlice(
                    **saved.model_dump(include={"id", "label", "side", "caption"}),
                    **dict(_change(before, after, audited.data.groups[chosen])),
                    accuracy=before.mean(),
                    other_accuracy=after.mean(),
                )
            )
    return compared
