"""Gathering what slicing needs of a loaded model, as arrays."""

import numpy as np

from bystander.data.exposure import first_half
from bystander.data.synsets import words_for
from bystander.files import seed_of
from bystander.loading.model import LoadedModel
from bystander.models.answers import DEFAULT_THRESHOLD
from bystander.slices.cohorts import Pool

# Embedding takes far longer than anything else, so of more seen photos a sample is taken.
MAX_SEEN = 20_000


def photos_to_embed(model: LoadedModel) -> np.ndarray:
    chosen = model.sliced.measured
    seen = sorted(np.flatnonzero(~chosen), key=lambda at: seed_of("slicing", model.data.photos[at].digest))
    chosen[seen[:MAX_SEEN]] = True
    return chosen


def pool_of(model: LoadedModel, chosen: np.ndarray, embeddings: np.ndarray, amplified: np.ndarray) -> Pool:
    """The two arrays follow the chosen photos."""
    exposure, is_softmax = model.sliced, model.task == "multiclass"
    measured, logits = exposure.measured[chosen], model.original_logits(chosen)
    answers = model.outputs.answers(logits)
    guessed = amplified == amplified.max(axis=1, keepdims=True) if is_softmax else amplified >= DEFAULT_THRESHOLD
    # A model that has seen none of the photos leaves a train split to be shared too.
    held_out = exposure.confirming | (exposure.slicing & exposure.fitting & ~first_half(model.data.photos))
    return Pool(
        embeddings,
        model.labels[chosen],
        np.where(measured[:, None], answers.detected, guessed),
        answers.score,
        amplified,
        measured,
        held_out[chosen],
        model.data.groups[chosen],
        model.outputs.classes,
        model.task,
        model.known_labels[chosen],
        model.top_outputs(logits),
    )


def subjects_of(pool: Pool, class_words: dict[str, str]) -> np.ndarray:
    """The words for each photo's class. Empty where a photo may have several."""
    words = np.array([class_words.get(name, words_for(name)).replace("_", " ") for name in pool.classes])
    return np.where(pool.labels.any(axis=1) & (pool.task == "multiclass"), words[pool.labels.argmax(axis=1)], "")
