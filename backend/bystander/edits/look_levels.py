"""Measuring how much of each look a photo has."""

import numpy as np
import scipy
from PIL import Image

from bystander.edits.looks import BORDER_COLOURS, HUES

# Part of the cache's key. Raise it with any change to a measure.
VERSION = 2
SIDE = 224
JPEG_BLOCK = 8
NATIVE_CROP = 512
# For each look, the level under which no person would say that a photo has it.
FLOORS = {
    **{f"{name} cast": 0.03 for name in HUES},
    **{f"{name} border": 0.4 for name in BORDER_COLOURS},
    **{"greyscale": -0.015, "faded colour": -0.08, "vivid colour": 0.25},
    **{"darkness": -0.36, "brightness": 0.58, "low contrast": -0.16, "high contrast": 0.29},
    **{"blur": 0.15, "sharpening": 0.45, "low resolution": -7.3, "pixelation": 0.7, "heavy JPEG": 0.35},
    **{"grain": 0.011, "vignette": 0.25},
}


def look_levels(photo: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """In the order of FLOORS, and then the backdrop. `size` is the file's own, where `photo` was decoded smaller."""
    small = photo.resize([max(round(SIDE * side / max(photo.size)), 16) for side in photo.size])
    pixels = np.asarray(small, dtype=np.float32) / 255
    grey, sparse = pixels.mean(axis=2), pixels[::3, ::3].reshape(-1, 3)
    # A cast tints the shadows and the highlights too, where a red car does not.
    tints, chroma = np.percentile(sparse, (2, 25, 50, 75, 98), axis=0), np.ptp(sparse, axis=1)
    soft = scipy.ndimage.gaussian_filter(grey, 1)
    fine, coarse = np.abs(grey - soft), np.abs(soft - scipy.ndimage.gaussian_filter(soft, 2))
    sharpness = np.log((np.sqrt(np.mean(fine**2)) + 1e-4) / (np.sqrt(np.mean(coarse**2)) + 1e-4))
    native = np.asarray(
        photo.crop((0, 0, min(photo.width, NATIVE_CROP), min(photo.height, NATIVE_CROP))).convert("L"), dtype=np.float32
    )
    steps = [np.abs(np.diff(each, axis=1)).clip(max=24).mean(axis=0) for each in (native, native.T)]
    steps = [each + 0.05 for each in steps if len(each) > 2 * JPEG_BLOCK] or [np.ones(2 * JPEG_BLOCK)]
    levels = {f"{name} cast": np.median(tints @ hue) / np.dot(hue, hue) for name, hue in HUES.items()} | _borders(
        pixels
    )
    levels |= {
        "greyscale": -np.percentile(chroma, 90),
        "faded colour": -chroma.mean(),
        "vivid colour": chroma.mean(),
        "darkness": -grey.mean(),
        "brightness": grey.mean(),
        "low contrast": -grey.std(),
        "high contrast": grey.std(),
        "blur": -sharpness,
        "sharpening": sharpness,
        "low resolution": -np.log2(size[0] * size[1]) / 2,
        "pixelation": min(1 - np.percentile(each, 30) / np.percentile(each, 90) for each in steps),
        "heavy JPEG": np.mean([_blockiness(each) for each in steps]),
        "grain": np.percentile(scipy.ndimage.uniform_filter(fine, 7)[::3, ::3], 10),
        "vignette": _vignette(grey),
    }
    return np.array([*(levels[name] for name in FLOORS), *_backdrop(pixels)], dtype=np.float32)


def _blockiness(steps: np.ndarray) -> float:
    """A crop may have moved the grid, so every phase is tried."""
    phases = steps[: len(steps) // JPEG_BLOCK * JPEG_BLOCK].reshape(-1, JPEG_BLOCK).mean(axis=0)
    return float(np.log(phases.max() / np.median(phases)))


def _borders(pixels: np.ndarray) -> dict[str, float]:
    """A ring of one colour at the edge, which stops further in."""

    def ring(depth: int) -> np.ndarray:
        inner = pixels[depth:-depth, depth:-depth]
        return np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])

    colour = np.median(ring(1), axis=0)
    outside, inside = (
        (np.abs(ring(depth) - colour).max(axis=1) < 0.1).mean() for depth in (1, min(pixels.shape[:2]) // 5)
    )
    nearest = min(BORDER_COLOURS, key=lambda name: np.linalg.norm(255 * colour - BORDER_COLOURS[name]))
    level = outside - inside if outside > 0.8 else 0
    return {f"{name} border": level if name == nearest else 0 for name in BORDER_COLOURS}


def _backdrop(pixels: np.ndarray) -> list[float]:
    """The usual red, green and blue near the edge, and the share of it that has them."""
    edge = np.concatenate([pixels[2], pixels[-3], pixels[:, 2], pixels[:, -3]])
    colour = np.median(edge, axis=0)
    return [*colour, (np.abs(edge - colour).max(axis=1) < 0.06).mean()]


def _vignette(grey: np.ndarray) -> float:
    cells = np.asarray(Image.fromarray(grey).resize((8, 8), Image.Resampling.BOX))
    return float(1 - (cells[::7, ::7].max() + 0.02) / (cells[2:6, 2:6].mean() + 0.02))
