"""The detector and the segmenter, behind the cache."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from PIL import Image

from bystander.blobs import Blobs, blob_key
from bystander.data.generated_masks import MadeMask
from bystander.data.masks import RunLengths
from bystander.data.photos import Photo
from bystander.inference.devices import half_precision_of, lanes_for
from bystander.inference.lanes import in_lanes
from bystander.models.helpers.detection import DETECTOR, SEGMENTER, Detector, Segmenter
from bystander.progress import Progress

# Neither model sees more than this, so masks are made no larger.
MAX_SIDE = 1024
# Either takes under 4 GB of a GPU.
DETECTED_AT_ONCE, SEGMENTED_AT_ONCE = 16, 2


class MaskMakers:
    """Each model is loaded only if something is not in the cache."""

    def __init__(self, cache: Blobs, device: torch.device, progress: Progress) -> None:
        self._cache, self._device, self._progress = cache, device, progress

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._device, half_precision_of(self._device))

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._device, half_precision_of(self._device))

    def find(self, photos: Sequence[Photo], names: Mapping[str, str], threshold: float) -> list[list[MadeMask]]:
        """For each photo. `names` has the words that each is looked for by."""
        keys = [[blob_key(DETECTOR, photo.pixels_key, words) for words in names.values()] for photo in photos]

        def detect(images: list[Image.Image], _: Sequence[int]) -> list[list[bytes]]:
            return [[boxes.tobytes() for boxes in own] for own in self._detector.boxes(images, list(names.values()))]

        contents = self._cached(photos, keys, detect, DETECTED_AT_ONCE, "Finding objects")
        return [
            [
                MadeMask.of_box(photo, name, box, score)
                for name, key in zip(names, own, strict=True)
                for *box, score in np.frombuffer(contents[key], np.float32).reshape(-1, 5).tolist()
                if score >= threshold
            ]
            for photo, own in zip(photos, keys, strict=True)
        ]

    def outlined(self, photos: Sequence[Photo], found: Sequence[list[MadeMask]]) -> list[MadeMask]:
        """With a mask for each box of each photo. One that SAM leaves empty keeps its box."""
        boxes = [[[made.x0, made.y0, made.x1, made.y1] for made in own] for own in found]
        keys = [
            [blob_key(SEGMENTER, photo.pixels_key, own)] if own else []
            for photo, own in zip(photos, boxes, strict=True)
        ]

        def segment(images: list[Image.Image], places: Sequence[int]) -> list[list[bytes]]:
            masks = self._segmenter.masks(images, [np.array(boxes[at]) for at in places])
            return [
                [json.dumps([asdict(RunLengths.of(mask)) if mask.any() else {} for mask in own]).encode()]
                for own in masks
            ]

        contents = self._cached(photos, keys, segment, SEGMENTED_AT_ONCE, "Outlining objects")
        return [
            made.outlined(RunLengths(**runs)) if runs else made
            for own, own_keys in zip(found, keys, strict=True)
            for key in own_keys
            for made, runs in zip(own, json.loads(contents[key]), strict=True)
        ]

    def _cached(
        self,
        photos: Sequence[Photo],
        keys: Sequence[list[bytes]],
        compute: Callable[[list[Image.Image], Sequence[int]], list[list[bytes]]],
        size: int,
        stage: str,
    ) -> dict[bytes, bytes]:
        """`compute` takes decoded photos and their places, and gives each one's values. A CPU takes one at a time."""
        contents, device = self._cache.get([key for own in keys for key in own]), self._device
        missing = [at for at, own in enumerate(keys) if not contents.keys() >= set(own)]

        def decode(places: Sequence[int]) -> tuple[list[Image.Image], Sequence[int]]:
            return [_decoded(photos[at]) for at in places], places

        size = 1 if device.type == "cpu" else size
        for images, places in in_lanes(decode, missing, size, lanes_for(device), stage, self._progress):
            values = zip(places, compute(images, places), strict=True)
            self._cache.put(new := {key: value for at, own in values for key, value in zip(keys[at], own, strict=True)})
            contents |= new
        return contents


def _decoded(photo: Photo) -> Image.Image:
    image = photo.decode(MAX_SIDE)
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return image
