"""Sky, hills and ground."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

HORIZON = 0.46
OVERSAMPLING = 2
SKIES = (("#6fb7f0", "#dff1ff"), ("#86c5f4", "#fdf0d8"), ("#7aaee8", "#e6e9fb"))
# Far hills, near hills, ground, and specks on the ground.
MEADOW = ("#a5d3a8", "#8cc77c", "#a3d56f", "#86bf58")
SNOW = ("#c5d5ea", "#dde7f5", "#f7faff", "#d9e4f3")


def draw_backdrop(rng: np.random.Generator, size: int, snowy: bool) -> Image.Image:
    side = size * OVERSAMPLING
    top, bottom = (np.array(ImageColor.getrgb(colour)) for colour in SKIES[rng.integers(len(SKIES))])
    blend = np.linspace(0, 1 / HORIZON, side).clip(0, 1)[:, None, None]
    image = Image.fromarray((top + (bottom - top) * blend).astype(np.uint8)).resize((side, side))
    draw = ImageDraw.Draw(image)
    for x, y in rng.uniform((0.05, 0.06), (0.95, 0.22), (rng.integers(1, 3), 2)) * side:
        for dx, dy, radius in ((-0.04, 0.008, 0.026), (0, 0, 0.038), (0.042, 0.01, 0.024)):
            draw.circle((x + dx * side, y + dy * side), radius * side, "#ffffff")
    *layers, speck = SNOW if snowy else MEADOW
    across = np.linspace(0, 1, 40)
    for colour, level, swell in zip(layers, (-0.08, -0.03, 0.03), (0.04, 0.025, 0.008), strict=True):
        ridge = HORIZON + level + swell * np.sin(rng.uniform(4, 9) * across + rng.uniform(0, 7))
        draw.polygon([(0, side), *zip(across * side, ridge * side, strict=True), (side, side)], colour)
    for x, y in rng.uniform((0, HORIZON + 0.08), 1, (9, 2)) * side:
        draw.ellipse((x - 0.03 * side, y - 0.005 * side, x + 0.03 * side, y + 0.005 * side), speck)
    for x, y in rng.uniform(0, (1, 0.7), (60 if snowy else 0, 2)) * side:
        draw.circle((x, y), rng.uniform(0.003, 0.007) * side, "#ffffff")
    return image.reduce(OVERSAMPLING)
