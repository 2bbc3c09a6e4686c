"""Making masks from the colour groups that a person ticked."""

import numpy as np

from bystander.errors import BystanderError
from bystander.loading.model import Work, open_bench
from bystander.masks.by_colour import superpixels_of
from bystander.masks.colours import Palette, patches
from bystander.masks.makers import box_of, box_row, mask_fields, new_names, publish_masks
from bystander.store.made import BY_COLOUR


def paint(work: Work, name: str, groups: list[int]) -> None:
    stored = work.folder.palettes.latest()
    if stored is None or not groups or not set(groups) <= set(stored.summary["groups"]):
        raise BystanderError("Choose from the colour groups that `bystander colours` lists.")
    palette = Palette(np.array(stored.summary["shades"]), np.array(stored.summary["groups"]))
    with open_bench(work) as bench:
        (name,) = new_names(bench, [name])
        rows = [
            box_row(photo, name, box_of(mask)) | mask_fields(mask)
            for photo, own in superpixels_of(bench, "Labelling colours")
            for mask in patches(np.isin(palette.groups_of(own.colours), groups)[own.numbers])
        ]
        summary = {"route": BY_COLOUR, "maker": "superpixels", "names": [name], "ticked": groups}
        publish_masks(work.folder.made.results, bench, bench.photos, rows, summary)
