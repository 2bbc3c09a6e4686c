"""The release gate: a scan of a checkpoint, held against the saved verdicts."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from bystander.edits.cast import BACKGROUND
from bystander.loading.model import Bench, Work, assemble_bench, open_bench
from bystander.loading.other_model import with_weights
from bystander.loading.provenance import measure_accuracy, write_provenance
from bystander.models.decisions import Answers
from bystander.patterns.evidence import rank_pairs
from bystander.patterns.scanning import scan_bench
from bystander.patterns.trials import ALARM, HIDE, SWAP, Test
from bystander.release.gate import Labelled, Rates, judge, judge_slice, overall
from bystander.slices.cohorts import MISSES
from bystander.statistics import difference, rate
from bystander.store.verdicts import PAIR, SLICE, Verdict


def check(work: Work, weights: str | None = None, limit: float = 0.1, recall_drop: float = 0.1) -> dict[str, Any]:
    verdicts, scan = work.folder.verdicts, work.folder.scans.latest()
    labelled = verdicts.labelled_spurious(PAIR)
    tests = [Test._make((*each.subject.names, probe)) for each in labelled for probe in _probes(each)]
    background = any(test.spurious == BACKGROUND for test in tests) or bool(
        scan and scan.summary["options"]["background"]
    )
    with ExitStack() as stack:
        bench = stack.enter_context(open_bench(work))
        if weights:
            config, classifier = with_weights(bench.classifier, bench.model_config, Path(weights))
            bench = stack.enter_context(assemble_bench(work, config, bench.dataset, classifier))
        # A model at chance must fail the gate, not stop it.
        patterns = (
            scan_bench(bench, False, background, tests, force=True).patterns
            if bench.dataset.objects
            else rank_pairs([])
        )
        answers = bench.answers()
        accuracy = measure_accuracy(bench, answers)
        now, then = _by_class(accuracy), _by_class(scan.summary["accuracy"]) if scan else {}
        pairs = []
        for each in labelled:
            (main, spurious), saved = each.subject.names, each.details or {}
            earlier = then.get(main, {}) if saved.get("recall") is None else saved
            pairs.append(Labelled(main, spurious, _probes(each), Rates.of(earlier), Rates.of(now.get(main, {}))))
        results = judge(patterns, pairs, {subject.names for subject in verdicts.standing(PAIR)}, limit, recall_drop)
        results += [
            _slice_result(bench, answers, each.details or {}, limit, recall_drop)
            for each in verdicts.labelled_spurious(SLICE)
        ]
        summary = {"result": overall(results), "limit": limit, "recall_drop": recall_drop, "patterns": results}
        with work.folder.checks.publishing() as result:
            write_provenance(result, bench, summary | {"accuracy": accuracy})
    return summary


def _probes(verdict: Verdict) -> list[str]:
    shown = (verdict.details or {}).get("probes") or []
    plain = SWAP if verdict.subject.names[1] == BACKGROUND else HIDE
    return shown if shown and shown != [ALARM] else [plain, *shown]


def _by_class(accuracy: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {each["name"]: each for each in accuracy["classes"]}


def _slice_result(
    bench: Bench, answers: Answers, saved: dict[str, Any], limit: float, recall_drop: float
) -> dict[str, Any]:
    figures: dict[str, Any] = {"measured": 0}
    if saved["label"] in bench.decisions.classes:
        column, wanted = bench.decisions.classes.index(saved["label"]), saved["side"] == MISSES
        cohort = (bench.labels[:, column] == wanted) & bench.exposure.confirming
        member, correct = (
            np.isin([photo.digest for photo in bench.photos], saved["photos"]),
            answers.detected[:, column] == wanted,
        )
        if (cohort & member).any() and (cohort & ~member).any():
            own, rest = (rate(correct[flags], bench.groups[flags]) for flags in (cohort & member, cohort & ~member))
            figures = {"measured": int((cohort & member).sum()), "drop": difference(rest, own), "accuracy": own.value}
            # A repair trades the easy photos for the hard ones, so the two count alike.
            fell = (saved.get("balanced_accuracy") or 0) - (own.value + rest.value) / 2
            figures["fell"] = fell if fell > recall_drop else 0
    return judge_slice(saved["label"], saved["caption"], limit=limit, **figures)
