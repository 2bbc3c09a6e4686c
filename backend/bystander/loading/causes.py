"""Adding to the annotations all else that may be Spurious: made masks, regions and looks."""

from dataclasses import replace

from bystander.edits.looks import LOOKS, Look
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.made_masks import with_made_objects, with_region_masks
from bystander.loading.regions import explore, locate
from bystander.models.downloads import Unavailable
from bystander.verdicts import PAIR


def with_causes(context: JobContext, data: LoadedData) -> LoadedData:
    """`data` has none yet."""
    folder, problem = context.folder, None
    if context.config.scan.regions is not False:
        try:
            locate(context, data)
        except Unavailable as error:
            problem = str(error)
    data = _with_regions(context, with_made_objects(data, folder.made), problem)
    return replace(data, looks=(*_built_in_looks(context, data), *context.own_looks))


def with_new_regions(context: JobContext, data: LoadedData) -> LoadedData:
    try:
        explore(context, data)
        locate(context, data)
    except Unavailable as error:
        return _with_regions(context, data, str(error))
    return _with_regions(context, data, None)


def wants_regions(context: JobContext, data: LoadedData) -> bool:
    stated = context.config.scan.regions
    return _has_no_objects(context, data) if stated is None else stated


def _has_no_objects(context: JobContext, data: LoadedData) -> bool:
    """Masks that are made after a scan with regions add to it."""
    is_annotated = bool(set(data.dataset.objects) - set(data.made.searched))
    return not data.dataset.objects or (not is_annotated and bool(context.folder.regions.standing()))


def _built_in_looks(context: JobContext, data: LoadedData) -> list[Look]:
    settings = context.config.scan
    if settings.looks is False:
        return []
    named = {pair[1] for pair in (*settings.pairs, *(topic.names for topic in context.folder.verdicts.standing(PAIR)))}
    wants_all, taken = settings.looks or _has_no_objects(context, data), {*data.dataset.objects, *data.dataset.classes}
    return [look for name, look in LOOKS.items() if (wants_all or name in named) and name not in taken]


def _with_regions(context: JobContext, data: LoadedData, problem: str | None) -> LoadedData:
    folder = context.folder
    data = replace(data, made=replace(data.made, fingerprint=folder.made.fingerprint(), problem=problem))
    return data if context.config.scan.regions is False else with_region_masks(data, folder.made, folder.regions)
