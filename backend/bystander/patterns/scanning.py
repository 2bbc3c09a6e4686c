"""The scan: edit each cause beside each class, and see whether the answer changes."""

import time
from collections.abc import Callable, Collection

from bystander.config import ScanConfig
from bystander.errors import BystanderError
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.model import LoadedModel
from bystander.patterns.evidence import rank_pairs
from bystander.patterns.probes.paste import PasteProbe
from bystander.patterns.results import Evidence, ScanTables, outcome_table
from bystander.patterns.rounds import Tally, run_rounds
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest

EARLY_RESULT_SECONDS = 15


class NothingToScan(BystanderError):
    """The data offers no pair."""


def scan_model(
    model: LoadedModel,
    settings: ScanConfig,
    insisted: Collection[PairTest] = (),
    force: bool = False,
    on_early: Callable[[ScanTables], None] | None = None,
) -> ScanTables:
    """Tests that are `insisted` on, as the settings' pastes are, get every photo and a control."""
    insisted = [*insisted, *(PairTest(*pair, PasteProbe.name) for pair in settings.paste)]
    logits = model.original_logits()
    answers = model.outputs.answers(logits)
    selection, accuracy = Selection.of(model, answers, settings.background), measure_accuracy(model, answers)
    obstacles = {test: selection.obstacle(test) for test in selection.tests(insisted)}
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

    def so_far(tallies: list[Tally]) -> ScanTables:
        tallies = sorted(tallies, key=lambda tally: tally.trials.test)
        evidence = untested | {tally.trials.test: tally.evidence for tally in tallies}
        patterns = rank_pairs(evidence, [selection.splits(test) for test in evidence])
        return ScanTables(patterns, outcome_table([each for tally in tallies for each in tally.outcomes]), accuracy)

    trials, shown = [selection.trials(test) for test in obstacles if test not in untested], time.monotonic()
    for tallies in run_rounds(model, logits, trials, settings.exhaustive, insisted):
        if on_early and any(tally.looks for tally in tallies) and time.monotonic() - shown > EARLY_RESULT_SECONDS:
            on_early(so_far(tallies))
            shown = time.monotonic()
    return so_far(tallies)
