"""The scan: edit each cause beside each class, and see whether the answer changes."""

import time
from collections.abc import Callable, Collection

import numpy as np

from bystander.config import ScanConfig
from bystander.errors import NothingToScan
from bystander.eta import in_portions
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.patterns.probes import PROBES
from bystander.patterns.probes.paste import PasteProbe
from bystander.patterns.ranking import rank_pairs
from bystander.patterns.results import Evidence, Scanned
from bystander.patterns.rounds import Tally, run_rounds, separations
from bystander.patterns.sampling import (
    MAX_ASKED_FOR,
    MIN_TRIALS_TO_SAMPLE,
    EveryPhoto,
    StoppingRule,
    WhilePromising,
)
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest, scan_order

EARLY_RESULT_SECONDS = 15
SCREENED_PER_BATCH = 12
# Of a larger set, this many photos are run unedited whether or not a pair takes them.
ANSWERED_PHOTOS = 20_000


def scan_model(
    model: LoadedModel,
    settings: ScanConfig,
    force: bool = False,
    on_early: Callable[[Scanned], None] | None = None,
    gate_rule: Callable[[PairTest, float], StoppingRule] | None = None,
    settled: Collection[tuple[str, ...]] = (),
) -> Scanned:
    """For the gate: `gate_rule` gives each test's rule, from it and its reach; `settled` pairs are passed over."""
    asked_for = [PairTest(*pair, PasteProbe.name) for pair in settings.paste]
    answered = photos_to_answer(model, everything=settings.exhaustive or gate_rule is not None)
    logits = np.full((len(answered), model.outputs.output_count), np.nan, dtype=np.float32)
    model.complete(logits, np.flatnonzero(answered))
    answers = model.outputs.answers(logits[answered])
    selection = Selection.of(model, answers, settings.background, answered)
    accuracy = measure_accuracy(model, answers, answered)
    asked_for += [test for pair in settings.pairs for test in selection.tests_of(*pair)]
    obstacles = {test: selection.obstacle(test) for test in selection.tests(asked_for)}
    if not (obstacles or model.data.looks or model.data.made.regions):
        raise NothingToScan(
            "The only annotated object is the model's class itself, so there is no pair to test."
            if model.data.dataset.objects
            else model.data.made.problem
            or "The data has no objects, so there is nothing to test. "
            "Scan with --regions and --looks, or make masks with `bystander find`."
        )
    if not force:
        model.require_better_than_chance(answers, answered)
    untested = {
        test: Evidence(obstacle, (count := selection.available(test)), count)
        for test, obstacle in obstacles.items()
        if obstacle
    }

    tests = [test for test in obstacles if test not in untested and test.pair not in settled]
    screened = [test for test in tests if PROBES[test.probe].photos_in_scan]
    is_small = sum(map(selection.available, set(tests) - set(screened))) < MIN_TRIALS_TO_SAMPLE
    scales = separations(model, logits, answered)

    def rule_for(test: PairTest) -> StoppingRule:
        if settings.exhaustive or (is_small and test not in screened):
            return EveryPhoto()
        if gate_rule:
            return gate_rule(test, PROBES[test.probe].reach(selection.available(test), selection.splits(test)))
        if test in screened:
            return EveryPhoto(PROBES[test.probe].photos_in_scan)
        return EveryPhoto(MAX_ASKED_FOR) if test in asked_for else WhilePromising()

    def tally_of(test: PairTest) -> Tally:
        always_controlled = is_small or test in asked_for or test in screened
        return Tally(selection.trials(test), scales[test.main], rule_for(test), always_controlled)

    tallies: list[Tally] = []

    def so_far() -> Scanned:
        evidence = untested | {tally.trials.test: tally.evidence for tally in tallies}
        patterns = rank_pairs(evidence, [selection.splits(test) for test in evidence])
        outcomes = [outcome for tally in tallies for outcome in tally.outcomes]
        return Scanned(patterns, outcomes, accuracy, {test.pair: selection.examples(test) for test in screened})

    # Screened pairs take one round, so they go in batches, the likeliest first, for findings to show early.
    batches = [screened[start : start + SCREENED_PER_BATCH] for start in range(0, len(screened), SCREENED_PER_BATCH)]
    shown = time.monotonic()
    for batch in in_portions([sorted(set(tests) - set(screened)), *batches], len):
        tallies += map(tally_of, batch)
        for _ in run_rounds(model, logits, tallies):
            goes_on = len(tallies) < len(tests) or any(tally.looks for tally in tallies)
            if on_early and goes_on and time.monotonic() - shown > EARLY_RESULT_SECONDS:
                on_early(so_far())
                shown = time.monotonic()
    return so_far()


def photos_to_answer(model: LoadedModel, everything: bool) -> np.ndarray:
    """Those that pairs take first; and all that accuracy is measured on, since the gate is held to those figures."""
    answered = model.exposure.scoring | everything
    answered[scan_order(model.data)[:ANSWERED_PHOTOS]] = True
    return answered
