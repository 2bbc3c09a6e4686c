"""Writing COCO JSON."""

import json
from typing import Any

from bystander.data.masks import Mask, RunLengths, bounds_xyxy


class CocoWriter:
    def __init__(self, names: list[str]) -> None:
        self._ids = {name: number for number, name in enumerate(names, start=1)}
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add_image(self, file_name: str, size: tuple[int, int], **more: Any) -> None:
        self._images.append(
            {"id": len(self._images) + 1, "file_name": file_name, "width": size[0], "height": size[1]} | more
        )

    def add_box(self, name: str, box_xyxy: tuple[float, float, float, float], **more: Any) -> None:
        """To the image that was added last."""
        x0, y0, x1, y1 = box_xyxy
        ids = {"id": len(self._annotations) + 1, "image_id": len(self._images), "category_id": self._ids[name]}
        self._annotations.append(
            ids | {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0} | more
        )

    def add_mask(self, name: str, mask: Mask, **more: Any) -> None:
        if mask.any():
            segmentation = {"size": list(mask.shape), "counts": RunLengths.of(mask).counts}
            self.add_box(name, bounds_xyxy(mask), area=int(mask.sum()), segmentation=segmentation, **more)

    def text(self) -> str:
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        return json.dumps({"images": self._images, "annotations": self._annotations, "categories": categories})
