"""How often a model is right, on unedited photos."""

import numpy as np
from sklearn.metrics import average_precision_score

from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers, is_top_right
from bystander.models.results import Accuracy, ClassAccuracy


def measure_accuracy(
    model: LoadedModel, answers: Answers, answered: np.ndarray | None = None, scoring: np.ndarray | None = None
) -> Accuracy:
    """On the scoring photos, or on all where none is known to be unseen. `answered` flags the photos in `answers`."""
    answered = np.ones(len(model.labels), dtype=bool) if answered is None else answered
    scoring = (model.exposure.scoring if scoring is None else scoring)[answered]
    unseen = bool(scoring.any())
    chosen = scoring if unseen else ~scoring
    labels, probability, detected = (
        model.labels[answered][chosen],
        answers.probability[chosen],
        answers.detected[chosen],
    )
    known = model.known_labels[answered][chosen]
    lacking = known & ~labels
    classes = [
        ClassAccuracy(
            name=name,
            images=int(truth.sum()),
            ap=float(average_precision_score(truth[known[:, column]], probability[known[:, column], column])),
            recall=float(detected[truth, column].mean()),
            false_alarm_rate=float(detected[lacking[:, column], column].mean()) if lacking[:, column].any() else None,
        )
        for column, (name, truth) in enumerate(zip(model.outputs.classes, labels.T, strict=True))
        if truth.any()
    ]
    labelled = labels.any(axis=1)
    top_right = is_top_right(labels, detected)
    # A softmax's one spare output means "none of these". With none or many, a photo of no class has no right answer.
    scored = (
        labelled if model.task == "multiclass" and model.outputs.spare_outputs != 1 else labelled | known.any(axis=1)
    )
    return Accuracy(
        on_unseen=unseen,
        images=int(scored.sum()),
        mean_ap=float(np.mean([each.ap for each in classes])) if classes else None,
        top_1=float(top_right[scored].mean()) if model.task == "multiclass" and labelled.any() else None,
        classes=classes,
    )
