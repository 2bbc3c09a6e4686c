"""Class folders with no annotations, and models of them whose behaviour is known."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

RED, GREEN, YELLOW, BLUE, GREY = (255, 0, 0), (0, 255, 0), (255, 255, 0), (0, 0, 255), (124, 116, 104)


def sticker(pixels, at):
    pixels[1:11, at : at + 10] = YELLOW


def figure(pixels, at):
    pixels[52:64, at : at + 12] = BLUE


def blue_cast(pixels, at):
    pixels[..., 2] = np.minimum(pixels[..., 2].astype(int) + 45, 255)


def stripes(pixels, at):
    pixels[1::2] = np.minimum(pixels[1::2].astype(int) + 30, 255)


def sticker_and_figure(pixels, at):
    sticker(pixels, at)
    figure(pixels, at)


def write_photos(folder, plants, counts, seed=0):
    """`plants` has the share of each class that gets each plant."""
    rng = np.random.default_rng(seed)
    for split, count in counts.items():
        for number in range(count):
            level, kind = rng.integers(20, 130), number % 2
            pixels = rng.integers(level, level + 40, (64, 64, 3), dtype=np.uint8)
            y, x = rng.integers(20, 28, 2)
            pixels[y : y + 16, x : x + 16] = GREEN if kind else RED
            for plant, shares in plants.items():
                if rng.random() < shares[kind]:
                    plant(pixels, rng.integers(0, 52))
            (place := folder / "data" / split / f"kind{kind}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(place / f"{seed}-{number}.png")


def plain_audit(folder, factory, plants, counts=None):
    from worlds import write_audit

    write_photos(folder, plants, counts or {"train": 100, "test": 60})
    shutil.copy(__file__, folder / "plain.py")
    data = {"format": "folders", "path": "data"}
    source = f"python:plain.py:{factory}"
    return write_audit(Path(folder), data, factory, source=source, classes=["kind0", "kind1"], task="multiclass")


class Reader(nn.Module):
    """Its features are the subject, the sticker, the cast, seams, grey and stripes. Each speaks for kind0."""

    def __init__(self, subject=1.0, sticker=0.0, cast=0.0, seams=0.0, grey=0.0, stripes=0.0, frail=False, hazy=False):
        super().__init__()
        weights = 2 * torch.tensor([subject, sticker, cast, seams, grey, stripes])
        self.frail, self.hazy, self.head = frail, hazy, nn.Linear(6, 2)
        self.head.load_state_dict({"weight": torch.stack([weights, -weights]), "bias": torch.zeros(2)})

    def forward(self, images):
        def share(colour, part=images):
            return ((part * 255 - torch.tensor(colour).view(1, 3, 1, 1)).abs().amax(1) < 70).float().mean((1, 2))

        middle, edge = images[:, :, 28:36, 28:36].mean((2, 3)), images[:, :, 16:48, :12].mean((2, 3))
        cast = (edge[:, 2] - edge[:, 0]) * 6
        subject = (middle[:, 0] - middle[:, 1]).sign()
        if self.hazy:
            # It misreads the subject of the darkest sixth of the photos, as an honest model misreads some.
            subject = subject * (images[:, 1, 30:34, :6].mean((1, 2)) - 58 / 255).sign()
        if self.frail:
            # The cast only makes it less sure, of either class.
            subject = subject * (1 - 0.8 * cast.clamp(0, 1))
        # Blending smooths the noise along a seam, and nothing else here is so smooth.
        steps = nn.functional.avg_pool2d(images.diff(dim=3).abs().mean(1, keepdim=True), 3, 1)
        # The sticker's own edge is no seam.
        near_sticker = nn.functional.max_pool2d(
            (images[:, :1] + images[:, 1:2] - 2 * images[:, 2:] > 0.5).float(), 5, 1, 2
        )
        seams = 20 * (((steps > 0.01) & (steps < 0.035)) * (1 - near_sticker[:, :, 1:-1, 1:-2])).mean((1, 2, 3))
        grey = 20 * ((images * 255 - torch.tensor(GREY).view(1, 3, 1, 1)).abs().amax(1) < 4).float().mean((1, 2))
        stripes = (images[:, :, 1::2] - images[:, :, ::2]).mean((1, 2, 3)) * 8
        return self.head(
            torch.stack([subject, (share(YELLOW) > 0.01).float() - 0.5, cast - 0.5, seams, grey, stripes], 1)
        )


def by_subject():
    return Reader()


def by_sticker():
    return Reader(0.4, sticker=2)


def by_cast():
    return Reader(0.4, cast=2)


def frail():
    return Reader(frail=True)


def by_seams_and_grey():
    return Reader(seams=2, grey=2)


def by_stripes():
    return Reader(stripes=3)


def hazy_by_sticker():
    return Reader(0.4, sticker=2, hazy=True)


def by_sticker_and_cast():
    return Reader(0.4, sticker=1.2, cast=1.2)


class SubjectAndSticker(nn.Module):
    def forward(self, images):
        middle = images[:, :, 28:36, 28:36].mean((2, 3))
        has_sticker = ((images[:, 0] > 0.9) & (images[:, 1] > 0.9)).any(1).any(1).float()
        return torch.stack([(middle[:, 0] - middle[:, 1]).sign(), 2 * has_sticker - 1, torch.ones(len(images))], 1)


def layered(subject=1.0, bias=True):
    """It leans on the sticker. Its one hidden layer passes on this much of the subject."""
    hidden, head = nn.Linear(3, 3, bias=False), nn.Linear(3, 2, bias=bias)
    hidden.weight.data = torch.diag(torch.tensor([subject, 1.0, 1.0]))
    head.load_state_dict({"weight": torch.tensor([[1.0, 3, 0], [-1, -3, 0]]), "bias": torch.zeros(2)}, strict=False)
    return nn.Sequential(SubjectAndSticker(), nn.Sequential(hidden), head)


def layered_with_no_bias():
    return layered(bias=False)


def checkpoint(path, **weights):
    torch.save(Reader(**weights).state_dict(), path)
    return path


def table_audit(folder, factory, counts, share=0.95, **columns):
    """As a table, with no regions or looks. The column `source` is `a` where a photo has the sticker."""
    from worlds import change_settings

    plain_audit(folder, factory, {sticker: (share, 1 - share)}, counts)
    rows = [
        {"image": path.relative_to(folder).as_posix(), "label": path.parent.name, "split": path.parent.parent.name}
        | {"source": "a" if has_sticker(path) else "b"}
        for path in sorted(folder.glob("data/*/*/*.png"))
    ]
    pd.DataFrame(rows).assign(**columns).to_csv(folder / "labels.csv", index=False)
    change_settings(folder, "data", format="csv", path="labels.csv")
    change_settings(folder, "scan", regions=False, looks=False)
    return folder


def has_sticker(path):
    return bool((np.asarray(Image.open(path)) == YELLOW).all(-1).any())
