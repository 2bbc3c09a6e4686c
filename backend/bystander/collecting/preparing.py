"""Making the ingredients from the spurious causes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from bystander.causes.cause import OBJECT_KIND, REGION_KIND
from bystander.collecting.ingredients import CHANCE, AddCause, Ingredients
from bystander.edits.looks import FILTERS
from bystander.errors import BystanderError
from bystander.files import seed_of
from bystander.findings.targets import Target
from bystander.loading.model import LoadedModel
from bystander.models.linear import fit_linear
from bystander.release.labelled_causes import MIN_STRENGTH
from bystander.repair.weighting import group_weights

# A network learns its few unusual photos by heart, which plain logit adjustment does not allow for.
OFFSET_STRENGTH = 1.5
MAX_CUTOUTS = 64
# A larger cut-out would cover the subject.
MAX_AREA = 0.25


def prepare(model: LoadedModel, labelled: Sequence[Target]) -> Ingredients:
    train, targets = model.held_out.fitting, list({each.presence_name: each for each in labelled}.values())
    if not train.any():
        raise BystanderError("These are for the train split. Name one under [data] in audit.toml.")
    present, photos = np.column_stack([each.present[train] for each in targets]), np.array(model.data.photos)[train]
    table = pd.DataFrame({"path": [str(each.sample.path) for each in photos], "image": [each.name for each in photos]})
    table[[f"has {each.presence_name}" for each in targets]] = present
    table = table.assign(**_weights(model, labelled, train))
    offsets = np.column_stack([present, np.ones(len(present))]) @ _offset_weights(model, labelled, present, [])
    table[[f"offset for {name}" for name in model.classifier.classes]] = offsets
    edits = {number: edit for number, each in enumerate(targets) if (edit := _checked_edit(each, train))}
    edited = _offset_weights(model, labelled, present, list(edits))
    return Ingredients(table, [each.presence_name for each in targets], list(edits.values()), edited)


def _weights(model: LoadedModel, targets: Sequence[Target], train: np.ndarray) -> dict[str, np.ndarray]:
    """Under these, each cause is independent of the class. A multi-label class has its own."""
    is_softmax, columns = model.task == "multiclass", {}
    for target in targets[:1] if is_softmax else targets:
        own = [each for each in targets if is_softmax or each.main == target.main]
        classes = model.labels[train].argmax(axis=1) if is_softmax else target.has_main[train].astype(int)
        present = np.column_stack([each.present[train] for each in own])
        weights = group_weights(classes, present, np.ones(len(classes)), equal=False)
        columns["weight" if is_softmax else f"weight for {target.main}"] = weights / weights.mean()
    return columns


def _offset_weights(
    model: LoadedModel, targets: Sequence[Target], present: np.ndarray, edited: list[int]
) -> np.ndarray:
    """What the causes say of each output, beyond how common its class is. `edited` are those that get added."""
    labels, weights = model.labels[model.held_out.fitting], np.ones(len(present))
    for number in edited:
        added = present | (np.arange(present.shape[1]) == number)
        present, labels = np.vstack([present, added]), np.vstack([labels, labels])
        weights = np.concatenate([(1 - CHANCE) * weights, CHANCE * weights])
    with_causes, without = (
        fit_linear(each.astype(np.float32), labels, model.task, 0.5 / weights.sum(), weights)
        for each in (present, 0 * present)
    )
    by_class, by_output = np.vstack([with_causes.weight.T, with_causes.bias - without.bias]), model.outputs
    offsets = np.zeros((len(by_class), by_output.output_count))
    for column, name in enumerate(by_output.classes):
        if model.task == "multiclass" or any(name == each.main for each in targets):
            offsets[:, by_output.columns[name]] = by_class[:, [column]]
    return OFFSET_STRENGTH * offsets


def _checked_edit(target: Target, train: np.ndarray) -> AddCause | None:
    cost, model, name = target.cost_when_judged, target.model, target.presence_name
    if cost and max(cost.edit_strengths.values(), default=1) < MIN_STRENGTH:
        return None
    if target.cause.look:
        return AddCause(name) if name in FILTERS else None
    # Pasting in a thing that is a class would change the photo's labels.
    if target.cause.kind not in (REGION_KIND, OBJECT_KIND) or name in model.outputs.classes:
        return None
    donors, cutouts = np.flatnonzero(train & target.present).tolist(), []
    for at in sorted(donors, key=lambda at: seed_of("cutout", model.data.digests[at]))[:MAX_CUTOUTS]:
        layout = model.data.photo_set.layout(at)
        mask = layout.region(name) if target.cause.kind == REGION_KIND else layout.extent(name).pixels
        if 0 < mask.mean() <= MAX_AREA:
            cutouts.append(Image.fromarray(np.dstack([model.data.frames(layout.digest), mask * np.uint8(255)])))
    return AddCause(name, cutouts) if 2 * len(cutouts) > min(len(donors), MAX_CUTOUTS) else None
