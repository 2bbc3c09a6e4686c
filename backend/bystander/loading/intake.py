"""Checking a data set's photos before a model sees them."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from bystander.blobs import Blobs
from bystander.data.dataset import Dataset, Sample
from bystander.data.photos import Photo, UnusablePhoto, inspect_photo
from bystander.errors import BystanderError
from bystander.inference.frames import CHUNK, THREADS, Frames
from bystander.progress import Progress, chunks
from bystander.store.thumbnails import encode_thumbnail, thumbnail_key


def inspect_photos(dataset: Dataset, progress: Progress) -> list[Photo]:
    def inspect(sample: Sample) -> Photo | UnusablePhoto:
        try:
            return inspect_photo(sample, dataset.name_of(sample))
        except UnusablePhoto as problem:
            return problem

    photos, skipped = [], {}
    with ThreadPoolExecutor(THREADS) as pool:
        for samples in chunks(dataset.samples, CHUNK, "Checking photos", progress):
            for sample, found in zip(samples, pool.map(inspect, samples), strict=True):
                if isinstance(found, Photo):
                    photos.append(found)
                else:
                    skipped[dataset.name_of(sample)] = found.cause
    return _without_skipped(photos, skipped, dataset)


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
    skipped = {photo.name: causes[photo.digest] for photo in photos if photo.digest in causes}
    return _without_skipped(photos, skipped, dataset)


def _without_skipped(photos: list[Photo], skipped: dict[str, str], dataset: Dataset) -> list[Photo]:
    """`skipped` has the cause for each name. Most of the data set must be left."""
    for name, cause in skipped.items():
        dataset.notes.add(f"Photos skipped: {cause}", name)
    kept = [photo for photo in photos if photo.name not in skipped]
    if skipped and 2 * len(kept) < len(dataset.samples):
        ((commonest, _),) = Counter(skipped.values()).most_common(1)
        example = next(name for name, cause in skipped.items() if cause == commonest)
        raise BystanderError(
            f"Only {len(kept):,} of the {len(dataset.samples):,} photos under {dataset.root} can be used. "
            f"Photos skipped: {commonest} (such as {example}). Check that these are the right photos."
        )
    return kept
