"""The detector and the segmenter, behind the cache."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from PIL import Image

from bystander.blobs import Blobs, blob_key
from bystander.data.made import MadeMask
from bystander.data.masks import RunLengths
from bystander.data.photos import Photo
from bystander.inference.devices import half_precision_of
from bystander.models.helpers.detection import DETECTOR, SEGMENTER, Detector, Segmenter

# Neither model sees more than this, so masks are made no larger.
MAX_SIDE = 1024


class MaskMakers:
    """Each model is loaded only if something is not in the cache."""

    def __init__(self, cache: Blobs, device: torch.device) -> None:
        self._cache, self._device = cache, device

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._device, half_precision_of(self._device))

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._device, half_precision_of(self._device))

    def find(self, photo: Photo, names: Mapping[str, str], threshold: float) -> list[MadeMask]:
        """`names` has the words that each is looked for by."""
        keys = [blob_key(DETECTOR, photo.pixels_key, words) for words in names.values()]
        cached = self._cache.get(keys)
        if len(cached) < len(keys):
            found = self._detector.boxes(_decoded(photo), list(names.values()))
            cached = {key: boxes.tobytes() for key, boxes in zip(keys, found, strict=True)}
            self._cache.put(cached)
        return [
            MadeMask.of_box(photo, name, box, score)
            for name, key in zip(names, keys, strict=True)
            for *box, score in np.frombuffer(cached[key], np.float32).reshape(-1, 5).tolist()
            if score >= threshold
        ]

    def outlined(self, photo: Photo, found: list[MadeMask]) -> list[MadeMask]:
        """With a mask for each box. One that SAM leaves empty keeps its box."""
        boxes = [[made.x0, made.y0, made.x1, made.y1] for made in found]
        if not boxes:
            return []
        key = blob_key(SEGMENTER, photo.pixels_key, boxes)
        if (content := self._cache.get([key]).get(key)) is None:
            masks = self._segmenter.masks(_decoded(photo), np.array(boxes))
            content = json.dumps([asdict(RunLengths.of(mask)) if mask.any() else {} for mask in masks]).encode()
            self._cache.put({key: content})
        outlines = zip(found, json.loads(content), strict=True)
        return [made.outlined(RunLengths(**runs)) if runs else made for made, runs in outlines]


def _decoded(photo: Photo) -> Image.Image:
    image = photo.decode(MAX_SIDE)
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    return image
