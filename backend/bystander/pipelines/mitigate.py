"""Repairing the classes whose patterns are labelled spurious."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bystander.errors import BystanderError
from bystander.files import file_digest
from bystander.mitigation.augmenting import Augmenter
from bystander.mitigation.plans import Counts, four_splits, has_main, setting_2
from bystander.mitigation.retraining import Examples, keep_operating_point, retrain_row
from bystander.mitigation.scoring import score_pattern
from bystander.models.checkpoint import SAFETENSORS, Checkpoint, read_checkpoint
from bystander.models.classifier import Head
from bystander.models.linear import LinearFit, choose_penalty
from bystander.pipelines.bench import Bench, Work, open_bench
from bystander.pipelines.provenance import write_provenance
from bystander.progress import tracked

STRATEGY = "spire-setting-2"


@dataclass(frozen=True)
class Retrained:
    control: LinearFit
    after: LinearFit
    plans: dict[str, dict[str, Any]]


def mitigate(work: Work) -> None:
    labelled = [verdict.subject.names for verdict in work.folder.verdicts.labelled_spurious("pair")]
    if not labelled:
        raise BystanderError("Nothing is labelled spurious yet. Label a pattern with `bystander label`.")
    with open_bench(work) as bench:
        head = _repairable_head(bench, labelled)
        exposure, progress = bench.exposure, work.progress
        fitting = bench.features.of(bench.originals(exposure.fitting), "Running the model", progress)
        # In float32, so that the user's own code gives the very figures that are shown.
        calibrating, scoring = (
            bench.features.of(bench.originals(chosen), "Running the model on unseen photos", progress, exact=True)
            for chosen in (exposure.calibrating, exposure.scoring)
        )
        retrained = {
            main: _retrain(bench, head, main, [s for m, s in labelled if m == main], fitting, calibrating)
            for main in tracked(sorted({main for main, _ in labelled}), "Retraining", progress)
        }
        checkpoint, repaired = _repaired_checkpoint(bench, head, retrained)
        patterns, answers = [], []
        for main, spurious in tracked(labelled, "Scoring", progress):
            (column,) = bench.decisions.columns[main]
            scores = {
                "before": head.logits(scoring)[:, column],
                "control": retrained[main].control.logits(scoring)[:, 0],
                "after": repaired.logits(scoring)[:, column],
            }
            scored, photos = _score(bench, main, spurious, scores)
            plan = retrained[main].plans[spurious]
            patterns.append({"main": main, "spurious": spurious, "strategy": STRATEGY, "plan": plan} | scored)
            answers.append(photos)
        weights = bench.model_config.weights
        file_name = f"model{weights.suffix if weights and checkpoint.whole else SAFETENSORS}"
        with work.folder.repairs.publishing() as result:
            checkpoint.save(result.path / file_name)
            result.write_table("answers", pd.concat(answers))
            write_provenance(result, bench, {"weights_file": file_name, "patterns": patterns})


def _repairable_head(bench: Bench, labelled: list[tuple[str, ...]]) -> Head:
    head = bench.classifier.head
    if bench.task != "multilabel":
        raise BystanderError("Only multi-label models can be repaired. This one ends in a softmax.")
    if head is None or head.bias is None:
        raise BystanderError(
            "A repair retrains the model's final linear layer and its bias, and this model does not end in one."
        )
    if not bench.exposure.fitting.any():
        raise BystanderError("A repair is fitted on the train split. Name one under [data] in audit.toml.")
    for main, spurious in labelled:
        if len(bench.decisions.columns.get(main, [])) != 1 or spurious not in bench.dataset.objects:
            raise BystanderError(
                f"({main}, {spurious}) is labelled spurious, but this model and data have no such pair. "
                "Withdraw that verdict with `bystander label ... none`."
            )
    return head


def _retrain(
    bench: Bench, head: Head, main: str, others: list[str], fitting: np.ndarray, calibrating: np.ndarray
) -> Retrained:
    chosen = bench.exposure.fitting
    labels = bench.has_label(main)[chosen]
    if labels.all() or not labels.any():
        raise BystanderError(f"Repairing {main!r} needs training photos with it and without it.")
    natural = Examples(fitting, labels, np.ones(len(labels)))
    edited, plans = [], {}
    for spurious in others:
        examples, plans[spurious] = _edited_examples(bench, main, spurious)
        edited += examples
    penalty = choose_penalty(fitting, labels[:, None], "multilabel", bench.groups[chosen])
    detections = int(bench.decisions.answers(head.logits(calibrating), main).detected.sum())
    control, after = (
        keep_operating_point(retrain_row(parts, penalty), calibrating, detections, bench.decisions.thresholds[main])
        for parts in ([natural], [natural, *edited])
    )
    return Retrained(control, after, plans)


def _edited_examples(bench: Bench, main: str, spurious: str) -> tuple[list[Examples], dict[str, Any]]:
    chosen = bench.exposure.fitting
    photos = [bench.photos[index] for index in np.flatnonzero(chosen)]
    present = bench.has_label(main)[chosen], bench.has_object(spurious)[chosen]
    plan, splits = setting_2(Counts.of(*present)), four_splits(*present)
    augmenter = Augmenter(main, spurious, photos, bench.geometry)
    examples, described = [], plan.describe()
    for move, record in zip(plan.probabilities, described["moves"], strict=True):
        sources = [photos[index] for index in np.flatnonzero(splits[move.source])]
        pictures = augmenter.pictures(move, sources, plan.added(move))
        record["made"] = len(pictures)
        if pictures:
            features = bench.features.of(pictures, f"Editing photos of {main}", bench.work.progress)
            weights = np.full(len(pictures), plan.added(move) / len(pictures))
            examples.append(Examples(features, np.full(len(pictures), has_main(move.target)), weights))
    return examples, described


def _repaired_checkpoint(bench: Bench, head: Head, retrained: dict[str, Retrained]) -> tuple[Checkpoint, Head]:
    module, weights = bench.classifier.module, bench.model_config.weights
    checkpoint = read_checkpoint(weights) if weights else Checkpoint.of(module, {})
    if weights and file_digest(weights) != bench.file_digests[weights]:
        raise BystanderError(f"{weights} changed while the repair ran. Run it again.")
    fits = {bench.decisions.columns[main][0]: each.after for main, each in retrained.items()}
    weight = checkpoint.set_rows(module, f"{head.name}.weight", {row: fit.weight[0] for row, fit in fits.items()})
    bias = checkpoint.set_rows(module, f"{head.name}.bias", {row: fit.bias[0] for row, fit in fits.items()})
    return checkpoint, Head(head.name, weight, bias)


def _score(
    bench: Bench, main: str, spurious: str, scores: dict[str, np.ndarray]
) -> tuple[dict[str, Any], pd.DataFrame]:
    chosen, threshold = bench.exposure.scoring, bench.decisions.thresholds[main]
    labels, present = bench.has_label(main)[chosen], bench.has_object(spurious)[chosen]
    detected = {model: own >= logit(threshold) for model, own in scores.items()}
    photos = pd.DataFrame(
        {
            "photo": [picture.photo for picture in bench.originals(chosen)],
            "has_main": labels,
            "has_spurious": present,
        }
        | {f"{model}_probability": expit(scores[model]) for model in ("before", "after")}
        | {f"{model}_detected": detected[model] for model in ("before", "after")}
    )
    changed = photos[photos["before_detected"] != photos["after_detected"]]
    fixed = int((changed["after_detected"] == changed["has_main"]).sum())
    scored = score_pattern(scores, detected, labels, present, bench.groups[chosen])
    scored |= {"threshold": threshold, "fixed": fixed, "broken": len(changed) - fixed}
    return scored, changed.assign(main=main, spurious=spurious).astype({"photo": "str"})
