"""DINOv2: a feature for each patch of a photo, alike where the patches show the same thing."""

from collections.abc import Sequence

import numpy as np
import torch

from bystander.data.geometry import Frame, Geometry
from bystander.models.classifier import Preprocessing
from bystander.models.downloads import downloading, quiet_transformers
from bystander.models.inputs import normalised

PATCH_MODEL = "facebook/dinov2-small"
# Patches along each side.
GRID = 16
# The whole photo, so that what is found does not hang on any model's crop.
PATCH_INPUT = Preprocessing(Geometry(224, 224, "stretch", interpolation="bicubic"))


class PatchModel:
    def __init__(self, device: torch.device, half: torch.dtype | None) -> None:
        self._device, self._precision = device, half or torch.float32
        with downloading(PATCH_MODEL):
            model = quiet_transformers().Dinov2Model.from_pretrained(PATCH_MODEL)
        self._model = model.to(device, self._precision).eval()

    @torch.inference_mode()
    def features(self, frames: Sequence[Frame]) -> np.ndarray:
        """As (photos, patches, features), with the patches row by row."""
        batch = normalised(frames, PATCH_INPUT, self._device).to(self._precision)
        return self._model(batch).last_hidden_state[:, 1:].float().cpu().numpy()
