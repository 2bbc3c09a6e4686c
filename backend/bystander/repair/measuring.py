"""Measuring a repair: on natural photos, on edited ones, and on the other classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import average_precision_score

from bystander.edits.edit import FILLS, Picture
from bystander.inference.engine import Engine
from bystander.inference.features import Features
from bystander.inference.runner import Runner
from bystander.loading.model import Bench
from bystander.models.classifier import Classifier
from bystander.repair.metrics import Said, said_of
from bystander.repair.plans import ALL_MOVES, has_main
from bystander.repair.scoring import score_pattern
from bystander.repair.targets import Target

PHOTOS_PER_MOVE = 60


class Jury:
    """Runs the model before, the control and the model after on the same pictures."""

    def __init__(self, bench: Bench, models: dict[str, Classifier]) -> None:
        self._bench, self._models = bench, models
        self._features = {bench.classifier.features_digest: bench.features}
        for model in models.values():
            if model.features_digest not in self._features:
                self._features[model.features_digest] = features_of(bench, model)

    def logits(self, pictures: Sequence[Picture], exact: bool = True) -> dict[str, np.ndarray]:
        found = {
            key: own.of(pictures, "Scoring", self._bench.work.progress, exact) for key, own in self._features.items()
        }
        return {
            name: model.head.logits(found[model.features_digest]) for name, model in self._models.items() if model.head
        }

    def _said(
        self, target: Target, pictures: Sequence[Picture], rows: np.ndarray, with_main: np.ndarray, exact: bool
    ) -> dict[str, Said]:
        """`rows` are the photos that the pictures were made from."""
        bench, decisions, logits = self._bench, self._bench.decisions, self.logits(pictures, exact)
        if bench.task == "multilabel":
            columns, threshold = decisions.columns[target.main], decisions.thresholds[target.main]
            return {
                name: said_of(own[:, columns].max(axis=1, keepdims=True), 1, with_main, threshold)
                for name, own in logits.items()
            }
        main = decisions.columns[target.main][0]
        classes = np.array([decisions.columns[name][0] for name in decisions.classes])[
            bench.labels[rows].argmax(axis=1)
        ]
        classes = np.where(with_main, main, np.where(classes == main, 1 - main, classes))
        return {name: said_of(own, main, classes) for name, own in logits.items()}

    def score(self, target: Target, chosen: np.ndarray) -> tuple[dict[str, Any], pd.DataFrame]:
        """The figures, and the photos that were fixed or broken."""
        bench, pictures = self._bench, self._bench.originals(chosen)
        labels, present = target.has_main[chosen], target.present[chosen]
        said = self._said(target, pictures, np.flatnonzero(chosen), labels, exact=True)
        photos = pd.DataFrame(
            {
                "photo": pd.array([picture.photo for picture in pictures], "str"),
                "has_main": labels,
                "has_spurious": present,
            }
            | {f"{model}_probability": expit(said[model].scores) for model in ("before", "after")}
            | {f"{model}_detected": said[model].detected for model in ("before", "after")}
            | {"fixed": said["after"].correct}
        )
        changed = photos[said["before"].correct != said["after"].correct]
        scored = score_pattern(said, labels, present, bench.groups[chosen], bench.task)
        scored |= {"fixed": int(changed["fixed"].sum()), "broken": int((~changed["fixed"]).sum())}
        scored["threshold"] = bench.decisions.thresholds[target.main] if bench.task == "multilabel" else None
        return scored, changed.assign(main=target.main, spurious=target.spurious)

    def counterfactuals(self, target: Target, chosen: np.ndarray, trained_fill: str) -> list[dict[str, Any]]:
        """Accuracy on each side of each move, with edits of a kind, and donors, that training did not see."""
        bench, found = self._bench, []
        augmenter = target.augmenter(bench, chosen, other_fill(trained_fill), blended=True)
        for move in (
            move for move in ALL_MOVES if target.has_masks and (target.label_can_change or not move.changes_main)
        ):
            if made := augmenter.pictures(move, target.sources(move, chosen), PHOTOS_PER_MOVE):
                rows, record = np.array(list(made)), move._asdict() | {"photos": len(made)}
                originals = [Picture(picture.photo) for picture in made.values()]
                for view, pictures, split in (
                    ("original", originals, move.source),
                    ("edited", list(made.values()), move.target),
                ):
                    said = self._said(target, pictures, rows, np.full(len(rows), has_main(split)), view == "original")
                    record[view] = {model: float(own.correct.mean()) for model, own in said.items()}
                found.append(record)
        return found

    def by_class(self, chosen: np.ndarray) -> list[dict[str, Any]]:
        """Each class's ordinary AP and recall, before and after."""
        if not chosen.any():
            return []
        bench, logits = self._bench, self.logits(self._bench.originals(chosen))
        answers = {model: bench.decisions.all_answers(logits[model]) for model in ("before", "after")}
        return [
            {"name": name, "images": int(truth.sum())}
            | {
                f"ap_{model}": float(average_precision_score(truth, own.probability[:, at]))
                for model, own in answers.items()
            }
            | {f"recall_{model}": float(own.detected[truth, at].mean()) for model, own in answers.items()}
            for at, (name, truth) in enumerate(zip(bench.decisions.classes, bench.labels[chosen].T, strict=True))
            if truth.any()
        ]


def features_of(bench: Bench, model: Classifier) -> Features:
    """For another model that takes the same frames."""
    engine = Engine(Runner(model, bench.features.runner.device))
    return Features(engine, bench.frames, bench.work.folder.features, [photo.digest for photo in bench.photos])


def other_fill(fill: str) -> str:
    return next(each for each in FILLS if each != fill)
