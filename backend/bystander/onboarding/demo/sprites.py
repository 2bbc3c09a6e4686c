"""The things in the scenes, each drawn on a 100 by 100 grid with its feet at the bottom."""

from collections.abc import Callable

from PIL import Image, ImageDraw

SCALE = 3
INK, WHITE, CREAM, PINK, WOOD = "#2b2530", "#ffffff", "#fdf3e1", "#f4a3b0", "#7a4e2d"


class Pen:
    def __init__(self) -> None:
        self.image = Image.new("RGBA", (100 * SCALE, 100 * SCALE))
        self._draw = ImageDraw.Draw(self.image)

    def oval(self, colour: str, x: float, y: float, across: float, down: float | None = None) -> None:
        down = down or across
        self._draw.ellipse(_scaled(x - across, y - down, x + across, y + down), colour)

    def block(self, colour: str, *xyxy: float, radius: float = 1) -> None:
        self._draw.rounded_rectangle(_scaled(*xyxy), radius * SCALE, colour)

    def shape(self, colour: str, *points: float) -> None:
        self._draw.polygon(_scaled(*points), colour)

    def stroke(self, colour: str, width: float, *points: float) -> None:
        self._draw.line(_scaled(*points), colour, round(width * SCALE))
        for x, y in zip(points[::2], points[1::2], strict=True):
            self.oval(colour, x, y, width / 2)


def _scaled(*values: float) -> list[float]:
    return [value * SCALE for value in values]


def dog(pen: Pen, coat: str, shade: str) -> None:
    pen.stroke(shade, 6, 16, 58, 8, 48, 7, 36)
    pen.stroke(shade, 8, 30, 70, 33, 95)
    pen.stroke(shade, 8, 66, 70, 70, 95)
    pen.block(coat, 12, 50, 72, 78, radius=14)
    pen.oval(shade, 36, 58, 12, 8)
    for x in (20, 58):
        pen.stroke(coat, 9, x, 70, x - 1, 94)
        pen.oval(CREAM, x + 1, 96, 6.5, 3.5)
    pen.stroke(coat, 20, 62, 62, 70, 42)
    pen.stroke("#d9423b", 4, 58, 48, 76, 55)
    pen.oval("#f7c948", 74, 59, 3)
    pen.oval(coat, 73, 35, 16, 15)
    pen.oval(PINK, 87, 49, 3.5, 6)
    pen.block(CREAM, 77, 33, 97, 47, radius=7)
    pen.oval(INK, 95, 36, 4, 3.3)
    pen.oval(INK, 78, 30, 2.4)
    pen.oval(shade, 63, 37, 7, 14)


def cat(pen: Pen, coat: str, shade: str) -> None:
    pen.stroke(shade, 7, 60, 94, 78, 91, 87, 78, 84, 62)
    pen.oval(coat, 45, 74, 25, 25)
    pen.oval(CREAM, 45, 72, 11, 19)
    for side in (-1, 1):
        pen.shape(coat, 45 + 23 * side, 32, 45 + 22 * side, 3, 45 + 3 * side, 17)
        pen.shape(PINK, 45 + 19 * side, 22, 45 + 19 * side, 10, 45 + 10 * side, 17)
        pen.oval(CREAM, 45 + 9 * side, 95, 8, 4.5)
        for y in (66, 75):
            pen.stroke(shade, 3, 45 + 22 * side, y, 45 + 16 * side, y + 2)
    pen.oval(coat, 45, 35, 24, 20)
    for side in (-1, 1):
        pen.oval("#c8ec6a", 45 + 10 * side, 33, 5)
        pen.oval(INK, 45 + 10 * side, 33, 1.7, 4.2)
        pen.stroke(shade, 2.4, 45 + 4 * side, 18, 45 + 3 * side, 25)
        pen.oval(CREAM, 45 + 4 * side, 45, 5.5, 4)
        for tip in (40, 48):
            pen.stroke(INK, 0.9, 45 + 11 * side, 44, 45 + 31 * side, tip)
    pen.shape(PINK, 41.5, 40, 48.5, 40, 45, 44.5)


def rabbit(pen: Pen, coat: str, shade: str) -> None:
    pen.oval(CREAM, 12, 80, 10)
    pen.oval(coat, 44, 74, 31, 25)
    pen.oval(shade, 36, 82, 17, 15)
    for x in (60, 76):
        pen.oval(coat, x, 23, 7, 22)
        pen.oval(PINK, x, 24, 3, 15)
    pen.oval(coat, 72, 53, 21, 17)
    pen.oval(CREAM, 46, 95, 14, 4.5)
    pen.oval(CREAM, 70, 95, 8, 4.5)
    pen.oval(INK, 78, 49, 3.2)
    pen.oval(PINK, 92, 55, 3.2)


