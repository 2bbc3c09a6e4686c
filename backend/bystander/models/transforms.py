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
# Both ways up, and odd, so that each way of rounding a crop shows.
TEST_SHAPES = ((403, 301), (290, 377), (351, 240))
MAX_MEAN_ERROR = 1.5


def preprocessing_of(transform: Callable[[Image.Image], Any]) -> Preprocessing:
    """`transform` takes a PIL image and gives an array of (3, height, width)."""

    def run(pixels: np.ndarray) -> np.ndarray:
        try:
            output = np.asarray(transform(Image.fromarray(pixels.astype(np.uint8))), dtype=np.float64)
            return output.reshape(3, *output.shape[-2:]).transpose(1, 2, 0)
        except (TypeError, ValueError, RuntimeError) as error:
            raise BystanderError(f"The transform must turn a PIL image into a tensor of three channels: {error}") from error

    black, white = (run(np.full((256, 256, 3), level)) for level in (0, 255))
    height, width, _ = black.shape
    low, span = black[height // 2, width // 2], (white - black)[height // 2, width // 2]
    rng = np.random.default_rng(0)
    photos = [Image.fromarray(rng.integers(0, 256, (60, 60, 3), dtype=np.uint8)).resize(size) for size in TEST_SHAPES]
    wanted = [(run(np.asarray(photo)) - low) / span * 255 for photo in photos]

    def error(geometry: Geometry, most: int | None = None) -> float:
        pairs = list(zip(photos, wanted, strict=True))[:most]
        return float(np.mean([np.abs(geometry.fit_photo(photo) - frame).mean() for photo, frame in pairs]))

    if all(frame.shape == black.shape for frame in wanted) and span.all():
        ramp = run(np.broadcast_to(np.arange(256)[None, :, None], (256, 256, 3)))[height // 2, :, 0]
        kept = float((ramp[-1] - ramp[0]) / span[0])
        rough = sorted(_shapes(width, height, kept), key=lambda geometry: error(geometry, 1))[:2]
        best = min((fine for geometry in rough for fine in _refinements(geometry)), key=error)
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
