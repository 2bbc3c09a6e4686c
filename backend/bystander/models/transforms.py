"""Learning a model's preprocessing from its own transform, by feeding it test pictures.

Masks must follow the photo's geometry, so a transform cannot simply be called: it has to be understood.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, product
from typing import Any

import numpy as np
from PIL import Image

from bystander.config import Channels
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.models.classifier import Preprocessing, for_each_channel
from bystander.models.inputs import LUMA

INTERPOLATIONS = ("bilinear", "bicubic", "lanczos", "nearest", "box")
TEST_SHAPES = ((403, 301), (290, 377), (351, 240))
MAX_MEAN_ERROR = 1.5
# A step that is taken half of the time all but surely shows in this many pairs of runs.
REPEATS = 12
# Noise that is shrunk this much stays rough only where it is not antialiased.
SHARP_SCALE = 4.3
MAX_ROUGHNESS_RATIO = 1.4


@dataclass(frozen=True)
class Transform:
    """torchvision's, albumentations' or a Hugging Face processor, as one function from pixels to pixels."""

    given: Callable[..., Any]
    # Whether it takes an array by the name `image`, and not a PIL image.
    by_name: bool = False

    @classmethod
    def of(cls, given: Callable[..., Any]) -> "Transform":
        problems = []
        for transform in (cls(given), cls(given, by_name=True)):
            try:
                transform(np.zeros((256, 256, 3)))
                return transform
            except (TypeError, ValueError, RuntimeError, LookupError, AttributeError) as error:
                problems.append(error)
        raise BystanderError(
            f"The transform must turn a PIL image into a tensor of one channel or three: {problems[0]}"
        )

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """As (height, width, channels)."""
        pixels = pixels.astype(np.uint8)
        output = self.given(image=pixels) if self.by_name else self.given(Image.fromarray(pixels))
        if isinstance(output, Mapping):
            output = output["pixel_values" if "pixel_values" in output else "image"]
        frame = np.atleast_3d(np.asarray(output, dtype=np.float64).squeeze())
        frame = frame if frame.shape[2] in (1, 3) else frame.transpose(1, 2, 0)
        return frame.reshape(*frame.shape[:2], 1 if frame.shape[2] == 1 else 3)

    @property
    def keeps_size(self) -> bool:
        return all(self(np.zeros((*size, 3))).shape[:2] == size for size in TEST_SHAPES)


def preprocessing_of(given: Callable[..., Any], size: tuple[int, int] | None = None) -> Preprocessing:
    """`size` is the photos' own height and width, for a transform that does not resize."""
    transform = Transform.of(given)
    noise = np.random.default_rng(0).integers(0, 256, (*TEST_SHAPES[0], 3))
    if any(not np.array_equal(transform(noise), transform(noise)) for _ in range(REPEATS)):
        raise BystanderError("The transform is random, as one for training is. Give the evaluation transform.")
    black, white, red = (transform(np.full((256, 256, 3), level)) for level in (0, 255, (255, 0, 0)))
    height, width, count = black.shape
    low, high, reds = (frame[height // 2, width // 2] for frame in (black, white, red))
    span = high - low
    if span.all():
        reds = (reds - low) / span
        channels: Channels = "bgr" if reds.argmax() == 2 else "rgb"
        if np.ptp(reds) < 0.01:
            channels = "grey" if count == 1 else "grey3"

        def frame_of(pixels: np.ndarray) -> np.ndarray:
            levels = (transform(pixels) - low) / span * 255
            return levels[..., ::-1] if channels == "bgr" else levels[..., :1] if channels == "grey3" else levels

        unresized = Geometry(size[1], size[0], "stretch") if size and transform.keeps_size else None
        if geometry := unresized or _geometry_of(frame_of, width, height):
            mean, std = (for_each_channel(values) for values in np.round([-low / span, 1 / span], 6).tolist())
            return Preprocessing(geometry, mean, std, channels)
    raise BystanderError(
        "The transform must bring every photo to one size by resizing, padding or a centre crop, and then only "
        "normalise it, or masks cannot follow it. Move any other step into the model."
    )


def _geometry_of(frame_of: Callable[[np.ndarray], np.ndarray], width: int, height: int) -> Geometry | None:
    """`frame_of` gives the transform's result in the photo's own levels."""
    rng = np.random.default_rng(0)

    def trial(size: tuple[int, int]) -> tuple[Image.Image, np.ndarray]:
        photo = Image.fromarray(rng.integers(0, 256, (60, 60, 3), dtype=np.uint8)).resize(size)
        return photo, frame_of(np.asarray(photo))

    def error(geometry: Geometry, most: int | None = None) -> float:
        return float(np.mean([np.abs(_as(frame, geometry, photo) - frame).mean() for photo, frame in trials[:most]]))

    trials = [trial(size) for size in TEST_SHAPES]
    if any(frame.shape[:2] != (height, width) for _, frame in trials):
        return None
    ramp = frame_of(np.broadcast_to(np.arange(256)[None, :, None], (256, 256, 3)))[height // 2, :, 0]
    kept = min(max(float(ramp[-1] - ramp[0]) / 255, 0.4), 1.0)
    filters = _filters(frame_of, Geometry(width, height, "stretch", kept))
    corner = for_each_channel(frame_of(np.full((64, 512, 3), 255))[0, 0].round().tolist())
    shapes = (shape for each in filters for shape in _shapes(each, (int(corner[0]), int(corner[1]), int(corner[2]))))
    rough = sorted(shapes, key=lambda geometry: error(geometry, 1))[: 2 * len(filters)]
    roundings = list(product((False, True), repeat=2))
    refined = (replace(shape, rounds_down=down, rounds_sides=sides) for shape in rough for down, sides in roundings)
    best = min(refined, key=error)
    # The two ways of rounding a crop's corner differ for one shape in four, so one of these tells them apart.
    trials += [trial((best.longest_side + extra, best.longest_side)) for extra in range(4)]
    best = min((replace(best, rounds_down=down) for down in (False, True)), key=error)
    best = min((best, replace(best, like_torch=True)), key=error)
    return best if error(best) <= MAX_MEAN_ERROR else None


def _as(frame: np.ndarray, geometry: Geometry, photo: Image.Image) -> np.ndarray:
    """Our own fit of a photo, in as many channels as `frame` has."""
    ours = geometry.fit_photo(photo)
    return ours if frame.shape[2] == 3 else (ours @ LUMA)[..., None]


def _filters(frame_of: Callable[[np.ndarray], np.ndarray], plain: Geometry) -> list[Geometry]:
    """The ways of resizing that leave a large, sharp photo about as rough as the transform does."""
    side = round(SHARP_SCALE * plain.longest_side)
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), dtype=np.uint8)
    photo, frame = Image.fromarray(noise), frame_of(noise)
    ways = [replace(plain, interpolation=name, antialias=flag) for flag in (True, False) for name in INTERPOLATIONS]
    ratios = [_roughness(frame) / _roughness(_as(frame, way, photo)) for way in ways]
    fitting = (1 / MAX_ROUGHNESS_RATIO < ratio < MAX_ROUGHNESS_RATIO for ratio in ratios)
    return list(compress(ways, fitting)) or ways


def _roughness(frame: np.ndarray) -> float:
    middle = frame[len(frame) // 4 : -len(frame) // 4].astype(float)
    return float(np.abs(np.diff(middle, axis=0)).mean())


def _shapes(plain: Geometry, corner: tuple[int, int, int]) -> Iterator[Geometry]:
    """`corner` is the colour in the corner of a wide, white photo's frame."""
    yield replace(plain, resize="pad", crop_fraction=1.0)
    about = round(plain.width / plain.crop_fraction)
    for side in range(max(about - 4, plain.width), about + 5):
        shape = replace(plain, crop_fraction=plain.width / side)
        yield replace(shape, resize="crop")
        yield shape
        if sum(corner) < 3 * 255:
            yield replace(shape, resize="border", fill=corner)
