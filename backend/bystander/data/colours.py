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
SHADES = 300
MAX_CLUSTERED = 50_000
# A patch smaller than this share of the photo is taken for noise.
MIN_AREA = 0.015


@dataclass(frozen=True)
class Superpixels:
    # Each pixel's superpixel, and each superpixel's mean colour in CIELAB.
    numbers: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, photo: Image.Image) -> "Superpixels":
        pixels = rgb2lab(np.asarray(ImageOps.contain(photo, (SIDE, SIDE)), dtype=np.float32) / 255)
        # slic rescales its input to between 0 and 1, so the compactness has to follow.
        compactness = 10 / max(float(np.ptp(pixels)), 1)
        found = slic(pixels, SUPERPIXELS, compactness, max_num_iter=5, convert2lab=False, start_label=0)
        numbers = np.unique(found, return_inverse=True)[1].reshape(found.shape)
        sums = [np.bincount(numbers.ravel(), channel.ravel()) for channel in pixels.transpose(2, 0, 1)]
        return cls(numbers.astype(np.uint16), (np.array(sums) / np.bincount(numbers.ravel())).T.astype(np.float32))


@dataclass(frozen=True)
class Palette:
    shades: np.ndarray
    # The group of each shade.
    groups: np.ndarray

    @classmethod
    def of(cls, colours: np.ndarray, count: int) -> "Palette":
        """Shades are grouped without regard to how common they are, so that a rare colour gets its own group."""
        sample = np.unique(np.random.default_rng(0).permutation(colours)[:MAX_CLUSTERED], axis=0)
        shades = KMeans(min(SHADES, len(sample)), n_init=1, max_iter=20, random_state=0).fit(sample).cluster_centers_
        if len(shades) <= count:
            return cls(shades, np.arange(len(shades)))
        return cls(shades, AgglomerativeClustering(count).fit_predict(shades))

    def groups_of(self, colours: np.ndarray) -> np.ndarray:
        return self.groups[pairwise_distances_argmin(colours, self.shades.astype(np.float32))]


def patches(chosen: Mask) -> list[Mask]:
    """The connected parts that are large enough, each grown by a pixel to take in its blurred edge."""
    numbers, count = ndimage.label(chosen)
    parts = (numbers == number for number in range(1, count + 1))
    return [ndimage.binary_dilation(part) for part in parts if part.mean() >= MIN_AREA]
