"""`collect`, and the ingredients for a training loop, as jobs."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from bystander.collecting.ingredients import Ingredients
from bystander.collecting.needs import needs_of
from bystander.collecting.options import PoolOptions
from bystander.collecting.pool import search_pool
from bystander.collecting.preparing import prepare
from bystander.collecting.results import CollectionSummary, PoolPhoto
from bystander.collecting.second_opinion import SecondOpinion
from bystander.data.geometry import Geometry
from bystander.data.photos import UnusablePhoto
from bystander.errors import BystanderError
from bystander.eta import long_step, portion
from bystander.files import file_digest
from bystander.findings.measurement import Meter
from bystander.loading.causes import patches_of
from bystander.loading.context import JobContext
from bystander.loading.opening import load_model
from bystander.loading.provenance import record_model
from bystander.models.downloads import Unavailable
from bystander.records import Options
from bystander.repair.jobs import labelled_spurious, targets_for
from bystander.store.thumbnails import encode_thumbnail

PICTURED = 120


def collect(context: JobContext, options: PoolOptions) -> None:
    labelled = labelled_spurious(context) if options.pool else context.folder.verdicts.labelled_spurious()
    if options.pool and not Path(options.pool).is_dir():
        raise BystanderError(f"The pool {options.pool} is no folder. Check its path.")
    model = load_model(context)
    targets, meter = targets_for(context, model, labelled), Meter(model)
    with portion(0.1 if options.pool else 0.3):
        limit = context.config.check.limit
        needs = {cell: need for target in targets for cell, need in needs_of(target, meter, limit).items()}
    second, found = SecondOpinion(model, targets, patches_of(context)), dict[str, object]()
    try:
        with long_step(0.2 if options.pool else 0.9):
            found["wrong_labels"] = second.wrong_labels()
    except Unavailable as error:
        if options.pool:
            raise
        found = {"wrong_labels": [], "problem": str(error)}
    photos: list[PoolPhoto] = []
    if options.pool:
        lacking = [cell for cell, need in needs.items() if need.add_to_train or need.add_to_val]
        with long_step():
            found["pool"], photos = search_pool(Path(options.pool), second, targets, lacking)
    with context.folder.collections.publishing() as result:
        result.write_table("answers", _answers(meter))
        result.write_table("pictures", _pictures(photos[:PICTURED], model.data.frames.geometry))
        found |= {"labelled": [each.topic.names for each in labelled], "needs": list(needs.values()), "photos": photos}
        result.write_summary(CollectionSummary.model_validate(dict(record_model(result, context, model)) | found))


def ingredients(context: JobContext, _: Options) -> Ingredients:
    labelled, model = labelled_spurious(context), load_model(context)
    return prepare(model, targets_for(context, model, labelled))


def _answers(meter: Meter) -> pd.DataFrame:
    """For a softmax's confusion matrix: on the unseen photos, or on all where none is."""
    model, unseen = meter.model, meter.model.held_out.scoring
    rows = np.flatnonzero((unseen if unseen.any() else ~unseen) & model.labels.any(axis=1))
    said = model.top_outputs(meter.logits[rows])
    labels = np.array(model.outputs.classes)[model.labels[rows].argmax(axis=1)]
    table = pd.DataFrame({"photo": model.data.digests[rows], "label": labels, "said": labels if said is None else said})
    return table.head(0) if said is None else table


def _pictures(photos: list[PoolPhoto], geometry: Geometry) -> pd.DataFrame:
    rows = []
    for path in (Path(each.path) for each in photos):
        # A pool may be a live folder.
        with suppress(OSError, UnusablePhoto):
            rows.append((str(path), encode_thumbnail(geometry.read_frame(path, file_digest(path)))))
    return pd.DataFrame(rows, columns=["path", "jpeg"])
