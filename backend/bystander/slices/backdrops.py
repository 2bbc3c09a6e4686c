"""The colour of a plain background. It is measured, since CLIP lends the subject's colour to what is behind it."""

import numpy as np
from PIL import ImageColor
from skimage.color import rgb2lab

from bystander.slices.partitions import Partition, Value
from bystander.slices.results import BACKDROP

# The share of a photo's edge that must be of one colour.
MIN_PLAIN = 0.6
SHADES = {
    "white": "#fff #e8e8e8",
    "grey": "#bbb #888 #555",
    "black": "#000 #222",
    "red": "#d22 #822",
    "orange": "#f80 #f96",
    "brown": "#a64 #643",
    "beige": "#dca #ba8",
    "yellow": "#fe3 #cb3",
    "green": "#3a3 #795 #253 #bea",
    "turquoise": "#3bb #aee",
    "blue": "#36d #58b #ace",
    "dark blue": "#227 #346",
    "purple": "#83a #536",
    "pink": "#f9c #c89",
}


def backdrop_partition(backdrops: np.ndarray) -> Partition:
    """`backdrops` has each photo's red, green and blue at its edge, and the share of the edge that has them."""
    colours, distances = rgb2lab(backdrops[:, :3]), []
    for shades in SHADES.values():
        own = rgb2lab(np.array([ImageColor.getrgb(shade) for shade in shades.split()]) / 255)
        distances.append(np.linalg.norm(colours[:, None] - own, axis=2).min(axis=1))
    nearest, runner_up = np.sort(distances, axis=0)[:2]
    values = [Value(f"on {'an' if name[0] == 'o' else 'a'} {name} background") for name in SHADES]
    places = np.where(backdrops[:, 3] >= MIN_PLAIN, np.argmin(distances, axis=0), len(values))
    return Partition(BACKDROP, [*values, Value(None)], places, runner_up - nearest)
