"""Sentences about photos, from a small image-to-text model."""

from typing import Any

import torch
from PIL import Image

from bystander.models.downloads import downloading, quiet_transformers

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
REQUEST = "Describe this photo and its surroundings in one short sentence."
MAX_TOKENS = 32


class Captioner:
    def __init__(self, device: torch.device) -> None:
        transformers = quiet_transformers()
        with downloading(CAPTIONER):
            self._processor: Any = transformers.AutoProcessor.from_pretrained(CAPTIONER, do_image_splitting=False)
            self._model: Any = transformers.AutoModelForImageTextToText.from_pretrained(CAPTIONER, dtype="float32")
        self._model.to(device).eval()
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": REQUEST}]}
        self._prompt = self._processor.apply_chat_template([turn], add_generation_prompt=True)

    @torch.no_grad()
    def captions(self, photos: list[Image.Image]) -> list[str]:
        inputs = self._processor(
            text=[self._prompt] * len(photos), images=[[each] for each in photos], return_tensors="pt"
        )
        tokens = self._model.generate(**inputs.to(self._model.device), max_new_tokens=MAX_TOKENS, do_sample=False)
        texts = self._processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [text.strip().split(". ")[0].removesuffix(".") for text in texts]
