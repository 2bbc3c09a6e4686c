"""The scan: edit each cause beside each class, and see whether the answer changes."""

import time
from collections.abc import Callable, Collection

from bystander.config import ScanConfig
from bystander.errors import BystanderError
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.patterns.evidence import rank_pairs
from bystander.patterns.probes import PROBES
from bystander.patterns.probes.paste import PasteProbe
from bystander.patterns.results import Evidence, Scanned
from bystander.patterns.rounds import Tally, run_rounds, separations
from bystander.patterns.sampling import (
    MAX_ASKED_FOR,
    MIN_TRIALS_TO_SAMPLE,
    EveryPhoto,
    StoppingRule,
    UntilRuledOut,
    WhilePromising,
)
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest

EARLY_RESULT_SECONDS = 15


class NothingToScan(BystanderError):
    """The data offers no pair."""


def scan_model(
    model: LoadedModel,
    settings: ScanConfig,
    force: bool = False,
    on_early: Callable[[Scanned], None] | None = None,
    limit: float | None = None,
    settled: Collection[tuple[str, ...]] = (),
) -> Scanned:
    """For the gate: with a `limit`, no pair is dropped until that is ruled out; `settled` pairs are passed over."""
    asked_for = [PairTest(*pair, PasteProbe.name) for pair in settings.paste]
    logits = model.original_logits()
    answers = model.outputs.answers(logits)
    selection, accuracy = Selection.of(model, answers, settings.background), measure_accuracy(model, answers)
    obstacles = {test: selection.obstacle(test) for test in selection.tests(asked_for)}
    if not obstacles:
        raise NothingToScan(
            "The only annotated object is the model's class itself, so there is no pair to test."
            if model.data.dataset.objects
            else "The data has no annotated objects, so there is nothing to hide. "
            "Make masks with `bystander find`, or run `bystander slice`, which needs none."
        )
    if not force:
        model.require_better_than_chance(answers)
    untested = {
        test: Evidence(obstacle, (count := selection.available(test)), count)
        for test, obstacle in obstacles.items()
        if obstacle
    }

    tests = [test for test in obstacles if test not in untested and test.pair not in settled]
    is_small = sum(map(selection.available, tests)) < MIN_TRIALS_TO_SAMPLE
    scales = separations(model, logits)

    def rule_for(test: PairTest) -> StoppingRule:
        if is_small or settings.exhaustive:
            return EveryPhoto()
        if limit is not None:
            return UntilRuledOut(limit / PROBES[test.probe].reach(selection.available(test), selection.splits(test)))
        return EveryPhoto(MAX_ASKED_FOR) if test in asked_for else WhilePromising()

    tallies = [
        Tally(selection.trials(test), scales[test.main], rule_for(test), is_small or test in asked_for)
        for test in sorted(tests)
    ]

    def so_far() -> Scanned:
        evidence = untested | {tally.trials.test: tally.evidence for tally in tallies}
        patterns = rank_pairs(evidence, [selection.splits(test) for test in evidence])
        return Scanned(patterns, [outcome for tally in tallies for outcome in tally.outcomes], accuracy)

    shown = time.monotonic()
    for _ in run_rounds(model, logits, tallies):
        if on_early and any(tally.looks for tally in tallies) and time.monotonic() - shown > EARLY_RESULT_SECONDS:
            on_early(so_far())
            shown = time.monotonic()
    return so_far()
