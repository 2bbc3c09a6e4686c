"""Finding a model's weights among a checkpoint's: under which key, after which prefix, and whether they all fit."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import nn

from bystander.data.names import listing

Tensors: TypeAlias = dict[str, torch.Tensor]

# An attribute that a loader may give a module: from the keys that its library saves to the module's own.
SAVED_KEYS = "bystander_saved_keys"
# Another: the prefixes of layers that a checkpoint may have, and that play no part in inference.
TRAINING_ONLY = "_bystander_training_only"
WRAPPERS = re.compile(r"((module|_orig_mod|model)\.)*")
# Batch norm's step counter plays no part in inference, and older files lack it.
STEP_COUNTER = "num_batches_tracked"


@dataclass(frozen=True, eq=False)
class Match:
    """One state dict of a file, read with one prefix."""

    key: str
    prefix: str
    stored: Tensors
    # From the module's keys to those of `stored`.
    keys: dict[str, str]
    # Empty where it fits.
    problems: list[str]
    # The file's name for the head, where that is not the module's.
    moved_head: str | None

    @property
    def name(self) -> str:
        return ".".join(filter(None, (self.key, self.prefix.removesuffix("."))))

    def tensors(self) -> Tensors:
        return {own: self.stored[key] for own, key in self.keys.items()}

    def write(self, tensors: Mapping[str, torch.Tensor]) -> None:
        """Into the file's own dict, at its precision."""
        for own, key in self.keys.items():
            if own in tensors:
                self.stored[key] = tensors[own].to(self.stored[key].dtype).clone()

    def holds(self, tensors: Mapping[str, torch.Tensor]) -> bool:
        pairs = ((tensor, tensors[own]) for own, tensor in self.tensors().items() if own in tensors)
        return all(torch.equal(ours.float(), theirs.float()) for ours, theirs in pairs)

    def layers_beside(self, others: list["Match"]) -> list[str]:
        """Weights outside the prefix, which may be further layers. A loss's class weights and other copies are not."""
        if WRAPPERS.fullmatch(self.prefix):
            return []
        copies = tuple(each.prefix for each in others if each.stored is self.stored)
        return [
            key for key, tensor in tensors_in(self.stored).items() if not key.startswith(copies) and tensor.dim() > 1
        ]


def tensors_in(stored: Mapping[str, object]) -> Tensors:
    return {key: value for key, value in stored.items() if isinstance(value, torch.Tensor)}


def matches_of(module: nn.Module, state_dicts: Mapping[str, Tensors]) -> list[Match]:
    """For each state dict, the prefixes that give most of the module's keys, or else the likeliest."""
    expected, renamed = module.state_dict(), getattr(module, SAVED_KEYS, {})
    matches, unused = [], getattr(module, TRAINING_ONLY, ())
    for key, stored in state_dicts.items():
        counts = Counter(
            name[:at]
            for name in tensors_in(stored)
            for at in (0, *(dot.end() for dot in re.finditer(r"\.", name)))
            if name[at:] in expected or name[at:] in renamed
        )
        most = max(counts.values(), default=0)
        for prefix in [prefix for prefix, count in counts.items() if 2 * count > most] or [""]:
            names = {name.removeprefix(prefix): name for name in tensors_in(stored) if name.startswith(prefix)}
            keys = {renamed.get(own, own): name for own, name in names.items() if not own.startswith(unused)}
            matches.append(_match(key, prefix, stored, keys, expected))
    return sorted(matches, key=lambda match: -len(match.keys.keys() & expected.keys()))


def _match(key: str, prefix: str, stored: Tensors, keys: dict[str, str], expected: Tensors) -> Match:
    # safetensors saves a tensor that has two names under one of them.
    saved = {_identity(expected[own]): name for own, name in keys.items() if own in expected}
    keys = {own: saved[_identity(each)] for own, each in expected.items() if _identity(each) in saved} | keys
    missing = [own for own in expected if own not in keys and not own.endswith(STEP_COUNTER)]
    extra = [own for own in keys if own not in expected]
    lost, found = ({own.rpartition(".")[0] for own in names} for names in (missing, extra))
    # A head that was put in a Sequential, beside dropout, is called `fc.1` where the model has `fc`.
    is_head = len(lost) == 1 and bool(found) and len({re.sub(r"(\.\d+)+$", "", name) for name in lost | found}) == 1
    if is_head and len(found) == 1 and max(expected[own].dim() for own in missing) == 2:
        ((old,), (new,)) = found, lost
        moved = {f"{new}{own.removeprefix(old)}" if own in extra else own: name for own, name in keys.items()}
        inner = _match(key, prefix, stored, moved, expected)
        return Match(key, prefix, stored, inner.keys, inner.problems, old)
    misshapen = [
        f"{own} ({list(stored[name].shape)} in the file, {list(expected[own].shape)} in the model)"
        for own, name in keys.items()
        if own in expected and stored[name].shape != expected[own].shape and not takes_grey(stored[name], expected[own])
    ]
    kinds = {"Missing": missing, "Extra": extra, "Of another shape": misshapen}
    problems = [f"{kind}: {listing(names, 3)}." for kind, names in kinds.items() if names]
    if is_head:
        problems.append("Its head has several layers, and the file cannot say what lies between them.")
    return Match(key, prefix, stored, keys, problems, None)


def takes_grey(stored: torch.Tensor, expected: torch.Tensor) -> bool:
    """Whether a convolution of three colours was saved with one."""
    is_first = expected.dim() == 4 and expected.shape[1] == 3
    return is_first and stored.shape == (expected.shape[0], 1, *expected.shape[2:])


def other_names(tensors: Tensors, own: str) -> list[str]:
    """All the keys under which a module holds that same tensor."""
    return [name for name, tensor in tensors.items() if _identity(tensor) == _identity(tensors[own])]


def _identity(tensor: torch.Tensor) -> tuple[int, torch.Size]:
    return tensor.data_ptr(), tensor.shape
