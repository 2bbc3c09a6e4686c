"""Object masks, kept in their compact form and decoded on demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as coco_mask

from bystander.errors import BystanderError

Mask: TypeAlias = NDArray[np.bool_]

VOC_OUTLINE = 255
VOC_OUTLINE_COLOUR = (224, 224, 192)
VOC_OUTLINE_WIDTH = 3
# Where boxes nearly coincide, overlap cannot tell, and VOC's own order is the better guess.
IN_ORDER_CREDIT = 0.05


class MaskSource(Protocol):
    def decode(self, width: int, height: int) -> Mask: ...

    def runs(self, width: int, height: int) -> "RunLengths": ...


@dataclass(frozen=True, slots=True, eq=False)
class Polygons:
    # Each part is x0, y0, x1, y1, ... with three points or more.
    parts: tuple[NDArray[np.float32], ...]

    def decode(self, width: int, height: int) -> Mask:
        return self.runs(width, height).decode(width, height)

    def runs(self, width: int, height: int) -> "RunLengths":
        # pycocotools walks every edge pixel by pixel, so a stray far-off point must be reined in.
        reach = 2 * max(width, height)
        parts = [np.clip(part, -reach, reach).tolist() for part in self.parts]
        return RunLengths.from_coco(coco_mask.merge(coco_mask.frPyObjects(parts, height, width)))


@dataclass(frozen=True, slots=True)
class RunLengths:
    """COCO's compressed run-length encoding."""

    counts: str
    width: int
    height: int

    @classmethod
    def of(cls, mask: Mask) -> "RunLengths":
        return cls.from_coco(coco_mask.encode(np.asfortranarray(mask, dtype=bool).view(np.uint8)))

    @classmethod
    def from_coco(cls, encoded: Any) -> "RunLengths":
        return cls(encoded["counts"].decode(), *encoded["size"][::-1])

    @classmethod
    def union(cls, parts: Sequence["RunLengths"]) -> "RunLengths":
        """Of masks of one size, with none of them decoded."""
        return parts[0] if len(parts) == 1 else cls.from_coco(coco_mask.merge([part._coco for part in parts]))

    @property
    def _coco(self) -> Any:
        return {"size": [self.height, self.width], "counts": self.counts}

    @property
    def share(self) -> float:
        """Of its photo."""
        return float(coco_mask.area(self._coco)) / (self.width * self.height)

    @property
    def bounds_xyxy(self) -> tuple[int, int, int, int] | None:
        """None where it is empty."""
        x, y, width, height = map(int, coco_mask.toBbox(self._coco))
        return (x, y, x + width, y + height) if width and height else None

    def decode(self, width: int, height: int) -> Mask:
        return _at_size(coco_mask.decode(self._coco), width, height).view(bool)

    def runs(self, width: int, height: int) -> "RunLengths":
        return self if (width, height) == (self.width, self.height) else RunLengths.of(self.decode(width, height))


@dataclass(frozen=True, slots=True)
class IndexedPng:
    """One instance of a Pascal VOC SegmentationObject file."""

    path: Path
    # The boxes of all the photo's objects, and this one's place among them.
    boxes_xyxy: tuple[tuple[float, float, float, float], ...]
    place: int

    def decode(self, width: int, height: int) -> Mask:
        numbers = _at_size(self._numbers(), width, height)
        # VOC draws an unlabelled outline over each object's edge, which belongs to the object too.
        own = numbers == self._own_number(numbers)
        return scipy.ndimage.binary_dilation(own, iterations=VOC_OUTLINE_WIDTH, mask=numbers == VOC_OUTLINE)

    def runs(self, width: int, height: int) -> RunLengths:
        return RunLengths.of(self.decode(width, height))

    def _numbers(self) -> np.ndarray:
        try:
            with Image.open(self.path) as image:
                if len(image.getbands()) == 1:
                    return np.asarray(image).astype(np.uint8)
                pixels = np.asarray(image.convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            raise BystanderError(f"Cannot read the mask {self.path}: {error}. Export it again.") from error
        packed = pixels @ np.array([1 << 16, 1 << 8, 1], dtype=np.int32)
        colours = np.union1d(packed, [0])
        if len(colours) > VOC_OUTLINE:
            raise BystanderError(f"{self.path} has too many colours to be objects. Save it as a palette PNG.")
        return np.where((pixels == VOC_OUTLINE_COLOUR).all(2), VOC_OUTLINE, colours.searchsorted(packed)).astype(
            np.uint8
        )

    def _own_number(self, numbers: np.ndarray) -> int:
        """By overlap, since some tools number the masks in another order than the boxes. -1 for none."""
        from scipy.optimize import linear_sum_assignment

        spans = {
            number: span for number, span in enumerate(scipy.ndimage.find_objects(numbers, VOC_OUTLINE - 1), 1) if span
        }
        if not spans:
            return -1
        bounds = [(columns.start, rows.start, columns.stop, rows.stop) for rows, columns in spans.values()]
        overlaps = coco_mask.iou(_as_xywh(self.boxes_xyxy), _as_xywh(bounds), [0 for _ in bounds])
        in_order = np.arange(1, len(overlaps) + 1)[:, None] == list(spans)
        fits = np.where(overlaps > 0, overlaps + IN_ORDER_CREDIT * in_order, 0)
        matched = dict(zip(*linear_sum_assignment(fits, maximize=True), strict=True))
        found = matched.get(self.place)
        return -1 if found is None or not fits[self.place, found] else list(spans)[found]


def _as_xywh(boxes_xyxy: Sequence[Sequence[float]]) -> np.ndarray:
    return np.array([(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes_xyxy], dtype=float)


def _at_size(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    if pixels.shape == (height, width):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST))


def bounds_xyxy(mask: Mask) -> tuple[int, int, int, int]:
    """The tight box of a mask that is not empty; the far edges are exclusive."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
