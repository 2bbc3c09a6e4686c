"""Finding objects by name, and outlining what a box holds. Boxes are x0, y0, x1, y1 as fractions of the photo."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from bystander.data.masks import Mask
from bystander.models.downloads import downloading, quiet_transformers

DETECTOR = "google/owlvit-base-patch32"
SEGMENTER = "facebook/sam-vit-base"
# All that scores above this is kept, so that another threshold needs no new pass.
MIN_SCORE = 0.02
MAX_OVERLAP = 0.3
MAX_BOXES = 30


def _load(kind: str, name: str, device: torch.device) -> tuple[Any, Any]:
    transformers = quiet_transformers()
    with downloading(name):
        model = getattr(transformers, kind).from_pretrained(name, dtype="float32")
        return transformers.AutoProcessor.from_pretrained(name), model.to(device).eval()


def _in_half_precision(device: torch.device, half: torch.dtype | None) -> torch.autocast:
    return torch.autocast(device.type, half, enabled=half is not None)


class Detector:
    def __init__(self, device: torch.device, half: torch.dtype | None) -> None:
        self._device, self._half = device, half
        self._processor, self._model = _load("OwlViTForObjectDetection", DETECTOR, device)

    @torch.no_grad()
    def boxes(self, photos: Sequence[Image.Image], names: Sequence[str]) -> list[list[np.ndarray]]:
        """For each photo and name, a row of box and score for each find, the surest first."""
        from torchvision.ops import box_convert

        prompts = [[f"a photo of a {name}" for name in names]] * len(photos)
        inputs = self._processor(text=prompts, images=list(photos), return_tensors="pt", truncation=True)
        with _in_half_precision(self._device, self._half):
            output = self._model(**inputs.to(self._device))
        boxes = box_convert(output.pred_boxes.float().cpu(), "cxcywh", "xyxy").clamp(0, 1)
        scores = output.logits.float().sigmoid().cpu().mT
        return [[_surest(own, each) for each in by_name] for own, by_name in zip(boxes, scores, strict=True)]


def _surest(boxes: torch.Tensor, scores: torch.Tensor) -> np.ndarray:
    # Every scan imports this file, and torchvision takes seconds to load.
    from torchvision.ops import nms

    kept = nms(boxes, scores, MAX_OVERLAP)[:MAX_BOXES]
    return torch.column_stack([boxes, scores])[kept[scores[kept] >= MIN_SCORE]].numpy()


class Segmenter:
    def __init__(self, device: torch.device, half: torch.dtype | None) -> None:
        self._device, self._half = device, half
        self._processor, self._model = _load("SamModel", SEGMENTER, device)

    @torch.no_grad()
    def masks(self, photos: Sequence[Image.Image], boxes: Sequence[np.ndarray]) -> list[list[Mask]]:
        """For each photo, a mask for each of its boxes."""
        prepared = [
            self._processor(photo, input_boxes=[(own * (photo.size * 2)).tolist()], return_tensors="pt")
            for photo, own in zip(photos, boxes, strict=True)
        ]
        pixels = torch.cat([inputs["pixel_values"] for inputs in prepared])
        with _in_half_precision(self._device, self._half):
            embedded = self._model.get_image_embeddings(pixels.to(self._device))
        return [self._masks(inputs, own[None].float()) for inputs, own in zip(prepared, embedded, strict=True)]

    def _masks(self, inputs: Any, embedded: torch.Tensor) -> list[Mask]:
        prompts = inputs["input_boxes"].float().to(self._device)
        logits = self._model(image_embeddings=embedded, input_boxes=prompts, multimask_output=False).pred_masks
        sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
        return list(self._processor.post_process_masks(logits.cpu(), *sizes)[0][:, 0].numpy())
