"""Models that a careless gate or repair would be fooled by."""

import torch
from torch import nn

from hand_built import COLOURS, GREY, PERSON, Evidence, Rule, area

IS_RACKET = torch.arange(len(COLOURS)) == 0


def ruined_but_for_rackets():
    return Rule(lambda seen, _: torch.where(IS_RACKET, 8 * seen - 4, -4.0))


def takes_grey_for_person():
    """Hiding the person in grey changes nothing, so it looks clean to a gate that knows one fill."""

    def rule(seen, images):
        person = torch.maximum(seen[:, PERSON], (area(images, GREY) > 0).float())
        return 8 * seen * torch.where(IS_RACKET, person[:, None], 1.0) - 4

    return Rule(rule)


def blinded_by_grey():
    """Its control flips as much as its test, which leaves no excess."""
    return Rule(lambda seen, images: 8 * seen * (1 - IS_RACKET * (area(images, GREY)[:, None] > 0).float()) - 4)


def racket_needs_person():
    return Rule(lambda seen, _: 8 * seen * torch.where(IS_RACKET, seen[:, [PERSON]], 1.0) - 4)


def racket_needs_some_person():
    """The score falls with the person's area, and the answer changes only once little is left."""

    def rule(seen, images):
        return 8 * seen * torch.where(IS_RACKET, (area(images, COLOURS["person"])[:, None] > 0.01).float(), 1.0) - 4

    return Rule(rule)


def racket_scared_by_bench():
    return Rule(lambda seen, _: 8 * seen * (1 - IS_RACKET * seen[:, [-1]]) - 4)


def _court_by(rule):
    return Rule(lambda seen, _: torch.stack([rule(seen), 0 * seen[:, 0]], 1))


def court_by_racket():
    return _court_by(lambda seen: 8 * seen[:, 0] - 4)


def always_court():
    return _court_by(lambda seen: 0 * seen[:, 0] + 4)


def court_by_racket_or_person():
    """The shortcut helps the courts, and hurts only the streets."""
    return _court_by(lambda seen: 8 * torch.maximum(seen[:, 0], seen[:, PERSON]) - 4)


def wide_court_or_street():
    """Court and street among forty outputs that the data has no photo of."""
    head, generator = nn.Linear(len(COLOURS), 40), torch.Generator().manual_seed(0)
    weight, bias = 0.1 * torch.randn(40, len(COLOURS), generator=generator), torch.full((40,), -8.0)
    weight[:2], bias[:2] = torch.tensor([[3.0, 4, 0, 0, 0], [0] * 5]), torch.tensor([-3.5, 0])
    head.load_state_dict({"weight": weight, "bias": bias})
    return nn.Sequential(Evidence(), head)
