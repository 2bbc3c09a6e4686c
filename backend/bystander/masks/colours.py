"""Finding artefacts by their colour, as SPIRE-EM does: superpixels, grouped by their mean colours."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.segmentation import slic
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import pairwise_distances_argmin

from bystander.data.masks import Mask

SIDE = 128
SUPERPIXELS = 100
SHADES = 400
# In units of colour. Roughness tells a flat orange sticker from an orange lesion.
ROUGHNESS_WEIGHT = 12
# Colours this close count once.
CELL = 4
# Lightness follows the lamp more than the thing.
WEIGHTS = np.array([0.4, 1, 1, 1])
# A patch smaller than this share of the photo is taken for noise, as in SPIRE.
MIN_AREA = 0.004


@dataclass(frozen=True)
class Superpixels:
    # Each pixel's superpixel, and each superpixel's mean colour in CIELAB and its roughness.
    numbers: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, photo: Image.Image) -> "Superpixels":
        pixels = rgb2lab(np.asarray(ImageOps.contain(photo, (SIDE, SIDE)), dtype=np.float32) / 255)
        # slic rescales its input to between 0 and 1, so the compactness has to follow.
        compactness = 10 / max(float(np.ptp(pixels)), 1)
        found = slic(pixels, SUPERPIXELS, compactness, max_num_iter=5, convert2lab=False, start_label=0)
        numbers = np.unique(found, return_inverse=True)[1].reshape(found.shape)
        indices = np.arange(numbers.max() + 1)
        means = [ndimage.mean(channel, numbers, indices) for channel in pixels.transpose(2, 0, 1)]
        steps = np.log(ndimage.median(ndimage.morphological_gradient(pixels[..., 0], 3), numbers, indices) + 0.5)
        return cls(numbers.astype(np.uint16), np.column_stack([*means, ROUGHNESS_WEIGHT * steps]).astype(np.float32))


@dataclass(frozen=True)
class Palette:
    shades: np.ndarray
    # The group of each shade.
    groups: np.ndarray

    @classmethod
    def of(cls, colours: np.ndarray, count: int) -> "Palette":
        """Shades are grouped without regard to how common they are, so that a rare colour gets its own group."""
        cells, counts = np.unique((colours * WEIGHTS / CELL).round(), axis=0, return_counts=True)
        sample = CELL * (cells[counts > 1] if (counts > 1).sum() >= SHADES else cells)
        shades = KMeans(min(SHADES, len(sample)), n_init=1, max_iter=20, random_state=0).fit(sample).cluster_centers_
        if len(shades) <= count:
            return cls(shades, np.arange(len(shades)))
        return cls(shades, AgglomerativeClustering(count, linkage="average").fit_predict(shades))

    def groups_of(self, colours: np.ndarray) -> np.ndarray:
        return self.groups[pairwise_distances_argmin(colours * WEIGHTS, self.shades)]


def patches(chosen: Mask) -> list[Mask]:
    """The connected parts that are large enough, each grown by a pixel to take in its blurred edge."""
    numbers, count = ndimage.label(chosen)
    parts = (numbers == number for number in range(1, count + 1))
    return [ndimage.binary_dilation(part) for part in parts if part.mean() >= MIN_AREA]
