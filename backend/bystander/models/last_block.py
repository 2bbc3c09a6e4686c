"""Running a model from its last block on, from activations that were computed once."""

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from bystander.models.classifier import Classifier
from bystander.models.head import probe_batch, scores_of


@dataclass(frozen=True)
class LastBlock:
    name: str
    # One picture. The layers before the block run on it, and what they give is thrown away.
    stand_in: torch.Tensor

    def inputs(self, module: nn.Module, batch: torch.Tensor) -> torch.Tensor:
        seen: list[torch.Tensor] = []
        with module.get_submodule(self.name).register_forward_pre_hook(lambda _, given: seen.append(given[0].clone())):
            scores_of(module, batch)
        return seen[0]

    def run_from(self, module: nn.Module, activations: torch.Tensor) -> object:
        with module.get_submodule(self.name).register_forward_pre_hook(lambda _, given: (activations, *given[1:])):
            return module(self.stand_in.to(activations.device))


def find_last_block(classifier: Classifier) -> LastBlock | None:
    """The last numbered module that all of the answer passes through. One of several layers, where there is such."""
    assert classifier.head
    module, batch = copy.deepcopy(classifier.module), probe_batch(classifier.preprocessing)
    head = module.get_submodule(classifier.head.name)
    blocks = [
        name for name in _numbered_in_order_of_call(module, batch) if head not in module.get_submodule(name).modules()
    ]
    for name in sorted(blocks, key=lambda name: min(_weight_count(module.get_submodule(name)), 2))[::-1]:
        block = LastBlock(name, batch[:1])
        if _weight_count(module.get_submodule(name)) and _gives_the_same(module, head, block, batch):
            return block
    return None


def _numbered_in_order_of_call(module: nn.Module, batch: torch.Tensor) -> list[str]:
    calls: list[str] = []

    def recorder(name: str) -> Callable[..., None]:
        return lambda _, given: calls.append(name) if given and torch.is_tensor(given[0]) else None

    numbered = [(name, layer) for name, layer in module.named_modules() if name.rpartition(".")[2].isdigit()]
    hooks = [layer.register_forward_pre_hook(recorder(name)) for name, layer in numbered]
    with torch.no_grad():
        scores_of(module, batch)
    for hook in hooks:
        hook.remove()
    times = Counter(calls)
    return [name for name in calls if times[name] == 1]


def _weight_count(block: nn.Module) -> int:
    return sum(parameter.dim() > 1 for parameter in block.parameters())


@torch.no_grad()
def _gives_the_same(module: nn.Module, head: nn.Module, block: LastBlock, batch: torch.Tensor) -> bool:
    """False for a block inside a branch, which the stand-in's own activations pass by."""
    logits: list[torch.Tensor] = []
    with head.register_forward_hook(lambda *call: logits.append(call[2].clone())):
        activations = block.inputs(module, batch)
        try:
            block.run_from(module, activations)
        except RuntimeError:
            return False
    return logits[0].shape == logits[1].shape and torch.allclose(logits[0], logits[1], atol=1e-4)
