"""From frames to the tensor that a model takes."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch

from bystander.data.geometry import Frame
from bystander.models.classifier import Preprocessing

# Frames, or the same as one uint8 tensor that may be on the device already.
Pixels: TypeAlias = Sequence[Frame] | torch.Tensor
# How Pillow, torchvision and OpenCV weigh the colours in a grey.
LUMA = (0.299, 0.587, 0.114)


def on_device(pixels: Pixels | np.ndarray, device: torch.device) -> torch.Tensor:
    """As uint8, a quarter of the bytes of the floats that they become."""
    if isinstance(pixels, torch.Tensor):
        return pixels.to(device)
    stacked = torch.from_numpy(np.stack(list(pixels)))
    return stacked.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else stacked.to(device)


def normalised(pixels: Pixels, preprocessing: Preprocessing, device: torch.device) -> torch.Tensor:
    """The model's input, channels-last."""
    batch = on_device(pixels, device).float()
    if preprocessing.channels == "bgr":
        batch = batch.flip(-1)
    elif preprocessing.channels.startswith("grey"):
        batch = (batch * torch.tensor(LUMA, device=device)).sum(-1, keepdim=True)
        batch = batch.repeat(1, 1, 1, 3) if preprocessing.channels == "grey3" else batch
    # Tiled to the length of a row, since arithmetic over an axis of three values is not vectorised.
    mean, std = (torch.tensor(values, device=device).repeat(batch.shape[2], 1) for values in preprocessing.mean_and_std)
    return batch.div_(255).sub_(mean).div_(std).permute(0, 3, 1, 2)
