"""SPIRE's measures of a repair on unedited photos, the photos that it changed, and its effect on each class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import average_precision_score

from bystander.edits.edit import Picture
from bystander.findings.measurement import Meter
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.answers import is_top_right
from bystander.models.classifier import Classifier
from bystander.models.results import Cost
from bystander.repair.metrics import MainAnswers
from bystander.repair.results import ClassChange, PatternScores
from bystander.repair.scoring import score_pattern


class RepairScorer:
    """Runs the model before, the control and the model after on the same pictures."""

    def __init__(self, audited: LoadedModel, classifiers: dict[str, Classifier]) -> None:
        self._audited = audited
        self._models = {name: audited.with_classifier(classifier) for name, classifier in classifiers.items()}

    def logits(self, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        return {
            name: model.logits(model.features.of(pictures, "Scoring", model.progress, exact=True))
            for name, model in self._models.items()
        }

    def _answers(self, target: Target, chosen: np.ndarray) -> dict[str, MainAnswers]:
        model, answers_by_model = self._audited, {}
        main, labels = model.outputs.classes.index(target.main), model.labels[chosen]
        for name, logits in self.logits(model.data.originals(chosen)).items():
            answers = model.outputs.answers(logits)
            correct = answers.detected[:, main] == labels[:, main]
            if model.task == "multiclass":
                correct &= is_top_right(labels, answers.detected)
            answers_by_model[name] = MainAnswers(answers.score[:, main], answers.detected[:, main], correct)
        return answers_by_model

    def score(self, target: Target, chosen: np.ndarray, mix: np.ndarray) -> tuple[PatternScores, pd.DataFrame]:
        """The figures, and the photos that were fixed or broken. `mix` weighs the chosen photos as train's."""
        model, pictures = self._audited, self._audited.data.originals(chosen)
        labels, present = target.has_main[chosen], target.present[chosen]
        answers = self._answers(target, chosen)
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

    def costs(self, target: Target, chosen: np.ndarray) -> dict[str, Cost | None]:
        """From the real photos alone, as the fields of `PatternScores`."""
        meters = {name: Meter(self._models[name]) for name in ("before", "after")}
        return {f"cost_{name}": meter.measure(target, chosen, []).cost for name, meter in meters.items()}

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
