"""Learning a model's preprocessing from its own transform, by feeding it test pictures.

Masks must follow the photo's geometry, so a transform cannot simply be called: it has to be understood.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.models.classifier import Preprocessing

INTERPOLATIONS = ("bilinear", "bicubic", "lanczos", "nearest")
TEST_SHAPES = ((403, 301), (290, 377), (351, 240))
MAX_MEAN_ERROR = 1.5


def preprocessing_of(transform: Callable[[Image.Image], Any]) -> Preprocessing:
    """`transform` takes a PIL image and gives an array of (3, height, width)."""

    def run(pixels: np.ndarray) -> np.ndarray:
        try:
            output = np.asarray(transform(Image.fromarray(pixels.astype(np.uint8))), dtype=np.float64)
            return output.reshape(3, *output.shape[-2:]).transpose(1, 2, 0)
        except (TypeError, ValueError, RuntimeError, LookupError, AttributeError) as error:
            raise BystanderError(
                f"The transform must turn a PIL image into a tensor of three channels: {error}"
            ) from error

    black, white = (run(np.full((256, 256, 3), level)) for level in (0, 255))
    height, width, _ = black.shape
    low, span = black[height // 2, width // 2], (white - black)[height // 2, width // 2]
    rng = np.random.default_rng(0)

    def trial(size: tuple[int, int]) -> tuple[Image.Image, np.ndarray]:
        photo = Image.fromarray(rng.integers(0, 256, (60, 60, 3), dtype=np.uint8)).resize(size)
        return photo, (run(np.asarray(photo)) - low) / np.where(span, span, 1) * 255

    trials = [trial(size) for size in TEST_SHAPES]

    def error(geometry: Geometry, most: int | None = None) -> float:
        return float(np.mean([np.abs(geometry.fit_photo(photo) - frame).mean() for photo, frame in trials[:most]]))

    if all(frame.shape == black.shape for _, frame in trials) and span.all():
        ramp = run(np.broadcast_to(np.arange(256)[None, :, None], (256, 256, 3)))[height // 2, :, 0]
        kept = float((ramp[-1] - ramp[0]) / span[0])
        rough = sorted(_shapes(width, height, kept), key=lambda geometry: error(geometry, 1))[:2]
        best = min((fine for geometry in rough for fine in _refinements(geometry)), key=error)
        # The two ways of rounding a crop's corner differ for one shape in four, so one of these tells them apart.
        trials += [trial((best.longest_side + extra, best.longest_side)) for extra in range(4)]
        best = min((replace(best, rounds_down=down) for down in (False, True)), key=error)
        best = min((best, replace(best, like_torch=True)), key=error)
        if error(best) <= MAX_MEAN_ERROR:
            mean, std = ((values[0], values[1], values[2]) for values in np.round([-low / span, 1 / span], 6).tolist())
            return Preprocessing(best, mean, std)
    raise BystanderError(
        "The model's transform does more than resize, pad or centre-crop to one size and normalise, so masks cannot "
        "follow it. Give its evaluation transform, and move any other step into the model."
    )


def _shapes(width: int, height: int, kept: float) -> Iterator[Geometry]:
    yield Geometry(width, height, "pad")
    about = round(width / min(max(kept, 0.4), 1.0))
    for side in range(max(about - 4, width), about + 5):
        yield Geometry(width, height, "crop", width / side)
        yield Geometry(width, height, "stretch", width / side)


def _refinements(geometry: Geometry) -> Iterator[Geometry]:
    for interpolation in INTERPOLATIONS:
        for rounds_down in (False, True):
            yield replace(geometry, interpolation=interpolation, rounds_down=rounds_down)
