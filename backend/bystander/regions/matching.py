"""Finding the region that a person's words describe."""

from collections.abc import Sequence

import numpy as np
import torch

from bystander.data.photos import Photo
from bystander.progress import Progress
from bystander.regions.describing import Example, clear_examples, score_words
from bystander.regions.naming import SCENERY, Word, built_in_words

# The words must be among this many that fit the region best.
MAX_RANK = 6


def region_like(
    words: str, names: Sequence[str], photos: Sequence[Photo], device: torch.device, progress: Progress
) -> str | None:
    examples = {name: own for name in names if (own := _examples(name, photos))}
    if not examples:
        return None
    scores = score_words(list(examples.values()), [Word(words, SCENERY, (words,)), *built_in_words()], device, progress)
    fits = np.where((scores > scores[:, :1]).sum(axis=1) < MAX_RANK, scores[:, 0], -np.inf)
    return list(examples)[int(fits.argmax())] if np.isfinite(fits).any() else None


def _examples(name: str, photos: Sequence[Photo]) -> list[Example]:
    shown = [(photo, photo.regions[name][0]) for photo in photos if name in photo.regions][:200]
    examples = [(photo, mask.decode(mask.width, mask.height)) for photo, mask in shown]
    return [examples[at] for at in clear_examples(np.array([mask.mean() for _, mask in examples]))] if shown else []
