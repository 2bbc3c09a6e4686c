"""Slicing: find groups of photos that look alike and on which the model fails."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bystander.data.captions import own_captions
from bystander.files import digest_of
from bystander.loading.model import Bench, Work, open_bench
from bystander.loading.provenance import measure_accuracy, write_provenance
from bystander.models.checkpoint import Checkpoint
from bystander.models.decisions import Answers
from bystander.slices.amplification import amplify
from bystander.slices.cohorts import Pool
from bystander.slices.describing import AMPLIFIED_FILE, describe_top_slices
from bystander.slices.embedding import Embedder
from bystander.slices.finding import Slice, find_slices
from bystander.slices.naming import CAPTION_PHRASES

MAP_POINTS = 1500


def slice(
    work: Work, clip: str | None = None, epochs: int | None = None, captions: int = 3, force: bool = False
) -> None:
    with open_bench(work) as bench:
        chosen = bench.exposure.slicing | bench.exposure.confirming
        answers = bench.answers(chosen)
        if not force:
            bench.require_better_than_chance(answers, chosen)
        embedder = Embedder(bench, clip)
        amplified = amplify(bench, embedder, chosen, epochs)
        pool = Pool(
            embedder.photos(chosen),
            bench.labels[chosen],
            answers.detected,
            amplified.probabilities,
            bench.exposure.confirming[chosen],
            bench.groups[chosen],
            bench.decisions.classes,
            bench.task,
        )
        findings = find_slices(pool, embedder.vocabulary, work.progress)
        digests = np.array([picture.photo for picture in bench.originals(chosen)])
        summary: dict[str, Any] = {
            "accuracy": measure_accuracy(bench, answers, chosen),
            "clip": embedder.name,
            "amplifier": {
                "decay": amplified.decay,
                "sigma": amplified.sigma,
                "all_layers": bool(epochs),
                "digest": digest_of(bench.classifier.digest, amplified.probabilities.tobytes()),
            },
            "mixture": asdict(findings.settings),
            "too_few": findings.too_few,
            "slices": [_record(each, digests) for each in findings.slices],
        }
        members = {
            record["id"]: digests[each.rows] for record, each in zip(summary["slices"], findings.slices, strict=True)
        }
        with work.folder.slicings.publishing() as result:
            result.write_table("members", pd.DataFrame({"id": list(members), "photos": list(members.values())}))
            result.write_table("answers", answer_table(bench, chosen, answers))
            result.write_table("points", _points(findings.slices, digests))
            result.write_table("captions", _captions(bench, chosen, digests))
            Checkpoint(amplified.tensors, {}).save(result.path / AMPLIFIED_FILE)
            write_provenance(result, bench, summary)
        describe_top_slices(bench, captions)


def _record(found: Slice, digests: np.ndarray) -> dict[str, Any]:
    cohort = found.cohort
    return {
        "id": digest_of(cohort.label, cohort.side, sorted(digests[found.rows].tolist()))[:8],
        "label": cohort.label,
        "side": cohort.side,
        "caption": ", ".join(found.phrases[:CAPTION_PHRASES]),
        "phrases": found.phrases,
        "confirmed": found.confirmed,
    } | found.figures


def answer_table(bench: Bench, chosen: np.ndarray, answers: Answers) -> pd.DataFrame:
    """A row wherever a photo has a class or the model says so. All other answers are a rightful no."""
    labels, pictures = bench.labels[chosen], bench.originals(chosen)
    rows, columns = np.nonzero(labels | answers.detected)
    table = {
        "photo": [pictures[row].photo for row in rows],
        "label": [bench.decisions.classes[column] for column in columns],
        "has": labels[rows, columns],
        "detected": answers.detected[rows, columns],
        "probability": answers.probability[rows, columns],
    }
    return pd.DataFrame(table).astype({"photo": "str", "label": "str"})


def _points(slices: list[Slice], digests: np.ndarray) -> pd.DataFrame:
    """A map of each class that has a slice: its two principal axes, for a sample that favours mistakes."""
    parts = [pd.DataFrame({"label": [], "side": [], "photo": [], "x": [], "y": []})]
    for cohort in {(each.cohort.label, each.cohort.side): each.cohort for each in slices}.values():
        drawn = np.random.default_rng(0).random(len(cohort.rows)) * np.where(cohort.correct, 1, 0.2)
        shown = np.argsort(drawn)[:MAP_POINTS]
        x, y = cohort.spaces()[0][shown, :2].T
        photos = digests[cohort.rows[shown]]
        parts.append(pd.DataFrame({"label": cohort.label, "side": cohort.side, "photo": photos, "x": x, "y": y}))
    return pd.concat(parts).astype({"label": "str", "side": "str", "photo": "str"})


def _captions(bench: Bench, chosen: np.ndarray, digests: np.ndarray) -> pd.DataFrame:
    samples = [bench.photos[index].sample for index in np.flatnonzero(chosen)]
    table = pd.DataFrame({"photo": digests, "caption": own_captions(bench.work.config.data, samples)})
    return table.dropna().drop_duplicates("photo").astype("str")
