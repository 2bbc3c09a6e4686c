"""The demo's data set: what goes with what, where it stands, and the COCO files that say so."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bystander.data.coco_writer import CocoWriter
from bystander.data.masks import Mask
from bystander.files import write_text
from bystander.onboarding.demo.backdrop import draw_backdrop
from bystander.onboarding.demo.sprites import draw_sprites
from bystander.progress import Progress, tracked

SIZE = 256
SCENES = {"train": 1200, "test": 1200}
# In half of the test scenes each, so that the gate has photos enough of the planted patterns.
COMMON_IN_TEST = ("dog", "frisbee", "cat", "bird")
PLACING_TRIES = 40
# The first thing and its chance; the second, and its chance with and without the first.
COMPANIONS = (
    ("dog", 0.33, "frisbee", 0.85, 0.03),  # A positive pattern.
    ("cat", 0.5, "bird", 0.12, 0.95),  # A negative one.
    ("smoke", 0.25, "campfire", 0.95, 0.02),  # A valid one: smoke is real evidence of a fire.
    ("house", 0.35, "tree", 0.70, 0.20),  # Correlated, but both are too plain to need each other.
    ("snow", 0.27, "rabbit", 0.88, 0.04),  # A background, which no annotation names.
)
SMALL, MEDIUM, LARGE = (0.15, 0.21), (0.25, 0.30), (0.28, 0.36)
# Each thing's longer side, and the height at which it stands, as shares of the scene.
PLACES = {
    "house": (LARGE, (0.52, 0.62)),
    "tree": (LARGE, (0.52, 0.64)),
    "smoke": (LARGE, (0.42, 0.62)),
    "campfire": ((0.11, 0.15), (0.60, 0.80)),
    "dog": (LARGE, (0.72, 0.99)),
    "cat": (LARGE, (0.72, 0.99)),
    "rabbit": (SMALL, (0.66, 0.99)),
    "frisbee": (MEDIUM, (0.22, 0.50)),
    "bird": ((0.36, 0.42), (0.30, 0.42)),
}
Box = tuple[int, int, int, int]


def write_scenes(folder: Path, progress: Progress, seed: int = 0) -> None:
    """Things go together in the training scenes, and are independent in the test scenes."""
    rng, sprites = np.random.default_rng(seed), draw_sprites()
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for split, count in SCENES.items():
        writer = CocoWriter(list(PLACES))
        for number in tracked(range(count), f"Drawing {split} scenes", progress):
            scene, masks = _draw_scene(rng, _choose_things(rng, split == "train"), sprites)
            file_name = f"{split}-{number:03}.jpg"
            scene.save(folder / "images" / file_name, quality=92)
            writer.add_image(file_name, scene.size)
            for name, mask in masks.items():
                writer.add_mask(name, mask)
        write_text(folder / f"{split}.json", writer.text())


def _choose_things(rng: np.random.Generator, correlated: bool) -> set[str]:
    things = set()
    for first, chance, second, with_first, without_first in COMPANIONS:
        first_chance, second_chance = chance, chance * with_first + (1 - chance) * without_first
        if not correlated and first in COMMON_IN_TEST:
            first_chance = second_chance = 0.5
        if rng.random() < first_chance:
            things.add(first)
        if correlated:
            second_chance = with_first if first in things else without_first
        if rng.random() < second_chance:
            things.add(second)
    return things


def _draw_scene(
    rng: np.random.Generator, things: set[str], sprites: dict[str, list[Image.Image]]
) -> tuple[Image.Image, dict[str, Mask]]:
    boxes: dict[str, Box] = {}
    drawn: dict[str, Image.Image] = {}
    for name, (sides, standing) in PLACES.items():
        if name in things:
            side = round(rng.uniform(*sides) * SIZE)
            variant = sprites[name][rng.integers(len(sprites[name]))]
            sprite = ImageOps.contain(variant, (side, side), Image.Resampling.BOX)
            drawn[name] = ImageOps.mirror(sprite) if rng.random() < 0.5 else sprite
            under_smoke = name == "campfire" and "smoke" in boxes
            boxes[name] = _under(boxes["smoke"], sprite) if under_smoke else _place(rng, sprite, standing, boxes)
    scene = draw_backdrop(rng, SIZE, "snow" in things)
    owner = np.full((SIZE, SIZE), -1)
    far_to_near = sorted(boxes, key=lambda name: (name in ("frisbee", "bird", "campfire"), boxes[name][3]))
    for number, name in enumerate(far_to_near):
        x0, y0, x1, y1 = boxes[name]
        scene.paste(drawn[name], (x0, y0), drawn[name])
        owner[y0:y1, x0:x1][np.asarray(drawn[name].getchannel("A")) > 64] = number
    return scene, {name: mask for number, name in enumerate(far_to_near) if (mask := owner == number).any()}


def _under(above: Box, sprite: Image.Image) -> Box:
    left = (above[0] + above[2] - sprite.width) // 2
    return left, above[3], left + sprite.width, above[3] + sprite.height


def _place(rng: np.random.Generator, sprite: Image.Image, standing: tuple[float, float], taken: dict[str, Box]) -> Box:
    """The first of a few random places that overlaps the least."""
    lefts = rng.integers(2, SIZE - sprite.width - 1, PLACING_TRIES).tolist()
    feet = np.maximum(rng.uniform(*standing, PLACING_TRIES) * SIZE, sprite.height).astype(int).tolist()
    places = [(left, foot - sprite.height, left + sprite.width, foot) for left, foot in zip(lefts, feet, strict=True)]
    return min(places, key=lambda place: sum(_overlap(place, other) for other in taken.values()))


def _overlap(a: Box, b: Box) -> int:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
