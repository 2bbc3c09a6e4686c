"""Weight files: loaded strictly, and written back in the user's own layout."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from bystander.config import setting
from bystander.data.names import listing
from bystander.errors import BystanderError
from bystander.models.plain_data import HOW_TO_EXPORT, damaged, load_plain
from bystander.models.weight_keys import Match, Tensors, matches_of, other_names, takes_grey, tensors_in

# Where a file has several sets of weights, timm loads the first of these.
EMA_KEYS = ("state_dict_ema", "model_ema")
TIMM_KEYS = (*EMA_KEYS, "state_dict", "model")
MAX_NESTING = 3
SAFETENSORS = ".safetensors"
TORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin")


@dataclass(frozen=True)
class Checkpoint:
    # The file's likeliest state dict.
    tensors: Tensors
    metadata: dict[str, str]
    # The whole of a torch.save file, which holds `tensors` itself.
    whole: object = None

    @classmethod
    def of(cls, module: nn.Module, metadata: dict[str, str]) -> "Checkpoint":
        return cls({key: tensor.cpu() for key, tensor in module.state_dict().items()}, metadata)

    def load_into(self, module: nn.Module, path: Path, key: str | None = None) -> list[str]:
        """`key` chooses among several sets of weights. Gives sentences on what was chosen."""
        matches = self._matches(module)
        chosen = _choose(matches, path, key)
        expected, tensors = module.state_dict(), chosen.tensors()
        for own, tensor in tensors.items():
            if takes_grey(tensor, expected[own]):
                layer = module.get_submodule(own.rpartition(".")[0])
                layer.weight = nn.Parameter(torch.zeros(tensor.shape))
                vars(layer)["in_channels"] = 1
        module.load_state_dict(module.state_dict() | tensors, strict=True)
        others = [repr(each.name) for each in matches if not each.problems and each is not chosen]
        passed_over = f", and not those under {listing(others)}" if others else ""
        said = [f"The weights are those under {chosen.name!r}{passed_over}."] if chosen.name else []
        if chosen.moved_head:
            said.append(f"The head is {chosen.moved_head!r} in the file. What stands beside it is taken for dropout.")
        return said

    def offers(self, module: nn.Module, key: str | None) -> bool:
        return bool(key and _named(self._matches(module), key))

    def take_changes(self, original: nn.Module, changed: nn.Module) -> None:
        """Write in what differs between two modules, and round `changed` to the file's precision to match."""
        before, after = original.state_dict(), changed.state_dict()
        fitting = [match for match in self._matches(original) if not match.problems]
        audited = [match for match in fitting if match.holds(before)] or fitting[:1]
        changes = [own for own in audited[0].keys if not torch.equal(after[own], before[own])]
        for own in changes:
            after[own].copy_(after[own].to(audited[0].stored[audited[0].keys[own]].dtype))
        written = {name: after[own] for own in changes for name in other_names(before, own)}
        for match in audited:
            match.write(written)
        # Scripts differ in whether they load the averaged weights or the last ones, and both must give the repair.
        if any(match.key in EMA_KEYS for match in audited):
            for match in fitting:
                if match.key in TIMM_KEYS and match not in audited:
                    match.write(before | written)

    def save(self, path: Path) -> None:
        if path.suffix.lower() in TORCH_SUFFIXES:
            # Given a name, torch writes it into the file, and two exports of the same weights would differ.
            with path.open("wb") as file:
                torch.save(self.whole or self.tensors, file)
        else:
            # Copies, since safetensors refuses shared or strided memory.
            copies = {key: tensor.contiguous().clone() for key, tensor in tensors_in(self.tensors).items()}
            save_file(copies, path, self.metadata or None)

    def _matches(self, module: nn.Module) -> list[Match]:
        return matches_of(module, dict(_state_dicts(self.whole)) or {"": self.tensors})


def read_checkpoint(path: Path, key: str | None = None) -> Checkpoint:
    """`key` only says which state dict `tensors` is."""
    if not path.is_file():
        raise BystanderError(f"The weights file {path} does not exist. Check `weights` in audit.toml.")
    if path.suffix.lower() == SAFETENSORS:
        try:
            with safe_open(path, framework="pt") as file:
                names = file.keys()
                return Checkpoint({name: file.get_tensor(name).clone() for name in names}, file.metadata() or {})
        except (SafetensorError, OSError) as error:
            raise damaged(path) from error
    whole = load_plain(path)
    if not (found := dict(_state_dicts(whole))):
        raise BystanderError(f"{path} holds no state dict. {HOW_TO_EXPORT}")
    wanted = [name for name in found if f"{key}.".startswith(f"{name}.")] + [
        each for each in TIMM_KEYS if each in found
    ]
    return Checkpoint(found[wanted[0]] if wanted else max(found.values(), key=len), {}, whole)


def _state_dicts(value: object, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, Tensors]]:
    if not isinstance(value, dict) or len(keys) > MAX_NESTING or not all(isinstance(key, str) for key in value):
        return
    if 2 * len(tensors_in(value)) > len(value):
        yield ".".join(keys), value
    for key, inner in value.items():
        yield from _state_dicts(inner, (*keys, key))


def _named(matches: list[Match], key: str) -> list[Match]:
    return [each for each in matches if key.removesuffix(".") in (each.name, each.key, each.prefix.removesuffix("."))]


def _choose(matches: list[Match], path: Path, key: str | None) -> Match:
    wanted = _named(matches, key) if key else matches
    if not wanted:
        names = listing(repr(each.name) for each in matches)
        raise BystanderError(f"{path} has no weights under {key!r}, which `weights_key` names. It has {names}.")
    if not (fitting := [each for each in wanted if not each.problems]):
        raise BystanderError(
            f"The weights in {path} do not fit the model. {' '.join(wanted[0].problems)} Check `source`, `classes` "
            "and `weights` in audit.toml. A model with layers of your own needs a `python:` source."
        )
    first = next((name for name in TIMM_KEYS if any(each.key == name for each in fitting)), None)
    chosen, *rivals = [each for each in fitting if first in (None, each.key)]
    if differing := [each for each in rivals if not each.holds(chosen.tensors())]:
        names = listing(repr(each.name) for each in (chosen, *differing))
        raise BystanderError(f"{path} holds several sets of weights: {names}. Choose with {setting('weights_key')}.")
    if not key and (beside := chosen.layers_beside(fitting)):
        raise BystanderError(
            f"{path} has the model under {chosen.name!r}, and further layers beside it: {listing(beside, 3)}. "
            f"Build the whole with a `python:` source, or leave those out with {setting('weights_key')}."
        )
    return chosen
