"""Asking in words, or by a slice: which photos show this?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bystander.data.attributes import presence
from bystander.edits.looks import LOOKS
from bystander.loading.data import LoadedData
from bystander.loading.model import LoadedModel
from bystander.slices.cohorts import MISSES
from bystander.slices.concepts import believable, estimate_concept
from bystander.slices.embedding import Embedder
from bystander.slices.naming import prompt_for, unit
from bystander.slices.partitions import UNKNOWN, region_places
from bystander.verdicts import SavedSlice


@dataclass(frozen=True)
class Attribute:
    # The log odds that each photo shows it; NaN where that is unknown.
    odds: np.ndarray
    # The photos that had a part in defining it, and so may not score a repair of it.
    defining: np.ndarray


def concept_name(asked: str | SavedSlice) -> str:
    """What its result and its corrections are stored under."""
    return asked if isinstance(asked, str) else asked.words or asked.id


def known_attribute(data: LoadedData, cause: str, lacks: bool) -> Attribute:
    """Of a column's value, a region or a look. It is unknown everywhere once the data has no such thing."""
    if cause in data.made.regions:
        places = region_places(data, cause)
        flags = np.where(places == UNKNOWN, np.nan, places)
    elif cause in LOOKS:
        flags = data.look_levels[cause].present.astype(float)
    else:
        found = presence([photo.sample for photo in data.photos], cause)
        flags = next(iter(found.values()), np.full(len(data.photos), np.nan))
    return Attribute((flags - 0.5) * (-np.inf if lacks else np.inf), np.zeros(len(flags), dtype=bool))


def attribute_of(
    model: LoadedModel, embedder: Embedder, asked: str | SavedSlice, corrections: Mapping[str, bool]
) -> Attribute:
    """`corrections` holds people's word on whether some photos, by digest, show it."""
    exposure, digests, vocabulary = model.sliced, model.data.digests, embedder.vocabulary
    embeddings = embedder.photos(np.ones(len(digests), dtype=bool))
    found = asked if isinstance(asked, SavedSlice) and not asked.words else None
    texts = found.caption.split(", ") if found else [concept_name(asked)]
    wording = embedder.texts([prompt_for(text) for text in texts]).mean(axis=0)
    direction = unit(wording - vocabulary.embeddings.mean(axis=0))
    defining = ~exposure.confirming if found or exposure.scoring.all() else ~exposure.scoring
    if found:
        cohort = exposure.slicing & (model.data.has_label(found.label) == (found.side == MISSES))
        cohort &= model.data.knows_label(found.label)
        member = np.isin(digests, found.photos)
        if (cohort & member).any() and (cohort & ~member).any():
            direction += unit(embeddings[cohort & member].mean(axis=0) - embeddings[cohort & ~member].mean(axis=0))
    by_row = {row: corrections[digest] for row, digest in enumerate(digests) if digest in corrections}
    classes = model.labels.argmax(axis=1) if model.task == "multiclass" else np.zeros(len(digests), dtype=int)
    odds = estimate_concept(embeddings, direction, classes, defining, by_row)
    if not (found or any(by_row.values())):
        odds = believable(odds, embeddings, direction, vocabulary.directions)
        odds[list(by_row)] = -np.inf
    return Attribute(odds, defining)
