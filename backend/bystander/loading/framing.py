"""Finding the size and the resizing that a user's weights were trained behind, where the source only guesses.

Accuracy hardly tells. But a network has partly learnt its training photos by heart, as they were framed then, so its
loss on them is far the lowest under that framing.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter

from bystander.blobs import blob_key
from bystander.config import ModelConfig, setting
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.loading.model import LoadedModel
from bystander.models.classifier import Classifier
from bystander.progress import tracked
from bystander.statistics import MIN_IMAGES

SIZES = (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 384)
PHOTOS_TRIED = 64
# A framing is out where its loss is this many times the least.
CLEARLY = 1.8
# Framings are as one where no more of their answers differ.
SAME_ANSWERS = 0.02
_Outcome = TypeAdapter(tuple[Geometry, list[Geometry], float])


def is_guessed(config: ModelConfig, classifier: Classifier) -> bool:
    """A `python:` source stretches, as its docs say, so only its size is in doubt."""
    prefix = config.source.partition(":")[0].strip().lower()
    is_open = not config.size or (prefix != "python" and not config.resize and not config.crop_fraction)
    is_users = config.weights is not None and not classifier.trained_by_bystander
    return is_open and is_users and prefix in ("timm", "torchvision", "python")


def with_best_framing(model: LoadedModel) -> Classifier:
    classifier, own = model.classifier, model.classifier.preprocessing.geometry
    photos, seen = (
        sorted(model.data.photos, key=lambda photo: seed_of("framing", photo.digest)),
        model.trained_on or ["train"],
    )
    taught, others = (
        [each for each in photos if (each.sample.split in seen) == flag][:PHOTOS_TRIED] for flag in (True, False)
    )
    options = f"{setting('size')} and {setting('resize')}"
    if len(taught) < MIN_IMAGES:
        said = f"Its input is taken as {_words(own)}, which is a guess. If it was trained otherwise, set {options}."
        return replace(classifier, choices=(*classifier.choices, said))
    stated = model.config.model_dump(include={"size", "resize", "crop_fraction", "interpolation"})
    key = blob_key("framing", classifier.digest, stated, [(each.digest, sorted(each.sample.labels)) for each in taught])
    if not (stored := model.data.cache.get([key]).get(key)):
        samples = (replace(model, data=replace(model.data, photos=each)) for each in (taught, others or taught))
        model.data.cache.put({key: (stored := _Outcome.dump_json(_tried(*samples)))})
    best, rivals, changed = _Outcome.validate_json(stored)
    if changed > SAME_ANSWERS:
        raise BystanderError(
            f"The weights do not say how photos were resized for them, and up to {changed:.0%} of answers depend on "
            f"that. The training photos fit best {_words(best)}, and nearly as well {_words(rivals[0])}. Set {options} "
            f"as your evaluation code has them, such as `--size {best.width} --resize {best.resize}`."
        )
    chosen = own if own in rivals else best
    said = (
        f"Its input is taken as {_words(chosen)}, going by its loss on training photos. To change that, set {options}."
    )
    return replace(_framed(classifier, chosen), choices=(*classifier.choices, said))


def _tried(taught: LoadedModel, others: LoadedModel) -> tuple[Geometry, list[Geometry], float]:
    """The best, those that are not clearly worse, and the most answers that one of those changes."""
    losses = {}
    for geometry in tracked(_framings(taught), "Finding the input size", taught.progress):
        # Many networks take one size alone.
        with suppress(BystanderError):
            losses[geometry] = _loss(taught.with_classifier(_framed(taught.classifier, geometry)))
    best, *rest = sorted(losses, key=losses.__getitem__) or [taught.classifier.preprocessing.geometry]
    rivals = [each for each in rest if losses[each] < CLEARLY * losses[best]]
    if best.resize == "stretch" and not taught.config.interpolation:
        # A transform of the user's own need not have kept the source's filter.
        other = replace(best, interpolation="bicubic" if best.interpolation == "bilinear" else "bilinear")
        best = other if _loss(taught.with_classifier(_framed(taught.classifier, other))) < losses.get(best, 0) else best
    answers = [others.with_classifier(_framed(others.classifier, each)).answers().detected for each in (best, *rivals)]
    return best, rivals, max(float((each != answers[0]).any(axis=1).mean()) for each in answers)


def _framings(model: LoadedModel) -> list[Geometry]:
    config, own = model.config, model.classifier.preprocessing.geometry
    sizes = [own] if config.size else [own, *(replace(own, width=side, height=side) for side in SIZES)]
    stretched = [] if config.resize else [replace(each, resize="stretch", crop_fraction=1.0) for each in sizes]
    return list(dict.fromkeys([*sizes, *stretched]))


def _loss(model: LoadedModel) -> float:
    probability = model.answers().probability
    right = np.where(model.labels, probability, 1 - probability).clip(1e-6)
    return float(-np.log(right)[model.known_labels].mean())


def _framed(classifier: Classifier, geometry: Geometry) -> Classifier:
    return replace(classifier, preprocessing=replace(classifier.preprocessing, geometry=geometry))


def _words(geometry: Geometry) -> str:
    way = {"stretch": "stretched", "crop": "centre-cropped"}.get(geometry.resize, "padded")
    return f"{way} to {geometry.width} by {geometry.height}"
