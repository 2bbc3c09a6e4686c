"""How well each of some words fits a region, by CLIP's view of a few examples."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage

from bystander.config import ModelConfig
from bystander.data.masks import Mask, bounds_xyxy
from bystander.data.photos import Photo
from bystander.inference.lanes import feeding
from bystander.inference.patches import unit
from bystander.inference.runner import Runner
from bystander.models.helpers.clip import DEFAULT_CLIP, Clip
from bystander.models.sources.loaders import assemble
from bystander.progress import Progress
from bystander.regions.naming import SCENERY, THINGS, Word, built_in_words

PROMPT = "a photo of {}."
# As a share of the photo's shorter side.
MIN_CROP = 0.3
MIN_FILLED = 0.75
MARGIN = 1.2
BATCH = 32
EXAMPLES, SIDE = 4, 320
# Some words suit any crop. This much of a word's mean score over all regions is taken off.
DISCOUNT = 0.5
PORTRAITS, PORTRAIT_SHARE = ("a face", "a portrait of a man", "a portrait of a woman", "a portrait of a child"), 0.5
Example: TypeAlias = tuple[Photo, Mask]


class Describer:
    """Its embeddings are of unit length."""

    def __init__(self, device: torch.device) -> None:
        self._clip = Clip(DEFAULT_CLIP, device=device)
        self._runner = Runner(assemble(self._clip.network(["photo"]), ModelConfig(source="clip:"), ["photo"]), device)
        self._runner.batch_size = max(self._runner.batch_size, BATCH)

    def pictures(self, crops: Sequence[Image.Image]) -> np.ndarray:
        frames = [self._runner.classifier.preprocessing.geometry.fit_photo(crop) for crop in crops]
        return unit(self._runner.features(frames, self._runner.half_precision or torch.float32))

    def texts(self, sayings: Sequence[str]) -> np.ndarray:
        return self._clip.embed_texts([PROMPT.format(each) for each in sayings])


def clear_examples(areas: np.ndarray) -> list[int]:
    """Spread over the larger half, since the very largest are often odd."""
    ranked = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
    return ranked[np.linspace(0.05 * len(ranked), 0.5 * len(ranked), EXAMPLES).astype(int)].tolist()


def score_words(
    regions: Sequence[Sequence[Example]], words: Sequence[Word], device: torch.device, progress: Progress
) -> np.ndarray:
    """As (regions, words). Each region is given by EXAMPLES of it. In portraits, no animal or thing fits any."""
    progress("Loading CLIP", 0, 0)
    describer = Describer(device)

    def cropped(part: Sequence[Sequence[Example]]) -> list[Image.Image]:
        return [crop for examples in part for example in examples for crop in _crops(*example)]

    crops = np.concatenate(list(feeding(device, cropped, describer.pictures, regions, 4, "Naming regions", progress)))
    pictures = crops.reshape(len(regions), -1, crops.shape[1]).mean(axis=1)
    likeness = pictures @ describer.texts([saying for word in words for saying in word.sayings]).T
    starts = np.cumsum([0, *(len(word.sayings) for word in words[:-1])])
    scores = np.maximum.reduceat(likeness - DISCOUNT * likeness.mean(axis=0), starts, axis=1)
    if _are_portraits([photo for examples in regions for photo, _ in examples], describer):
        scores[:, [word.kind == THINGS for word in words]] = -np.inf
    return scores


def _are_portraits(photos: Sequence[Photo], describer: Describer) -> bool:
    sample = [photo.decode(SIDE) for photo in photos[:: -(-len(photos) // BATCH)]]
    others = [word.name for word in built_in_words() if word.kind in (SCENERY, THINGS)]
    best = (describer.pictures(sample) @ describer.texts([*others, *PORTRAITS]).T).argmax(axis=1)
    return bool((best >= len(others)).mean() >= PORTRAIT_SHARE)


def _crops(source: Photo, mask: Mask) -> list[Image.Image]:
    """The region in its surroundings, and the region alone."""
    photo = ImageOps.contain(source.decode(SIDE), (SIDE, SIDE))
    mask = np.asarray(Image.fromarray(mask).resize(photo.size))
    pieces = ndimage.label(mask)[0]
    piece = pieces == np.bincount(pieces[mask]).argmax()
    x0, y0, x1, y1 = bounds_xyxy(piece)
    side = round(MARGIN * max(x1 - x0, y1 - y0))
    alone = Image.new("RGB", (side, side), tuple(np.median(np.asarray(photo)[piece], axis=0).astype(int).tolist()))
    edge = Image.fromarray((255 * ndimage.gaussian_filter(piece.astype(np.float32), 2)).astype(np.uint8))
    alone.paste(photo, ((side - x0 - x1) // 2, (side - y0 - y1) // 2), edge)
    return [photo.crop(_fullest_square(piece)), alone]


def _fullest_square(piece: Mask) -> tuple[int, int, int, int]:
    """The largest that the piece mostly fills, since whatever else is in it would give the name."""
    sums = np.pad(piece.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    for side in np.geomspace(min(piece.shape), min(piece.shape) * MIN_CROP, 8).astype(int).clip(1).tolist():
        filled = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
        if filled.max() >= MIN_FILLED * side**2:
            break
    y, x = map(int, np.unravel_index(filled.argmax(), filled.shape))
    return x, y, x + side, y + side
