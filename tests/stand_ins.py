"""Tiny stand-ins for the pretrained models, so that tests of the pipelines need no download."""

import json

import numpy as np
import torch
from safetensors.torch import save_file

from hand_built import COLOURS

TINY_CLIP = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
    "text_cfg": {"width": 16, "heads": 1, "layers": 1},
}


def write_tiny_clip(folder):
    """Random weights, in the folder layout that open_clip loads."""
    import open_clip

    folder.mkdir(parents=True)
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": TINY_CLIP}))
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**TINY_CLIP).state_dict(), folder / "open_clip_model.safetensors")
    return str(folder)


class ColourDetector:
    """Finds each name by its colour."""

    def __init__(self, device, half):
        self.device = device

    def boxes(self, photos, names):
        return [self._boxes(photo, names) for photo in photos]

    def masks(self, photos, boxes):
        return list(map(self._masks, photos, boxes))

    def _boxes(self, photo, names):
        found = []
        for name in names:
            rows, columns = np.nonzero((np.asarray(photo) == COLOURS[name]).all(-1))
            boxes = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 0.9]] if len(rows) else []
            found.append((np.reshape(boxes, (-1, 5)) / [*photo.size, *photo.size, 1]).astype(np.float32))
        return found

    def _masks(self, photo, boxes):
        """The upper half of each box."""
        masks = np.zeros((len(boxes), photo.height, photo.width), bool)
        for mask, (x0, y0, x1, y1) in zip(masks, (boxes * (photo.size * 2)).round().astype(int), strict=True):
            mask[y0 : (y0 + y1) // 2, x0:x1] = True
        return list(masks)


def colour_shares(pixels, side):
    """For each of side by side cells, the share of each known colour, and of anything else."""
    near = [np.abs(pixels.astype(int) - colour).max(-1) < 70 for colour in COLOURS.values()]
    flags = np.stack([*near, ~np.any(near, axis=0)], -1)
    return flags.reshape(side, len(pixels) // side, side, -1, len(COLOURS) + 1).mean((1, 3))


class ColourPatches:
    """In place of DINOv2."""

    def __init__(self, device, half):
        self.device = device

    def features(self, frames):
        return np.stack([colour_shares(frame[3::7, 3::7], 16).reshape(256, -1) for frame in frames])


class ColourDescriber:
    """In place of CLIP. It calls the colours by these words, and anything else a wall."""

    WORDS = ("kind0", "person", "kind1", "sticker", "bench", "wall")
    WEIGHTS = (1, 1, 1, 1, 1, 0.1)

    def __init__(self, device):
        self.device = device

    def pictures(self, crops):
        return np.stack([colour_shares(np.asarray(crop.resize((16, 16))), 1).ravel() * self.WEIGHTS for crop in crops])

    def texts(self, sayings):
        return np.array([[saying == word for word in self.WORDS] for saying in sayings], float)
