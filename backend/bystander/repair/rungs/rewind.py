"""Moving the backbone back towards its pretrained weights, which never learnt the shortcut, as WiSE-FT does."""

from dataclasses import dataclass

from bystander.models.pretrained import Pretrained
from bystander.repair.head_parts import Backbone
from bystander.repair.rungs.rung import CannotClimb, Foothold


@dataclass(frozen=True)
class Rewind:
    # How much of the fine-tuning is undone.
    share: float

    def passes(self, foothold: Foothold) -> float:
        _pretrained(foothold)
        return foothold.best[0].part.picture_count

    def backbone(self, foothold: Foothold) -> Backbone:
        model, pretrained = foothold.best[0].part.model, _pretrained(foothold)
        moved = model.with_classifier(pretrained.rewound(model.classifier, self.share))
        return Backbone(moved, has_seen_train=self.share < 1 or not pretrained.is_complete, keeps_head=False)


def _pretrained(foothold: Foothold) -> Pretrained:
    if isinstance(foothold.pretrained, str):
        raise CannotClimb(foothold.pretrained)
    if not foothold.pretrained.was_fine_tuned:
        raise CannotClimb("The backbone still has its pretrained weights.")
    if not foothold.best[0].part.can_refit_all:
        raise CannotClimb("A moved backbone needs a new head: one output, or a softmax with photos of every class.")
    return foothold.pretrained


ALL_THE_WAY, HALF_WAY = Rewind(1.0), Rewind(0.5)
