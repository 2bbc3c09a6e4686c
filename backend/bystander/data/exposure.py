"""Which photos the model has seen, and so which may be used for what."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bystander.data.masks import Mask
from bystander.data.photos import Photo
from bystander.files import seed_of


@dataclass(frozen=True)
class Exposure:
    """Each field is a flag for every photo."""

    # False for all where the model's training data is unknown.
    unseen: Mask
    # Photos that also stand in an earlier split, by content or by group.
    repeated: Mask
    # A repair is fitted on `fitting`, and chosen on `choosing`.
    fitting: Mask
    choosing: Mask
    # A model's figures are from these: the last unseen split. Where it is the only one, it lends `choosing` a third.
    scoring: Mask
    # Slices are measured on these two together. One that is learnt from photos is learnt on `slicing` alone.
    slicing: Mask
    confirming: Mask

    @property
    def judging(self) -> Mask:
        """The photos that score every repair, since none has a part in one."""
        return self.scoring & ~self.choosing

    @property
    def measured(self) -> Mask:
        return self.slicing | self.confirming


def find_exposure(photos: Sequence[Photo], trained_on: Sequence[str] | None, also_seen: Mask | None = None) -> Exposure:
    """`also_seen` flags the photos that an earlier repair of the model was fitted or chosen on."""
    splits = np.array([photo.sample.split for photo in photos])
    train, val, test = (splits == name for name in ("train", "val", "test"))
    repeated = (~train & _related(photos, train)) | (test & _related(photos, val))
    unseen = np.zeros(len(photos), dtype=bool)
    if trained_on is not None:
        seen = np.isin(splits, list(trained_on))
        unseen = ~_related(photos, seen if also_seen is None else seen | also_seen)
    held_out = unseen & ~repeated
    scoring = held_out & (test if (held_out & test).any() else val)
    spare = held_out & val & ~scoring
    if spare.any():
        return Exposure(unseen, repeated, train, spare, scoring, held_out & ~scoring, scoring)
    pool, first = next(flags for flags in (scoring, held_out, ~repeated) if flags.any()), first_half(photos)
    # From the half that slices are found on, which cannot score their repairs anyway.
    drawn = np.array([seed_of("choosing", photo.sample.group or photo.digest) % 3 > 0 for photo in photos])
    slicing = (held_out | pool) & ~(pool & ~first)
    return Exposure(unseen, repeated, train, scoring & first & drawn, scoring, slicing, pool & ~first)


def first_half(photos: Sequence[Photo]) -> Mask:
    """Drawn for each photo or group by itself, so that a photo keeps its half when others come and go."""
    return np.array([seed_of("half", photo.sample.group or photo.digest) % 2 == 0 for photo in photos])


def _related(photos: Sequence[Photo], chosen: Mask) -> Mask:
    """The chosen photos, their copies, and the photos that share a group with one."""
    members = [photo for photo, flag in zip(photos, chosen, strict=True) if flag]
    digests = {photo.digest for photo in members}
    groups = {photo.sample.group for photo in members} - {None}
    return np.array([photo.digest in digests or photo.sample.group in groups for photo in photos])


def group_numbers(photos: Sequence[Photo]) -> np.ndarray:
    """A number for each photo, shared by copies and by those that must stay together. It follows no order of files."""
    keys = np.array([seed_of("group", photo.sample.group or photo.digest) for photo in photos])
    return np.unique(keys, return_inverse=True)[1]
