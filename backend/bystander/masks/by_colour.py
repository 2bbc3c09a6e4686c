"""Grouping all the photos' colours, for a person to pick the artefact's from."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bystander.blobs import blob_key
from bystander.data.photos import Photo, decode_photo
from bystander.files import seed_of
from bystander.loading.intake import CHUNK, THREADS
from bystander.loading.model import Bench, Work, open_bench
from bystander.masks.colours import ROUGHNESS_WEIGHT, SIDE, SUPERPIXELS, Palette, Superpixels, patches
from bystander.masks.makers import Row, box_of, box_row, mask_fields, publish_masks
from bystander.progress import chunks
from bystander.store.made import BY_COLOUR

EXAMPLES = 8


def palette(work: Work, groups: int = 64) -> None:
    with open_bench(work) as bench:
        found = Palette.of(np.concatenate([own.colours for _, own in superpixels_of(bench, "Finding colours")]), groups)
        examples: dict[int, list[Row]] = {group: [] for group in np.unique(found.groups).tolist()}
        counts = dict.fromkeys(examples, 0)
        for photo, own in superpixels_of(bench, "Collecting examples"):
            group_of = found.groups_of(own.colours)
            for group in np.unique(group_of).tolist():
                counts[group] += 1
                if len(examples[group]) < EXAMPLES and patches(mask := (group_of == group)[own.numbers]):
                    examples[group].append(box_row(photo, str(group), box_of(mask)) | mask_fields(mask))
        summary = {
            "route": BY_COLOUR,
            "shades": found.shades.tolist(),
            "groups": found.groups.tolist(),
            # The rarest first, since an artefact's colour is seldom the commonest.
            "names": [str(group) for group in sorted(counts, key=counts.__getitem__) if examples[group]],
            "photo_counts": {str(group): count for group, count in counts.items()},
        }
        publish_masks(
            work.folder.palettes, bench, bench.photos, [row for own in examples.values() for row in own], summary
        )


def superpixels_of(bench: Bench, stage: str) -> Iterator[tuple[Photo, Superpixels]]:
    """In a seeded order, and cached."""

    def computed(photo: Photo) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **vars(Superpixels.of(decode_photo(photo.sample.path, photo.digest, SIDE))))
        return buffer.getvalue()

    cache, photos = bench.work.folder.features, sorted(bench.photos, key=lambda photo: seed_of("colour", photo.digest))
    with ThreadPoolExecutor(THREADS) as pool:
        for part in chunks(photos, CHUNK, stage, bench.work.progress):
            keys = {photo: blob_key("superpixels", SIDE, SUPERPIXELS, ROUGHNESS_WEIGHT, photo.digest) for photo in part}
            known = cache.get(list(keys.values()))
            missing = [photo for photo in part if keys[photo] not in known]
            cache.put(new := dict(zip(map(keys.__getitem__, missing), pool.map(computed, missing), strict=True)))
            known |= new
            yield from ((photo, Superpixels(**np.load(io.BytesIO(known[keys[photo]])))) for photo in part)
