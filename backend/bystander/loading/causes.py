"""Adding to the annotations all else that may be Spurious: made masks, regions and looks."""

from dataclasses import replace

from bystander.config import class_words
from bystander.data.attributes import attribute_names
from bystander.data.generated_masks import AS_REGIONS
from bystander.edits.looks import LOOKS
from bystander.edits.photo_set import BACKGROUND
from bystander.eta import long_step, portion
from bystander.inference.devices import choose_device
from bystander.inference.patches import Patches
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.generated_masks import with_made_objects, with_region_masks
from bystander.loading.provenance import record_masks
from bystander.loading.results import MasksSummary
from bystander.models.downloads import Unavailable
from bystander.models.helpers.patches import PATCH_MODEL
from bystander.regions.discovery import MAX_EXPLORED
from bystander.regions.upkeep import MAX_SEARCHED, explore, updated_masks
from bystander.verdicts import PAIR


def with_causes(context: JobContext, data: LoadedData) -> LoadedData:
    """`data` has none yet."""
    folder, problem = context.folder, None
    if context.config.scan.regions is not False:
        try:
            _locate(context, data)
        except Unavailable as error:
            problem = str(error)
    return with_looks(context, _with_regions(context, with_made_objects(data, folder.made), problem))


def with_new_regions(context: JobContext, data: LoadedData) -> LoadedData:
    try:
        # Only a sample is explored, and the other photos are first looked at when the regions are located.
        with portion(min(MAX_EXPLORED / min(len(data.photos), MAX_SEARCHED), 0.95)):
            taken = {*data.dataset.objects, *attribute_names(data.dataset.samples), *LOOKS, BACKGROUND}
            explore(context.folder.regions, data.photos, patches_of(context), taken, class_words(context.config))
        with long_step():
            _locate(context, data)
    except Unavailable as error:
        return _with_regions(context, data, str(error))
    return _with_regions(context, data, None)


def patches_of(context: JobContext) -> Patches:
    return Patches(context.folder.features, choose_device(context.device), context.progress)


def _locate(context: JobContext, data: LoadedData) -> None:
    store = context.folder.regions
    if located := updated_masks(store, data.photos, patches_of(context)):
        with store.located.publishing() as result:
            provenance = record_masks(result, context, data, located.searched, located.masks)
            result.write_summary(
                MasksSummary(**dict(provenance), route=AS_REGIONS, maker=PATCH_MODEL, names=located.ids, subject=False)
            )


def wants_regions(context: JobContext, data: LoadedData) -> bool:
    stated = context.config.scan.regions
    return _has_no_objects(context, data) if stated is None else stated


def why_regions_are_missing(context: JobContext, data: LoadedData) -> str | None:
    """Where this audit should have them."""
    store = context.folder.regions
    is_searched = store.standing() or store.rejected() or store.explored.latest()
    if data.made.problem or is_searched or not wants_regions(context, data):
        return data.made.problem
    return "These photos have never been searched for regions."


def _has_no_objects(context: JobContext, data: LoadedData) -> bool:
    """Masks that are made after a scan with regions add to it."""
    is_annotated = bool(set(data.dataset.objects) - set(data.made.searched))
    return not data.dataset.objects or (not is_annotated and bool(context.folder.regions.standing()))


def with_looks(context: JobContext, data: LoadedData) -> LoadedData:
    settings, folder = context.config.scan, context.folder
    named = {pair[1] for pair in (*settings.pairs, *(topic.names for topic in folder.verdicts.standing(PAIR)))}
    wants_all = settings.looks or _has_no_objects(context, data)
    names = set() if settings.looks is False else set(LOOKS) if wants_all else named
    names -= {*data.dataset.objects, *data.dataset.classes}
    return replace(data, looks=(*(look for name, look in LOOKS.items() if name in names), *context.own_looks))


def _with_regions(context: JobContext, data: LoadedData, problem: str | None) -> LoadedData:
    folder = context.folder
    data = replace(data, made=replace(data.made, fingerprint=folder.made.fingerprint(), problem=problem))
    return data if context.config.scan.regions is False else with_region_masks(data, folder.made, folder.regions)
