"""The routes to a made mask, as jobs. None needs the audited model."""

import numpy as np

from bystander.data.generated_masks import BY_COLOUR, BY_NAME, FROM_BOXES, mask_table
from bystander.errors import BystanderError
from bystander.eta import long_step
from bystander.inference.devices import choose_device
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.opening import load_data, read_annotations
from bystander.loading.provenance import record_masks
from bystander.loading.results import MasksSummary
from bystander.masks.by_colour import examples_of_groups, group_colours, masks_of_groups
from bystander.masks.by_name import find_masks, new_names, photos_to_search
from bystander.masks.colours import Palette
from bystander.masks.from_boxes import bare_boxes, outline_boxes
from bystander.masks.makers import MaskMakers
from bystander.masks.options import FindOptions, PaintOptions, PaletteOptions, RefineOptions
from bystander.masks.results import PaletteSummary
from bystander.models.helpers.detection import DETECTOR, SEGMENTER


def find(context: JobContext, options: FindOptions) -> list[str]:
    """Gives the names as they are kept."""
    data = load_data(context)
    names, photos = _names(context, data, options.names), photos_to_search(data, options)
    with long_step():
        masks = find_masks(_makers(context), photos, names, options)
    with (context.folder.mask_samples if options.sample else context.folder.made.results).publishing() as result:
        provenance = dict(record_masks(result, context, data, photos, mask_table(masks)))
        result.write_summary(
            MasksSummary(
                **provenance,
                route=BY_NAME,
                maker=DETECTOR,
                names=list(names),
                threshold=options.threshold,
                subject=options.subject,
            )
        )
    return list(names)


def palette(context: JobContext, options: PaletteOptions) -> None:
    data = load_data(context)
    with long_step(0.8):
        colours = group_colours(data, options.groups)
    examples, counts = examples_of_groups(data, colours)
    shown = mask_table([mask for masks in examples.values() for mask in masks])
    with context.folder.palettes.publishing() as result:
        summary = PaletteSummary(
            **dict(record_masks(result, context, data, data.photos, shown)),
            route=BY_COLOUR,
            subject=False,
            shades=colours.shades.tolist(),
            groups=colours.groups.tolist(),
            names=[str(group) for group in sorted(examples, key=counts.__getitem__) if examples[group]],
            photo_counts={str(group): counts[group] for group in examples},
        )
        result.write_summary(summary)


def paint(context: JobContext, options: PaintOptions) -> None:
    latest = context.folder.palettes.latest()
    stored = latest.summary(PaletteSummary) if latest else None
    if stored is None or not options.groups or not set(options.groups) <= set(stored.groups):
        raise BystanderError("Choose from the colour groups that `bystander colours` lists.")
    data = load_data(context)
    names = list(_names(context, data, [options.name]))
    with long_step():
        masks = masks_of_groups(
            data, Palette(np.array(stored.shades), np.array(stored.groups)), options.groups, names[0]
        )
    with context.folder.made.results.publishing() as result:
        provenance = dict(record_masks(result, context, data, data.photos, mask_table(masks)))
        result.write_summary(
            MasksSummary(
                **provenance,
                route=BY_COLOUR,
                maker="superpixels",
                names=names,
                ticked=options.groups,
                palette=stored.created,
                subject=False,
            )
        )


def refine(context: JobContext, options: RefineOptions) -> None:
    dataset = read_annotations(context)
    boxes = bare_boxes(dataset, options.names)
    data = load_data(context, dataset)
    photos = [photo for photo in data.photos if photo.sample.path in boxes]
    with long_step():
        masks = outline_boxes(data, _makers(context), photos, boxes)
    with context.folder.made.results.publishing() as result:
        provenance, names = (
            dict(record_masks(result, context, data, photos, mask_table(masks))),
            sorted({mask.name for mask in masks}),
        )
        result.write_summary(MasksSummary(**provenance, route=FROM_BOXES, maker=SEGMENTER, names=names, subject=False))


def _names(context: JobContext, data: LoadedData, typed: list[str]) -> dict[str, str]:
    return new_names(data, typed, context.config.model.class_map if context.config.model else {})


def _makers(context: JobContext) -> MaskMakers:
    return MaskMakers(context.folder.features, choose_device(context.device), context.progress)
