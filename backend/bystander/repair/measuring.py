"""Measuring a repair: on natural photos, on edited ones, and on the other classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import average_precision_score

from bystander.edits.edit import Picture
from bystander.edits.fills import BLURRED
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.answers import is_top_right
from bystander.models.classifier import Classifier
from bystander.repair.augmenting import Augmenter, sources_of
from bystander.repair.metrics import MainAnswers, ordinary_measure
from bystander.repair.plans import ALL_MOVES, has_main
from bystander.repair.results import ClassChange, Counterfactual, PatternScores
from bystander.repair.scoring import score_pattern

PHOTOS_PER_MOVE = 60


class RepairScorer:
    """Runs the model before, the control and the model after on the same pictures."""

    def __init__(self, audited: LoadedModel, classifiers: dict[str, Classifier]) -> None:
        self._audited = audited
        self._models = {name: audited.with_classifier(classifier) for name, classifier in classifiers.items()}

    def logits(self, pictures: Sequence[Picture], exact: bool = True) -> dict[str, np.ndarray]:
        return {
            name: model.logits(model.features.of(pictures, "Scoring", model.progress, exact))
            for name, model in self._models.items()
        }

    def _answers(
        self, target: Target, pictures: Sequence[Picture], rows: np.ndarray, with_main: np.ndarray, exact: bool
    ) -> dict[str, MainAnswers]:
        """`rows` are the photos that the pictures were made from."""
        model, answers_by_model = self._audited, {}
        main, labels = model.outputs.classes.index(target.main), model.labels[rows]
        for name, logits in self.logits(pictures, exact).items():
            answers = model.outputs.answers(logits)
            correct = answers.detected[:, main] == with_main
            if model.task == "multiclass":
                # An edit that takes Main away leaves no label to name, and any other answer will do.
                correct &= is_top_right(labels, answers.detected) | (with_main != labels[:, main])
            answers_by_model[name] = MainAnswers(answers.score[:, main], answers.detected[:, main], correct)
        return answers_by_model

    def score(self, target: Target, chosen: np.ndarray, mix: np.ndarray) -> tuple[PatternScores, pd.DataFrame]:
        """The figures, and the photos that were fixed or broken. `mix` weighs the chosen photos as train's."""
        model, pictures = self._audited, self._audited.data.originals(chosen)
        labels, present = target.has_main[chosen], target.present[chosen]
        answers = self._answers(target, pictures, np.flatnonzero(chosen), labels, exact=True)
        photos = pd.DataFrame(
            {
                "photo": pd.array([picture.photo for picture in pictures], "str"),
                "has_main": labels,
                "has_spurious": present,
            }
            | {f"{name}_probability": expit(answers[name].scores) for name in ("before", "after")}
            | {f"{name}_detected": answers[name].detected for name in ("before", "after")}
            | {"fixed": answers["after"].correct}
        )
        changed = photos[answers["before"].correct != answers["after"].correct]
        threshold = model.outputs.thresholds[target.main] if model.task == "multilabel" else None
        scores = score_pattern(answers, labels, present, model.data.groups[chosen], mix, model.task, threshold)
        return scores, changed.assign(main=target.main, spurious=target.spurious)

    def lost_on(self, target: Target, chosen: np.ndarray) -> float:
        """The ordinary measure that the repair loses on these photos, as they come."""
        model, labels = self._audited, target.has_main[chosen]
        answers = self._answers(target, model.data.originals(chosen), np.flatnonzero(chosen), labels, exact=True)
        before, after = (
            ordinary_measure(model.task, own.scores, labels, own.correct, np.ones((1, len(labels))))[0]
            for own in (answers["before"], answers["after"])
        )
        return float(before - after)

    def counterfactuals(self, target: Target, chosen: np.ndarray) -> list[Counterfactual]:
        """Accuracy on each side of each move, with edits of a kind, and donors, that training did not see."""
        augmenter, counterfactuals = Augmenter.of(self._audited, target, chosen, BLURRED, blended=True), []
        moves = [move for move in ALL_MOVES if target.has_masks and (target.label_can_change or not move.changes_main)]
        for move in moves:
            if not (made := augmenter.pictures(move, sources_of(target, move, chosen), PHOTOS_PER_MOVE)):
                continue
            rows, originals = np.array(list(made)), [Picture(picture.photo) for picture in made.values()]
            before = self._answers(target, originals, rows, np.full(len(rows), has_main(move.source)), exact=True)
            after = self._answers(
                target, list(made.values()), rows, np.full(len(rows), has_main(move.target)), exact=False
            )
            original, edited = (
                {name: float(own.correct.mean()) for name, own in view.items()} for view in (before, after)
            )
            counterfactuals.append(Counterfactual(**move._asdict(), photos=len(made), original=original, edited=edited))
        return counterfactuals

    def by_class(self, chosen: np.ndarray) -> list[ClassChange]:
        if not chosen.any():
            return []
        model, logits = self._audited, self.logits(self._audited.data.originals(chosen))
        before, after = (model.outputs.answers(logits[name]) for name in ("before", "after"))
        known = model.known_labels[chosen].T
        return [
            ClassChange(
                name=name,
                images=int(truth.sum()),
                ap_before=average_precision_score(truth, before.probability[:, column], sample_weight=known[column]),
                ap_after=average_precision_score(truth, after.probability[:, column], sample_weight=known[column]),
                recall_before=before.detected[truth, column].mean(),
                recall_after=after.detected[truth, column].mean(),
            )
            for column, (name, truth) in enumerate(zip(model.outputs.classes, model.labels[chosen].T, strict=True))
            if truth.any()
        ]
