"""Object masks, kept in their compact form and decoded on demand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as coco_mask
from scipy import ndimage

from bystander.errors import BystanderError

Mask: TypeAlias = NDArray[np.bool_]

VOC_OUTLINE = 255
VOC_OUTLINE_WIDTH = 3


class MaskSource(Protocol):
    def decode(self, width: int, height: int) -> Mask: ...


@dataclass(frozen=True, slots=True, eq=False)
class Polygons:
    # Each part is x0, y0, x1, y1, ... with three points or more.
    parts: tuple[NDArray[np.float32], ...]

    def decode(self, width: int, height: int) -> Mask:
        # pycocotools walks every edge pixel by pixel, so a stray far-off point must be reined in.
        reach = 2 * max(width, height)
        parts = [np.clip(part, -reach, reach).tolist() for part in self.parts]
        return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(parts, height, width))).astype(bool)


@dataclass(frozen=True, slots=True)
class RunLengths:
    """COCO's compressed run-length encoding."""

    counts: str
    width: int
    height: int

    @classmethod
    def of(cls, mask: Mask) -> "RunLengths":
        encoded = coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8))
        return cls(encoded["counts"].decode(), mask.shape[1], mask.shape[0])

    def decode(self, width: int, height: int) -> Mask:
        mask = coco_mask.decode({"size": [self.height, self.width], "counts": self.counts})
        return _at_size(mask, width, height).astype(bool)


@dataclass(frozen=True, slots=True)
class IndexedPng:
    """One instance of a Pascal VOC SegmentationObject file."""

    path: Path
    index: int

    def decode(self, width: int, height: int) -> Mask:
        try:
            with Image.open(self.path) as image:
                indices = np.asarray(image)
        except (OSError, Image.DecompressionBombError) as error:
            raise BystanderError(f"Cannot read the mask {self.path}: {error}. Export it again.") from error
        if indices.ndim != 2:
            raise BystanderError(f"{self.path} holds colours, not object numbers. Save it as a palette PNG.")
        indices = _at_size(indices, width, height)
        # VOC draws an unlabelled outline over each object's edge, which belongs to the object too.
        return ndimage.binary_dilation(indices == self.index, iterations=VOC_OUTLINE_WIDTH, mask=indices == VOC_OUTLINE)


def _at_size(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    if pixels.shape == (height, width):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST))


def bounds_xyxy(mask: Mask) -> tuple[int, int, int, int]:
    """The tight box of a mask that is not empty; the far edges are exclusive."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
