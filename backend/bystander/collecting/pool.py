"""Searching a folder of unlabelled photos for those that are lacking.

The audited model is wrong on just those photos, so a second one guesses their class. But its own features tell the
cause best, since it leans on it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.special import expit

from bystander.collecting.needs import Cell
from bystander.collecting.results import Pool, PoolCause, PoolPhoto
from bystander.collecting.second_opinion import SecondOpinion
from bystander.findings.targets import Target
from bystander.inference.patches import unit
from bystander.loading.model import LoadedModel
from bystander.loading.unlabelled import UnlabelledFolder
from bystander.models.linear import LinearFit, feature_scale, fit_linear

MAX_LISTED = 1000
PROBE_PENALTY = 0.03
# The cosine between two photos' centred features from which they are one picture.
SAME_PICTURE = 0.95


@dataclass
class _Likeliest:
    """The best so far, with their features. It never holds more than a few thousand."""

    rows: list[tuple[PoolPhoto, np.ndarray]] = field(default_factory=list)

    def add(self, rows: Iterator[tuple[PoolPhoto, np.ndarray]]) -> None:
        self.rows = sorted([*self.rows, *rows], key=lambda row: -row[0].score)[: 3 * MAX_LISTED]

    def distinct(self, known: np.ndarray) -> Iterator[PoolPhoto | None]:
        """None for a near-duplicate of a likelier photo, or of one that the audit has."""
        features = np.array([each for _, each in self.rows])
        for at, (photo, own) in enumerate(self.rows):
            yield None if max((known @ own).max(), (features[:at] @ own).max(initial=0)) >= SAME_PICTURE else photo


def search_pool(
    path: Path, second: SecondOpinion, targets: Sequence[Target], cells: Sequence[Cell]
) -> tuple[Pool, list[PoolPhoto]]:
    model, centre, likeliest = second.model, second.features.mean(axis=0), _Likeliest()
    probes, folder = [_probe(second, target) for target in targets], UnlabelledFolder(path, model)
    # For each cause: the photos without it and with it, by whether the model answers one of its classes.
    counts = np.zeros((len(targets), 2, 2), dtype=int)
    patches = second.patches.for_passing_photos()
    for part in folder.parts("Searching the pool"):
        whole, own = patches.means(part.data.photos), part.features.of(part.data.originals())
        classes, said = second.probabilities(whole), model.outputs.answers(model.logits(own)).detected
        has = {
            target: expit(probe.logits(_telling(model, own, whole))[:, 0])
            for target, probe in zip(targets, probes, strict=True)
        }
        for number, target in enumerate(targets):
            in_classes = said[:, np.isin(model.outputs.classes, target.classes)].any(axis=1)
            np.add.at(counts[number], ((has[target] > 0.5).astype(int), in_classes.astype(int)), 1)
        if cells:
            chances = np.array([_chance(cell, classes, has[cell.target]) for cell in cells])
            best = zip(part.data.photos, chances.argmax(axis=0), chances.max(axis=0), unit(whole - centre), strict=True)
            likeliest.add((_listed(each.sample.path, cells[at], score), own) for each, at, score, own in best)
    distinct = list(likeliest.distinct(unit(second.features - centre)))
    causes = [_shares(target, own) for target, own in zip(targets, counts, strict=True)]
    pool = Pool(
        path=str(path), photos=folder.read, skipped=folder.skipped, duplicates=distinct.count(None), causes=causes
    )
    return pool, list(islice(filter(None, distinct), MAX_LISTED))


def _telling(model: LoadedModel, own: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """A model with no linear head shows no features."""
    return own if model.classifier.head else whole


def _probe(second: SecondOpinion, target: Target) -> LinearFit:
    model, known = second.model, target.known[second.rows]
    chosen = np.isin(np.arange(len(target.known)), second.rows)
    features = _telling(model, model.features.of(model.data.originals(chosen)), second.features)[known]
    present = target.present[second.rows][known, None]
    return fit_linear(features, present, "multilabel", PROBE_PENALTY * feature_scale(features) ** 2)


def _chance(cell: Cell, classes: np.ndarray, has_cause: np.ndarray) -> np.ndarray:
    of_class = classes[:, cell.target.model.outputs.classes.index(cell.label)]
    return (of_class if cell.has_label else 1 - of_class) * (has_cause if cell.has_cause else 1 - has_cause)


def _listed(path: Path, cell: Cell, score: float) -> PoolPhoto:
    kind = {"label": cell.label, "has_label": cell.has_label, "has_cause": cell.has_cause}
    return PoolPhoto.model_validate({"path": str(path), "cause": cell.target.presence_name, "score": score} | kind)


def _shares(target: Target, counts: np.ndarray) -> PoolCause:
    taught = target.known & target.model.exposure.fitting
    without, with_it = (own[1] / own.sum() if own.any() else None for own in counts)
    return PoolCause(
        cause=target.presence_name,
        classes=list(target.classes),
        train_share=target.present[taught if taught.any() else target.known].mean(),
        pool_share=counts[1].sum() / max(counts.sum(), 1),
        said_with=with_it,
        said_without=without,
    )
