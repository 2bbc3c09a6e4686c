"""What a rung is given, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bystander.errors import BystanderError
from bystander.models.classifier import Classifier
from bystander.models.fine_tuning import with_head
from bystander.models.pretrained import Pretrained
from bystander.repair.candidates import Candidate
from bystander.repair.head_parts import Backbone, HeadPart, repairable_head


class CannotClimb(BystanderError):
    """The ladder passes over the rung, and says why."""


@dataclass(frozen=True)
class Attempt:
    """One way to refit one part of the head, on that part's backbone."""

    part: HeadPart
    candidate: Candidate


@dataclass(frozen=True)
class Foothold:
    # The best so far, for each part of the head.
    best: Sequence[Attempt]
    # Or else a sentence on why there are none.
    pretrained: Pretrained | str


class Rung(Protocol):
    def passes(self, foothold: Foothold) -> float:
        """Its work, in forward passes of one photo. It may raise `CannotClimb`."""

    def backbone(self, foothold: Foothold) -> Backbone: ...


def classifier_of(attempts: Sequence[Attempt], as_control: bool = False) -> Classifier:
    """The control has the same backbone, and a head that is refitted with no mitigation."""
    network = attempts[0].part.backbone.model
    head = repairable_head(network)
    weight, bias = head.weight.copy(), None if head.bias is None else head.bias.copy()
    for each in attempts:
        recipe = each.part.backbone.of_head(each.candidate.strategy.recipe)
        fit = each.part.fitter.fit(recipe.control if as_control else recipe)
        weight[each.part.rows] = fit.weight
        if bias is not None:
            bias[each.part.rows] = fit.bias
    return with_head(network.classifier, weight, bias)