def bird(pen: Pen, coat: str, shade: str) -> None:
    pen.shape(shade, 28, 66, 0, 56, 7, 69, 2, 82, 30, 78)
    pen.oval(coat, 48, 72, 28, 18)
    pen.oval(CREAM, 56, 80, 17, 9)
    pen.shape("#f7a928", 84, 52, 100, 60, 84, 65)
    pen.oval(coat, 74, 58, 14)
    pen.shape(shade, 34, 70, 18, 40, 24, 22, 48, 38, 62, 68)
    pen.oval(WHITE, 78, 55, 4.4)
    pen.oval(INK, 79, 55, 2.4)


def frisbee(pen: Pen, coat: str, shade: str) -> None:
    pen.oval(shade, 50, 74, 49, 24)
    pen.oval(coat, 50, 68, 48, 22)
    pen.oval(WHITE, 50, 67, 33, 14)
    pen.oval(coat, 50, 67, 29, 11.5)
    pen.oval(WHITE, 50, 67, 10, 4)


def house(pen: Pen, wall: str, roof: str) -> None:
    pen.block(WOOD, 68, 14, 78, 40)
    pen.block(wall, 11, 46, 89, 99)
    pen.shape(roof, 0, 50, 50, 8, 100, 50)
    pen.oval(CREAM, 50, 34, 6)
    pen.block(WOOD, 21, 64, 41, 99, radius=3)
    pen.oval("#f7c948", 37, 83, 1.5)
    pen.block(WHITE, 52, 60, 80, 86)
    for x in (54, 67):
        for y in (62, 74):
            pen.block("#6db4e3", x, y, x + 11, y + 10)


def tree(pen: Pen, leaves: str, shade: str) -> None:
    pen.shape(WOOD, 45, 50, 55, 50, 58, 99, 42, 99)
    for x, y, radius in ((29, 50, 20), (71, 50, 20), (50, 52, 20)):
        pen.oval(shade, x, y, radius)
    for x, y, radius in ((32, 37, 19), (67, 36, 19), (50, 24, 23), (50, 42, 18)):
        pen.oval(leaves, x, y, radius)
    for x, y in ((33, 36), (56, 20), (68, 46), (46, 52)):
        pen.oval("#e8554a", x, y, 3)


def campfire(pen: Pen, flame: str, glow: str) -> None:
    pen.stroke(WOOD, 12, 10, 93, 88, 78)
    pen.stroke("#96623a", 12, 12, 78, 90, 93)
    pen.oval(flame, 50, 64, 25, 20)
    pen.shape(flame, 25, 62, 27, 30, 39, 42, 52, 8, 64, 40, 73, 30, 75, 62)
    pen.oval(glow, 50, 70, 13)
    pen.shape(glow, 37, 68, 50, 38, 63, 68)


def smoke(pen: Pen, light: str, dark: str) -> None:
    puffs = ((50, 93, 6), (45, 82, 9), (53, 68, 13), (42, 52, 16), (60, 42, 18), (36, 28, 19), (64, 21, 20))
    for x, y, radius in puffs:
        pen.oval(dark, x, y, radius)
        pen.oval(light, x - radius / 6, y - radius / 6, radius * 0.72)


Sprite = Callable[[Pen, str, str], None]
PALETTES: dict[Sprite, tuple[tuple[str, str], ...]] = {
    dog: (("#c98a4b", "#8a5527"), ("#e0b070", "#a06d32"), ("#a4683c", "#5f3a1e")),
    cat: (("#8d93a3", "#5b6070"), ("#f0963c", "#c2661a"), ("#575463", "#35323f")),
    rabbit: (("#b9a08a", "#9a806a"), ("#a9a6ad", "#8a8790")),
    bird: (("#3f7fe0", "#2856a8"), ("#e2504a", "#a62f2f"), ("#f2c230", "#c08a12")),
    frisbee: (("#f0453f", "#b02622"), ("#ff8a1f", "#c25c08"), ("#b052e0", "#7a2fa6")),
    house: (("#f6dcae", "#c8503c"), ("#f3c1b0", "#55607d"), ("#dfe8f2", "#8a4b38")),
    tree: (("#3f9e55", "#2b7a41"), ("#5aa83e", "#3d8230")),
    campfire: (("#f2602a", "#ffd23f"), ("#ee7c22", "#ffe27a")),
    smoke: (("#85828f", "#5d5a68"), ("#6e6c78", "#484653")),
}


def draw_sprites() -> dict[str, list[Image.Image]]:
    """Each thing's variants, cropped to what was drawn."""
    sprites: dict[str, list[Image.Image]] = {}
    for sprite, palette in PALETTES.items():
        for colours in palette:
            pen = Pen()
            sprite(pen, *colours)
            sprites.setdefault(sprite.__name__, []).append(pen.image.crop(pen.image.getbbox()))
    return sprites
