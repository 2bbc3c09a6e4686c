"""Gathering what slicing needs of a loaded model, as arrays."""

import numpy as np

from bystander.config import Config, class_words
from bystander.data.exposure import first_half
from bystander.data.synsets import words_for
from bystander.files import seed_of
from bystander.loading.model import LoadedModel
from bystander.models.answers import DEFAULT_THRESHOLD
from bystander.slices.backdrops import backdrop_partition
from bystander.slices.cohorts import Pool
from bystander.slices.facets import Texts, built_in_facets, facet_partitions, own_facets
from bystander.slices.partitions import Partition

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


def described_partitions(
    model: LoadedModel, chosen: np.ndarray, embeddings: np.ndarray, texts: Texts, config: Config
) -> list[Partition]:
    """The backdrops and the facets of the chosen photos, which `embeddings` follow."""
    known, labels = class_words(config), model.labels[chosen]
    words = np.array([known.get(name, words_for(name)).replace("_", " ") for name in model.outputs.classes])
    # Empty where a photo may have several classes.
    subjects = np.where(labels.any(axis=1) & (model.task == "multiclass"), words[labels.argmax(axis=1)], "")
    facets = facet_partitions([*own_facets(config.facets), *built_in_facets()], embeddings, subjects, texts)
    return [backdrop_partition(model.data.backdrops[chosen]), *facets]
