"""Grouping all the photos' colours, and making masks of the groups that a person picks."""

import io
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bystander.blobs import blob_key
from bystander.data.generated_masks import MadeMask
from bystander.data.photos import Photo
from bystander.files import seed_of
from bystander.inference.frames import CHUNK, THREADS
from bystander.loading.data import LoadedData
from bystander.masks.colours import ROUGHNESS_WEIGHT, SIDE, SUPERPIXELS, Palette, Superpixels, patches
from bystander.progress import chunks

EXAMPLES = 8


def group_colours(data: LoadedData, groups: int) -> Palette:
    return Palette.of(np.concatenate([own.colours for _, own in superpixels_of(data, "Finding colours")]), groups)


def examples_of_groups(data: LoadedData, palette: Palette) -> tuple[dict[int, list[MadeMask]], Counter[int]]:
    """A few masks of each group, and the number of photos that have it."""
    examples: dict[int, list[MadeMask]] = {group: [] for group in np.unique(palette.groups).tolist()}
    counts: Counter[int] = Counter()
    for photo, superpixels in superpixels_of(data, "Collecting examples"):
        group_of = palette.groups_of(superpixels.colours)
        for group in np.unique(group_of).tolist():
            counts[group] += 1
            if len(examples[group]) < EXAMPLES and patches(mask := (group_of == group)[superpixels.numbers]):
                examples[group].append(MadeMask.of_pixels(photo, str(group), mask))
    return examples, counts


def masks_of_groups(data: LoadedData, palette: Palette, groups: list[int], name: str) -> list[MadeMask]:
    return [
        MadeMask.of_pixels(photo, name, mask)
        for photo, superpixels in superpixels_of(data, "Labelling colours")
        for mask in patches(np.isin(palette.groups_of(superpixels.colours), groups)[superpixels.numbers])
    ]


def superpixels_of(data: LoadedData, stage: str) -> Iterator[tuple[Photo, Superpixels]]:
    """In a seeded order, and cached."""

    def computed(photo: Photo) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **vars(Superpixels.of(photo.decode(SIDE))))
        return buffer.getvalue()

    cache, photos = data.cache, sorted(data.photos, key=lambda photo: seed_of("colour", photo.digest))
    with ThreadPoolExecutor(THREADS) as pool:
        for part in chunks(photos, CHUNK, stage, data.progress):
            keys = {
                photo: blob_key("superpixels", SIDE, SUPERPIXELS, ROUGHNESS_WEIGHT, photo.pixels_key) for photo in part
            }
            known = cache.get(list(keys.values()))
            missing = [photo for photo in part if keys[photo] not in known]
            cache.put(new := dict(zip(map(keys.__getitem__, missing), pool.map(computed, missing), strict=True)))
            known |= new
            yield from ((photo, Superpixels(**np.load(io.BytesIO(known[keys[photo]])))) for photo in part)
