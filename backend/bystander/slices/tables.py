"""Slices in the form in which they are stored."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bystander.causes.gap import Responses
from bystander.data.captions import own_captions
from bystander.files import digest_of
from bystander.loading.model import LoadedModel
from bystander.slices.cohorts import Cohort, Pool, cohorts_of
from bystander.slices.listing import Slice
from bystander.slices.partitions import UNKNOWN, Partition
from bystander.slices.results import COLUMN_FIGURES, FoundSlice, SliceFigures
from bystander.verdicts import SavedSlice

SAME_PHOTOS = 0.6
MAP_POINTS = 1500


def slice_records(slices: Sequence[Slice], digests: np.ndarray, saved: Mapping[str, SavedSlice]) -> list[FoundSlice]:
    """One that was judged before keeps its id, though its name or some of its photos have changed."""
    own_ids = [
        digest_of(each.candidate.cohort.label, each.candidate.cohort.side, each.candidate.name)[:8] for each in slices
    ]
    unmatched = {key: each for key, each in saved.items() if key not in own_ids and not each.words}
    records = []
    for found, own_id in zip(slices, own_ids, strict=True):
        candidate, cohort = found.candidate, found.candidate.cohort
        twin = None if own_id in saved else _twin(cohort, set(digests[candidate.rows]), unmatched.values())
        (mistaken_for, mistaken_share), (common_in, common_share) = candidate.mistaken_for(), candidate.common_in()
        records.append(
            FoundSlice(
                **dict(candidate.figures),
                id=unmatched.pop(twin).id if twin else own_id,
                label=cohort.label,
                side=cohort.side,
                caption=candidate.name,
                phrases=found.phrases,
                confirmed=found.confirmed,
                p_value=candidate.p_value,
                source=candidate.source,
                cause=candidate.value.cause,
                lacks=candidate.value.lacks,
                usual=candidate.usual_name,
                mistaken_for=mistaken_for,
                mistaken_share=mistaken_share,
                common_in=common_in,
                common_share=common_share,
            )
        )
    return records


def _twin(cohort: Cohort, photos: set[str], saved: Iterable[SavedSlice]) -> str | None:
    alike = (each for each in saved if (each.label, each.side) == (cohort.label, cohort.side))
    shares = {each.id: len(photos.intersection(each.photos)) / max(len(photos), len(each.photos)) for each in alike}
    return max((key for key in shares if shares[key] >= SAME_PHOTOS), key=shares.__getitem__, default=None)


def column_table(pool: Pool, partitions: Sequence[Partition]) -> pd.DataFrame:
    """How often the model is right for each class and each value of each column, the surest drop first."""
    rows = []
    for cohort in cohorts_of(pool):
        said = Responses(cohort.correct[cohort.measured], cohort.groups[cohort.measured])
        for partition in (each for each in partitions if each.column):
            places = partition.places[cohort.rows[cohort.measured]]
            for place in np.unique(places[places != UNKNOWN]):
                own, name = SliceFigures.of(said, places == place, places != place), partition.values[place].name
                rates = own.accuracy, own.accuracy_low, own.accuracy_high, own.class_accuracy
                rows.append((cohort.label, cohort.side, partition.column, name, own.size, *rates))
    table = pd.DataFrame(rows, columns=COLUMN_FIGURES)
    return table.loc[(table["accuracy_high"] - table["class_accuracy"]).sort_values(kind="stable").index]


def answer_table(model: LoadedModel, chosen: np.ndarray) -> pd.DataFrame:
    """A row wherever a photo has a class, the model says so, or it is unknown. All other answers are a rightful no."""
    labels, pictures = model.labels[chosen], model.data.originals(chosen)
    logits, unknown = model.original_logits(chosen), ~model.known_labels[chosen]
    answers = model.outputs.answers(logits)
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
    if (said := model.top_outputs(logits)) is not None:
        table["said"] = said[rows]
    return pd.DataFrame(table).astype({"photo": "str", "label": "str"})


def point_table(slices: list[Slice], digests: np.ndarray) -> pd.DataFrame:
    """A map of each class that has a slice: its two principal axes, for a sample that favours mistakes."""
    parts = [pd.DataFrame({"label": [], "side": [], "photo": [], "x": [], "y": []})]
    for cohort in {id(each.candidate.cohort): each.candidate.cohort for each in slices}.values():
        drawn = np.random.default_rng(0).random(len(cohort.rows)) * np.where(cohort.correct, 1, 0.2)
        order = np.argsort(drawn)
        shown = order[cohort.measured[order]][:MAP_POINTS]
        x, y = cohort.spaces[0][shown, :2].T
        photos = digests[cohort.rows[shown]]
        parts.append(pd.DataFrame({"label": cohort.label, "side": cohort.side, "photo": photos, "x": x, "y": y}))
    return pd.concat(parts).astype({"label": "str", "side": "str", "photo": "str"})


def caption_table(model: LoadedModel, chosen: np.ndarray) -> pd.DataFrame:
    samples = [model.data.photos[index].sample for index in np.flatnonzero(chosen)]
    table = pd.DataFrame({"photo": model.data.digests[chosen], "caption": own_captions(model.data.config, samples)})
    return table.dropna().drop_duplicates("photo").astype("str")
