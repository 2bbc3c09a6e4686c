"""Keeping the regions, and their masks, up to date with the photos."""

import pandas as pd

from bystander.config import class_words
from bystander.data.attributes import attribute_names
from bystander.data.made import AS_REGIONS, MadeRun, mask_table
from bystander.data.photos import Photo
from bystander.edits.looks import LOOKS
from bystander.edits.photo_set import BACKGROUND
from bystander.files import seed_of
from bystander.inference.devices import choose_device
from bystander.inference.patches import Patches
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.provenance import record_masks
from bystander.loading.results import MasksSummary
from bystander.models.helpers.patches import PATCH_MODEL
from bystander.records import Summary
from bystander.regions.discovery import discover_regions, photos_to_explore
from bystander.regions.locating import locate_regions

# Each takes 100 kB of cache. In the other photos, regions are unknown.
MAX_SEARCHED = 20_000
# Regions are looked for again once this share of the photos is new.
NEW_SHARE = 0.1


def needs_exploring(context: JobContext, data: LoadedData) -> bool:
    latest = context.folder.regions.explored.latest()
    return latest is None or (~pd.Series(data.digests).isin(latest.table("photos")["digest"])).mean() >= NEW_SHARE


def explore(context: JobContext, data: LoadedData) -> None:
    """Add the regions that are new. Those that are known stay as they are."""
    store, device = context.folder.regions, choose_device(context.device)
    taken = {*data.dataset.objects, *attribute_names(data.dataset.samples), *LOOKS, BACKGROUND}
    known = [*store.standing(), *store.rejected()]
    # A name that was judged must go on meaning what it did.
    taken |= {region.name for region in known if not region.is_class}
    patches = Patches(data.cache, device, context.progress)
    store.add(
        discover_regions(data.photos, patches, known, taken, class_words(context.config), device, context.progress)
    )
    with store.explored.publishing() as result:
        result.write_table("photos", pd.DataFrame({"digest": data.digests}))
        result.write_summary(Summary())


def locate(context: JobContext, data: LoadedData) -> None:
    """Make the masks that are missing."""
    store = context.folder.regions
    if not (standing := store.standing()):
        return
    # The rejected too, so that taking one back needs no new pass.
    regions, photos, latest = [*standing, *store.rejected()], _photos_to_search(data.photos), store.located.latest()
    ids, masks, new = [region.id for region in regions], mask_table([]), photos
    if latest and latest.is_intact(MadeRun, "masks", "searched") and set(ids) <= set(latest.summary(MadeRun).names):
        masks, searched = latest.table("masks"), set(latest.table("searched")["digest"])
        new = [photo for photo in photos if photo.digest not in searched]
    if not new:
        return
    patches = Patches(data.cache, choose_device(context.device), context.progress)
    masks = pd.concat([masks[masks["photo"].isin(data.digests)], mask_table(locate_regions(new, regions, patches))])
    with store.located.publishing() as result:
        provenance = record_masks(result, context, data, photos, masks)
        result.write_summary(
            MasksSummary(**dict(provenance), route=AS_REGIONS, maker=PATCH_MODEL, names=ids, subject=False)
        )


def _photos_to_search(photos: list[Photo]) -> list[Photo]:
    in_order = [*photos_to_explore(photos), *sorted(photos, key=lambda photo: seed_of("region", photo.digest))]
    return list({photo.digest: photo for photo in in_order}.values())[:MAX_SEARCHED]
