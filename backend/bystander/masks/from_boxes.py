"""Making masks for the objects that were annotated with a box alone."""

import numpy as np

from bystander.data.formats.readers import read_dataset
from bystander.data.names import NameIndex
from bystander.edits.layout import Layout
from bystander.errors import BystanderError
from bystander.loading.made_masks import box_key
from bystander.loading.model import Work, open_bench
from bystander.masks.makers import MaskMakers, box_row, publish_masks
from bystander.models.helpers.detection import SEGMENTER
from bystander.progress import tracked
from bystander.store.made import FROM_BOXES


def refine(work: Work, names: list[str] | None = None) -> None:
    # As the user's files have them, without the masks of an earlier run.
    dataset = read_dataset(work.config.data)
    wanted = {NameIndex(dataset.objects).match(name) for name in names} if names else set(dataset.objects)
    boxed = {
        sample.path: own
        for sample in dataset.samples
        if (own := [each for each in sample.instances if each.mask is None and each.name in wanted])
    }
    if not boxed or None in wanted:
        raise BystanderError("The data has no such objects with a box and no mask. Check the names.")
    with open_bench(work) as bench:
        makers, photos, rows = MaskMakers(bench), [photo for photo in bench.photos if photo.sample.path in boxed], []
        for photo in tracked(photos, "Outlining objects", work.progress):
            layout = Layout(photo, bench.geometry)
            boxes = [
                box_row(
                    photo,
                    each.name,
                    (np.array(layout.box_on_photo(each.box_xyxy)) / (photo.size * 2)).tolist(),
                    refines=box_key(each),
                )
                for each in boxed[photo.sample.path]
            ]
            rows += makers.outlined(photo, boxes)
        summary = {"route": FROM_BOXES, "maker": SEGMENTER, "names": sorted({row["name"] for row in rows})}
        publish_masks(work.folder.made.results, bench, photos, rows, summary)
