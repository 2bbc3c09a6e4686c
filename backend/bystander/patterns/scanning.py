"""The scan: edit each object beside each class, and see whether the answer changes."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import pandas as pd

from bystander.errors import BystanderError
from bystander.files import digest_of
from bystander.loading.model import Bench, Work, open_bench
from bystander.loading.provenance import describe_data, measure_accuracy, write_provenance
from bystander.patterns.evidence import rank_pairs
from bystander.patterns.outcomes import outcome_table
from bystander.patterns.rounds import Tally, run_rounds
from bystander.patterns.selection import Agenda
from bystander.patterns.trials import PASTE, Test
from bystander.store.inputs import settings_of
from bystander.store.results import Results

EARLY_RESULT_SECONDS = 15


@dataclass(frozen=True)
class Scanned:
    patterns: pd.DataFrame
    outcomes: pd.DataFrame
    accuracy: dict[str, Any]


def scan(
    work: Work,
    exhaustive: bool = False,
    paste: Sequence[Sequence[str]] = (),
    background: bool = False,
    force: bool = False,
    ray: str | None = None,
) -> None:
    latest = work.folder.scans.latest()
    previous = latest if latest and latest.is_intact("patterns", "outcomes") else None
    # What was asked for once stays in later scans, so that no finding drops out of the list.
    asked: dict[str, Any] = previous.summary["options"] if previous else {"paste": [], "background": False}
    pasted = sorted({(main, spurious) for main, spurious in (*asked["paste"], *paste)})
    background = background or asked["background"]
    options = {"exhaustive": exhaustive, "paste": pasted, "background": background}
    with open_bench(replace(work, ray=ray)) as bench:
        summary = {"options": options, "fingerprint": _fingerprint(bench, options)}
        if previous and previous.summary["fingerprint"] == summary["fingerprint"]:
            stored = Scanned(previous.table("patterns"), previous.table("outcomes"), previous.summary["accuracy"])
            return publish_scan(work.folder.scans, bench, stored, summary)
        scanned = scan_bench(
            bench,
            exhaustive,
            background,
            [Test(*pair, PASTE) for pair in pasted],
            force=force,
            on_early=lambda early: publish_scan(work.folder.early_scans, bench, early, summary | {"early": True}),
        )
        publish_scan(work.folder.scans, bench, scanned, summary)


def scan_bench(
    bench: Bench,
    exhaustive: bool,
    background: bool,
    insisted: Collection[Test],
    force: bool = False,
    on_early: Callable[[Scanned], None] | None = None,
) -> Scanned:
    if not bench.dataset.objects:
        raise BystanderError(
            "The data has no annotated objects, so there is nothing to hide. "
            "Make masks with `bystander find`, or run `bystander slice`, which needs none."
        )
    logits = bench.logits(bench.features.of(bench.originals(), "Running the model", bench.work.progress))
    answers = bench.decisions.all_answers(logits)
    if not force:
        bench.require_better_than_chance(answers)
    agenda, accuracy = Agenda(bench, answers, background), measure_accuracy(bench, answers)
    obstacles = {test: agenda.obstacle(test) for test in agenda.tests(insisted)}
    if not obstacles:
        raise BystanderError("The only annotated object is the model's class itself, so there is no pair to test.")

    def so_far(tallies: list[Tally]) -> Scanned:
        evidence = {tally.trials.test: tally.evidence for tally in tallies}
        pairs = [
            agenda.facts(test)
            | (
                evidence.get(test)
                or dict.fromkeys(("images", "available"), agenda.available(test)) | {"status": obstacle}
            )
            for test, obstacle in obstacles.items()
        ]
        in_order = sorted(tallies, key=lambda tally: tally.trials.test)
        return Scanned(
            rank_pairs(pairs), outcome_table([each for tally in in_order for each in tally.outcomes]), accuracy
        )

    trials, shown = [agenda.trials(test) for test, obstacle in obstacles.items() if not obstacle], time.monotonic()
    for tallies in run_rounds(bench, logits, trials, exhaustive, insisted):
        if on_early and any(tally.looks for tally in tallies) and time.monotonic() - shown > EARLY_RESULT_SECONDS:
            on_early(so_far(tallies))
            shown = time.monotonic()
    return so_far(tallies)


def publish_scan(results: Results, bench: Bench, scanned: Scanned, summary: dict[str, Any]) -> None:
    with results.publishing() as result:
        result.write_table("patterns", scanned.patterns)
        result.write_table("outcomes", scanned.outcomes)
        write_provenance(result, bench, summary | {"accuracy": scanned.accuracy})


def _fingerprint(bench: Bench, options: dict[str, Any]) -> str:
    """Of all that a scan's tables depend on."""
    photos = [(each.digest, each.name, each.sample.split, sorted(each.sample.labels)) for each in bench.photos]
    model = bench.classifier.digest, bench.classifier.classes, str(bench.features.precision), bench.trained_on
    settings = settings_of(bench.work.config, bench.work.folder.path)
    return digest_of(
        version("bystander"), options, settings, model, describe_data(bench)["digest"], photos, bench.made.fingerprint
    )
