"""Choosing how to scale photos for a model that does not say, by trying the usual ways on labelled photos."""

from dataclasses import replace

import numpy as np
from scipy.stats import binom

from bystander.config import Scaling, setting
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.loading.model import LoadedModel
from bystander.models.classifier import Classifier
from bystander.models.scalings import SCALINGS, scaled

PHOTOS_TRIED = 128
USUAL: Scaling = "imagenet"
# Of a sign test on the photos where two scalings differ. Four to none is the least that passes.
LEVEL = 1 / 16


def with_best_scaling(model: LoadedModel) -> Classifier:
    """ImageNet's stays unless another is clearly better. One channel has no such default, so one must win."""
    classifier, is_grey = model.classifier, model.classifier.preprocessing.channels == "grey"
    # Test photos come last, so that they have no part in the choice.
    photos = sorted(model.data.photos, key=lambda photo: (photo.sample.split == "test", seed_of("scale", photo.digest)))
    sample = replace(model, data=replace(model.data, photos=photos[:PHOTOS_TRIED]))
    tried = {
        name: replace(classifier, preprocessing=scaled(classifier.preprocessing, name), scaling_is_guess=False)
        for name in SCALINGS
    }
    model.progress("Trying scalings", 0, 0)
    scores = {name: _score(sample.with_classifier(each), name) for name, each in tried.items()}
    right = {name: answers for name, (answers, _) in scores.items()}
    best = max(scores, key=lambda name: (right[name].sum(), scores[name][1]))
    figures = ", ".join(f"{name} {answers.mean():.0%}" for name, answers in right.items())
    said = f"The model does not state its scaling. Right answers on {len(sample.data.photos)} photos: {figures}."
    if is_grey and not all(_clearly_beats(right[best], right[name]) for name in right if name != best):
        raise BystanderError(
            f"{said} It takes one grey channel, for which none is usual. Set {setting('scaling')}, or `mean` and `std`."
        )
    chosen = tried[best if _clearly_beats(right[best], right[USUAL]) or is_grey else USUAL]
    return replace(chosen, choices=(*classifier.choices, f"{said} To choose one yourself, set {setting('scaling')}."))


def _score(model: LoadedModel, scaling: Scaling) -> tuple[np.ndarray, float]:
    """The share of right answers for each photo, and to break ties, how likely the labels are."""
    try:
        answers = model.answers()
    except BystanderError:
        # Levels far beyond those that a model was trained on can overflow to NaN.
        if scaling == USUAL:
            raise
        return np.zeros(len(model.labels)), -np.inf
    labels, known = model.labels, model.known_labels
    agrees = (answers.detected == labels) | ~known
    likelihood = np.log(np.where(labels, answers.probability, 1 - answers.probability).clip(1e-6))[known].sum()
    return (agrees.all(axis=1) if model.task == "multiclass" else agrees.mean(axis=1)).astype(float), float(likelihood)


def _clearly_beats(one: np.ndarray, other: np.ndarray) -> bool:
    wins, losses = int((one > other).sum()), int((one < other).sum())
    return wins > 0 and binom.cdf(losses, wins + losses, 0.5) <= LEVEL + 1e-9
