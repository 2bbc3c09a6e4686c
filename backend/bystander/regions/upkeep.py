"""Keeping the regions, and their masks, up to date with the photos."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from bystander.data.generated_masks import MadeRun, mask_table
from bystander.data.photos import Photo
from bystander.files import seed_of
from bystander.inference.patches import Patches
from bystander.records import Summary
from bystander.regions.discovery import discover_regions, photos_to_explore
from bystander.regions.locating import locate_regions
from bystander.store.regions import Regions

# Each takes 100 kB of cache. In the other photos, regions are unknown.
MAX_SEARCHED = 20_000
# Regions are looked for again once this share of the photos is new.
NEW_SHARE = 0.1


class Located(NamedTuple):
    ids: list[str]
    searched: list[Photo]
    masks: pd.DataFrame


def needs_exploring(store: Regions, photos: Sequence[Photo]) -> bool:
    latest, digests = store.explored.latest(), pd.Series([photo.digest for photo in photos])
    return latest is None or (~digests.isin(latest.table("photos")["digest"])).mean() >= NEW_SHARE


def explore(
    store: Regions, photos: Sequence[Photo], patches: Patches, taken: Collection[str], class_words: Mapping[str, str]
) -> None:
    """Add the regions that are new. Those that are known stay as they are."""
    known = [*store.standing(), *store.rejected()]
    # A name that was judged must go on meaning what it did.
    taken = {*taken, *(region.name for region in known if not region.is_class)}
    store.add(discover_regions(photos, patches, known, taken, class_words, patches.device, patches.progress))
    with store.explored.publishing() as result:
        result.write_table("photos", pd.DataFrame({"digest": [photo.digest for photo in photos]}))
        result.write_summary(Summary())


def updated_masks(store: Regions, photos: Sequence[Photo], patches: Patches) -> Located | None:
    """None where no mask is missing."""
    if not (standing := store.standing()):
        return None
    # The rejected too, so that taking one back needs no new pass.
    regions, searched, latest = [*standing, *store.rejected()], photos_to_search(photos), store.located.latest()
    ids, masks, new = [region.id for region in regions], mask_table([]), searched
    if latest and latest.is_intact(MadeRun, "masks", "searched") and set(ids) <= set(latest.summary(MadeRun).names):
        masks, done = latest.table("masks"), set(latest.table("searched")["digest"])
        new = [photo for photo in searched if photo.digest not in done]
    if not new:
        return None
    kept = masks[masks["photo"].isin([photo.digest for photo in photos])]
    return Located(ids, searched, pd.concat([kept, mask_table(locate_regions(new, regions, patches))]))


def photos_to_search(photos: Sequence[Photo]) -> list[Photo]:
    in_order = [*photos_to_explore(photos), *sorted(photos, key=lambda photo: seed_of("region", photo.digest))]
    return list({photo.digest: photo for photo in in_order}.values())[:MAX_SEARCHED]
