"""The audited model and another on the same pictures, pattern by pattern and slice by slice."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bystander.config import ModelConfig, load_config
from bystander.errors import BystanderError
from bystander.loading.model import Bench, Work, assemble_bench, open_bench
from bystander.loading.other_model import with_weights
from bystander.loading.provenance import describe_model, measure_accuracy, write_provenance
from bystander.models.classifier import Classifier
from bystander.models.decisions import Answers
from bystander.models.sources.loaders import load_classifier
from bystander.patterns.evidence import MIN_IMAGES, PAIR, TESTED, too_few
from bystander.patterns.rounds import Tally, run_rounds
from bystander.patterns.sampling import LOOKS
from bystander.patterns.selection import Agenda
from bystander.patterns.trials import HIDE, Test
from bystander.repair.measuring import other_fill
from bystander.slices.cohorts import MISSES
from bystander.statistics import paired_difference
from bystander.store.results import Result
from bystander.store.verdicts import PAIR as PAIR_KIND

MAX_PATTERNS = 60


def compare(work: Work, repair: int | None = None, other: str | None = None) -> None:
    """With a repair, by its number, or with `other`: a checkpoint, or the folder of an audit whose model to take."""
    repaired = next((each for each in work.folder.repairs.all() if each.id == repair), None)
    if not (repaired or other):
        raise BystanderError("There is nothing to compare with. Run `bystander mitigate`, or name a checkpoint.")
    path = repaired.path / repaired.summary["weights_file"] if repaired else Path(other or "")
    with open_bench(work) as bench:
        config, classifier = _other_model(bench, path)
        with assemble_bench(work, config, bench.dataset, classifier) as second:
            # A repair may have been fitted on val, and may have learnt to read its own fill.
            fill = other_fill(repaired.summary["options"]["fill"]) if repaired else "grey"
            unseen_only = bool(repaired and bench.exposure.scoring.any())
            allowed = bench.exposure.scoring if unseen_only else np.ones(len(bench.photos), dtype=bool)
            answers = bench.answers(), second.answers()
            summary = {
                "name": f"Repair {repaired.id}" if repaired else path.name,
                "repair": repair,
                "fill": fill,
                "unseen_only": unseen_only,
                "other_model": describe_model(second),
                "accuracy": measure_accuracy(bench, answers[0]),
                "other_accuracy": measure_accuracy(second, answers[1], scoring=bench.exposure.scoring),
                "patterns": _patterns(Agenda(bench, answers[0], True, fill, allowed), second)
                if bench.dataset.objects
                else [],
                "slices": _slices((bench, second), answers),
            }
        with work.folder.comparisons.publishing() as result:
            write_provenance(result, bench, summary)


def _other_model(bench: Bench, path: Path) -> tuple[ModelConfig, Classifier]:
    if not path.is_dir():
        return with_weights(bench.classifier, bench.model_config, path)
    if (config := load_config(path).model) is None:
        raise BystanderError(f"The audit {path} has no [model] to compare with.")
    return config, load_classifier(config, path, bench.dataset.classes)


def _patterns(agenda: Agenda, second: Bench) -> list[dict[str, Any]]:
    bench, scan = agenda.bench, agenda.bench.work.folder.scans.latest()
    tests = [Test._make((*subject.names, HIDE)) for subject in bench.work.folder.verdicts.standing(PAIR_KIND)]
    if scan:
        found = scan.table("patterns").query("significant")[PAIR].itertuples(index=False)
        significant = [Test(*row) for row in found]
        judged = {test[:2] for test in tests}
        tests = [*(each for each in significant if each[:2] in judged), *tests, *significant[:MAX_PATTERNS]]
    tests = [test for test in dict.fromkeys(tests) if agenda.knows(test) and test.main in second.decisions.classes]
    trials = [
        replace(own, photos=own.photos[: LOOKS[-1]])
        for own in map(agenda.trials, tests)
        if not agenda.obstacle(own.test)
    ]
    tallies = []
    for each in (bench, second):
        logits = each.logits(each.features.of(each.originals()))
        *_, last = run_rounds(each, logits, [replace(own, cast=each.cast) for own in trials], True, tests)
        tallies.append(last)
    paired = {old.trials.test: _paired(old, new) for old, new in zip(*tallies, strict=True)}
    return [test._asdict() | paired.get(test, {"status": agenda.obstacle(test)}) for test in tests]


def _paired(old: Tally, new: Tally) -> dict[str, Any]:
    both = [
        pair for pair in zip(old.outcomes, new.outcomes, strict=True) if not any("left_out" in each for each in pair)
    ]
    if len(both) < MIN_IMAGES:
        return {"status": too_few(len(both))}
    before, after = np.array(
        [[each["edited_detected"] != each["original_detected"] for each in pair] for pair in both]
    ).T
    controls = {
        "control_rate": old.evidence.get("control_rate"),
        "other_control_rate": new.evidence.get("control_rate"),
    }
    return (
        {"status": TESTED}
        | _change("flip_rate", before, after, np.array([pair[0]["group"] for pair in both]))
        | controls
    )


def _change(name: str, before: np.ndarray, after: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    change = asdict(paired_difference(after, before, groups))
    return {"images": len(before), name: before.mean(), f"other_{name}": after.mean()} | {
        "change" if key == "value" else f"change_{key}": value for key, value in change.items()
    }


def _slices(benches: tuple[Bench, Bench], answers: tuple[Answers, Answers]) -> list[dict[str, Any]]:
    """On each slice's held-out photos, since the others were picked for the audited model's mistakes."""
    bench, rows = benches[0], []
    digests = np.array([photo.digest for photo in bench.photos])
    for saved in _slices_to_compare(bench):
        chosen = np.isin(digests, saved["photos"]) & bench.exposure.confirming
        if chosen.any() and all(saved["label"] in each.decisions.classes for each in benches):
            before, after = (
                own.detected[chosen, each.decisions.classes.index(saved["label"])] == (saved["side"] == MISSES)
                for each, own in zip(benches, answers, strict=True)
            )
            rows.append(
                {key: saved[key] for key in ("id", "label", "side", "caption")}
                | _change("accuracy", before, after, bench.groups[chosen])
            )
    return rows


def _slices_to_compare(bench: Bench) -> list[dict[str, Any]]:
    slices = bench.work.folder.verdicts.saved_slices()
    slicing: Result | None = bench.work.folder.slicings.latest()
    if slicing:
        members = slicing.table("members").set_index("id")["photos"]
        slices |= {
            each["id"]: each | {"photos": members[each["id"]]}
            for each in slicing.summary["slices"]
            if each["confirmed"]
        }
    return list(slices.values())
