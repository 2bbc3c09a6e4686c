"""Checking a data set's photos before a model sees them."""

import os
from concurrent.futures import ThreadPoolExecutor

from bystander.blobs import Blobs
from bystander.data.dataset import Dataset, Sample
from bystander.data.photos import Photo, UnusablePhoto, inspect_photo
from bystander.errors import BystanderError
from bystander.inference.frames import Frames
from bystander.progress import Progress, chunks
from bystander.store.thumbnails import encode_thumbnail, thumbnail_key

CHUNK = 256
THREADS = min(os.cpu_count() or 1, 16)


def inspect_photos(dataset: Dataset, progress: Progress) -> list[Photo]:
    def inspect(sample: Sample) -> Photo | UnusablePhoto:
        try:
            return inspect_photo(sample, dataset.name_of(sample))
        except UnusablePhoto as problem:
            return problem

    photos = []
    with ThreadPoolExecutor(THREADS) as pool:
        for samples in chunks(dataset.samples, CHUNK, "Checking photos", progress):
            for sample, found in zip(samples, pool.map(inspect, samples), strict=True):
                if isinstance(found, Photo):
                    photos.append(found)
                else:
                    dataset.notes.add(f"Photos skipped: {found.cause}", dataset.name_of(sample))
    return _require_most(photos, dataset)


def decodable_photos(
    photos: list[Photo], dataset: Dataset, frames: Frames, thumbnails: Blobs, progress: Progress
) -> list[Photo]:
    """Decode the photos that have no thumbnail yet. One that has was decoded whole by an earlier run."""

    def thumbnail(digest: str) -> bytes | UnusablePhoto:
        try:
            return encode_thumbnail(frames(digest))
        except UnusablePhoto as problem:
            return problem

    keys = {photo.digest: thumbnail_key(photo.digest, frames.geometry) for photo in photos}
    known = thumbnails.present(list(keys.values()))
    new = [digest for digest, key in keys.items() if key not in known]
    causes: dict[str, str] = {}
    with ThreadPoolExecutor(THREADS) as pool:
        for digests in chunks(new, CHUNK, "Reading photos", progress):
            made = dict(zip(digests, pool.map(thumbnail, digests), strict=True))
            thumbnails.put({keys[digest]: each for digest, each in made.items() if isinstance(each, bytes)})
            causes |= {digest: each.cause for digest, each in made.items() if isinstance(each, UnusablePhoto)}
    for photo in photos:
        if photo.digest in causes:
            dataset.notes.add(f"Photos skipped: {causes[photo.digest]}", photo.name)
    return _require_most([photo for photo in photos if photo.digest not in causes], dataset)


def _require_most(photos: list[Photo], dataset: Dataset) -> list[Photo]:
    if 2 * len(photos) < len(dataset.samples):
        skipped = [note for note in dataset.notes.as_records() if note["cause"].startswith("Photos skipped")]
        commonest = max(skipped, key=lambda note: note["count"])
        raise BystanderError(
            f"Only {len(photos):,} of the {len(dataset.samples):,} photos under {dataset.root} can be used. "
            f"{commonest['cause']} (such as {commonest['examples'][0]}). Check that these are the right photos."
        )
    return photos
