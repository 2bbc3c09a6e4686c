"""Keeping near-duplicates together, as the photos of one group are."""

from collections.abc import Collection
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from bystander.loading.data import LoadedData


def with_copies(data: LoadedData, copies: Collection[tuple[str, ...]]) -> LoadedData:
    """Each of `copies` is two digests."""
    keys = {photo.digest: photo.sample.group or photo.digest for photo in data.photos}
    pairs = [(keys[first], keys[second]) for first, second in copies if first in keys and second in keys]
    joined = DisjointSet(key for pair in pairs for key in pair)
    for pair in pairs:
        joined.merge(*pair)
    groups = {key: min(subset) for subset in joined.subsets() for key in subset}
    photos = [
        replace(photo, sample=replace(photo.sample, group=groups[key]))
        if (key := photo.sample.group or photo.digest) in groups
        else photo
        for photo in data.photos
    ]
    return replace(data, photos=photos, copies=tuple(sorted(copies)))
