"""Slices in the form in which they are stored."""

import numpy as np
import pandas as pd

from bystander.data.captions import own_captions
from bystander.files import digest_of
from bystander.loading.model import LoadedModel
from bystander.models.answers import Answers
from bystander.slices.finding import Slice
from bystander.slices.naming import CAPTION_PHRASES
from bystander.slices.results import FoundSlice

MAP_POINTS = 1500


def slice_record(found: Slice, digests: np.ndarray) -> FoundSlice:
    cohort = found.cohort
    return FoundSlice(
        id=digest_of(cohort.label, cohort.side, sorted(digests[found.rows].tolist()))[:8],
        label=cohort.label,
        side=cohort.side,
        caption=", ".join(found.phrases[:CAPTION_PHRASES]),
        phrases=found.phrases,
        confirmed=found.confirmed,
        **dict(found.figures),
        **dict(found.retrieval),
    )


def answer_table(model: LoadedModel, chosen: np.ndarray, answers: Answers) -> pd.DataFrame:
    """A row wherever a photo has a class, the model says so, or it is unknown. All other answers are a rightful no."""
    labels, pictures = model.labels[chosen], model.data.originals(chosen)
    unknown = ~model.known_labels[chosen]
    rows, columns = np.nonzero(labels | answers.detected | unknown)
    table = {
        "photo": [pictures[row].photo for row in rows],
        "label": [model.outputs.classes[column] for column in columns],
        "has": labels[rows, columns],
        "detected": answers.detected[rows, columns],
        "probability": answers.probability[rows, columns],
    }
    if unknown.any():
        table["unknown"] = unknown[rows, columns]
    return pd.DataFrame(table).astype({"photo": "str", "label": "str"})


def point_table(slices: list[Slice], digests: np.ndarray) -> pd.DataFrame:
    """A map of each class that has a slice: its two principal axes, for a sample that favours mistakes."""
    parts = [pd.DataFrame({"label": [], "side": [], "photo": [], "x": [], "y": []})]
    for cohort in {(each.cohort.label, each.cohort.side): each.cohort for each in slices}.values():
        drawn = np.random.default_rng(0).random(len(cohort.rows)) * np.where(cohort.correct, 1, 0.2)
        shown = np.argsort(drawn)[:MAP_POINTS]
        x, y = cohort.spaces()[0][shown, :2].T
        photos = digests[cohort.rows[shown]]
        parts.append(pd.DataFrame({"label": cohort.label, "side": cohort.side, "photo": photos, "x": x, "y": y}))
    return pd.concat(parts).astype({"label": "str", "side": "str", "photo": "str"})


def caption_table(model: LoadedModel, chosen: np.ndarray, digests: np.ndarray) -> pd.DataFrame:
    samples = [model.data.photos[index].sample for index in np.flatnonzero(chosen)]
    table = pd.DataFrame({"photo": digests, "caption": own_captions(model.data.config, samples)})
    return table.dropna().drop_duplicates("photo").astype("str")
