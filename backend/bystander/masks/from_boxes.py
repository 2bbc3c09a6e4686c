"""Making masks for the objects that were annotated with a box alone."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bystander.data.dataset import Dataset, Instance
from bystander.data.generated_masks import MadeMask, box_key
from bystander.data.names import NameIndex
from bystander.data.photos import Photo
from bystander.edits.layout import Layout
from bystander.errors import BystanderError
from bystander.loading.data import LoadedData
from bystander.masks.makers import MaskMakers


def bare_boxes(dataset: Dataset, names: list[str] | None) -> dict[Path, list[Instance]]:
    """By photo, as the user's files have them, without the masks of an earlier run."""
    wanted = {NameIndex(dataset.objects).match(name) for name in names} if names else set(dataset.objects)
    boxes = {
        sample.path: bare
        for sample in dataset.samples
        if (bare := [each for each in sample.instances if each.mask is None and each.name in wanted])
    }
    if not boxes or None in wanted:
        raise BystanderError("The data has no such objects with a box and no mask. Check the names.")
    return boxes


def outline_boxes(
    data: LoadedData, makers: MaskMakers, photos: list[Photo], boxes: Mapping[Path, list[Instance]]
) -> list[MadeMask]:
    found = []
    for photo in photos:
        layout, bare = Layout(photo, data.frames.geometry), []
        for instance in boxes[photo.sample.path]:
            fractions = np.array(layout.box_on_photo(instance.box_xyxy)) / (photo.size * 2)
            bare.append(MadeMask.of_box(photo, instance.name, fractions.tolist(), refines=box_key(instance)))
        found.append(bare)
    return makers.outlined(photos, found)
