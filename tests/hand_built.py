"""Models whose behaviour is known. They read pure colours, with mean 0 and std 1."""

import os
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

COLOURS = {
    "racket": (255, 0, 0),
    "person": (0, 0, 255),
    "ball": (0, 255, 0),
    "net": (255, 255, 0),
    "bench": (255, 0, 255),
}
GREY = (124, 116, 104)
PERSON = list(COLOURS).index("person")


def area(images, colour):
    return ((images * 255 - torch.tensor(colour).view(1, 3, 1, 1)).abs().amax(1) < 3).float().mean((1, 2))


class Detectors(nn.Module):
    """1 for each colour that shows. Logs and dawdles on request, for tests that watch it run."""

    def forward(self, images):
        if (log := os.environ.get("PICTURE_LOG")) and images.min() >= 0:
            with Path(f"{log}.{os.getpid()}").open("ab") as file:
                file.write((images * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy().tobytes())
        time.sleep(float(os.environ.get("SECONDS_PER_BATCH", 0)))
        return torch.stack([area(images, colour) > 0 for colour in COLOURS.values()], 1).float()


class Rule(nn.Module):
    def __init__(self, rule):
        super().__init__()
        self.detectors, self.rule = Detectors(), rule

    def forward(self, images):
        return self.rule(self.detectors(images), images)


def logged_pictures(path, size):
    """One file for each process, since a kill may cut the last picture that it logs in half."""
    logs = [np.fromfile(log, dtype=np.uint8) for log in path.parent.glob(f"{path.name}.*")]
    return np.concatenate([log[: len(log) - len(log) % (size * size * 3)] for log in logs]).reshape(-1, size, size, 3)


def needs_person():
    return Rule(lambda seen, _: 8 * seen * seen[:, [PERSON]] - 4)


def blinded_by_person():
    return Rule(lambda seen, _: 8 * seen * (1 - seen[:, [PERSON]]) - 4)


def independent():
    return Rule(lambda seen, _: 8 * seen - 4)


def person_strongest():
    return Rule(lambda seen, _: seen * torch.tensor([5.0, 9, 4, 3, 2]))


def probabilities():
    return Rule(lambda seen, _: torch.sigmoid(8 * seen * seen[:, [PERSON]] - 4))


def not_a_number():
    return Rule(lambda seen, images: seen / (area(images, GREY)[:, None] == 0) * 0 + 8 * seen - 4)


def grey_area():
    return Rule(lambda _, images: (100 * (0.08 - area(images, GREY)))[:, None].expand(-1, 80))


class Evidence(nn.Module):
    """Each colour's presence, blurred by noise that is read from the photo's top row."""

    def __init__(self):
        super().__init__()
        self.detectors = Detectors()

    def forward(self, images):
        noise = (images[:, 0, 0, : len(COLOURS)] * 255 - 30) / 25
        # A control that lands on those pixels by chance must not speak for every class.
        noise = noise * (noise < 1.3)
        return self.detectors(images) + noise * (torch.arange(len(COLOURS)) != PERSON)


def shortcut():
    """A linear head in which every class leans on the person."""
    head = nn.Linear(len(COLOURS), len(COLOURS))
    with torch.no_grad():
        head.weight.copy_(3 * torch.eye(len(COLOURS)))
        head.weight[:, PERSON] += 4
        head.bias.fill_(-4.5)
    return nn.Sequential(Evidence(), head)


def deep_shortcut():
    evidence, head = shortcut()
    middle = nn.Linear(len(COLOURS), len(COLOURS))
    middle.load_state_dict({"weight": torch.eye(len(COLOURS)), "bias": torch.zeros(len(COLOURS))})
    return nn.Sequential(evidence, middle, head)


def court_or_street():
    """A softmax that tells a court by its racket, and by its person."""
    head = nn.Linear(len(COLOURS), 2)
    head.load_state_dict({"weight": torch.tensor([[3.0, 4, 0, 0, 0], [0] * 5]), "bias": torch.tensor([-3.5, 0])})
    return nn.Sequential(Evidence(), head)


def blind():
    return Rule(lambda seen, _: 0 * seen - 4)


def takes_person_for_racket():
    return Rule(lambda seen, _: 8 * torch.maximum(seen, seen[:, [PERSON]] * (torch.arange(5) == 0)) - 4)


def by_background():
    return Rule(lambda _, images: (images[:, 1].mean((1, 2)) - 0.3)[:, None] * torch.tensor([-9.0, 9]))


def by_subject():
    return Rule(lambda seen, _: 8 * seen[:, [PERSON, 3]] - 4)


def always_yes():
    return Rule(lambda seen, _: 0 * seen + 4)


def yes_but_for_benches():
    return Rule(lambda seen, _: 8 * torch.maximum(seen, 1 - seen[:, [-1]]) - 4)


def racket_or_not():
    return Rule(lambda seen, _: 8 * torch.stack([1 - seen[:, 0], seen[:, 0]], 1))


def always_racket():
    return Rule(lambda seen, _: 0 * seen[:, :2] + torch.tensor([0.0, 8.0]))


def needs_top_edge():
    return Rule(lambda seen, images: 8 * seen * (area(images[:, :, :1], GREY)[:, None] == 0) - 4)
