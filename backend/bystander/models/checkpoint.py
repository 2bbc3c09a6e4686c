"""Weight files: read without unpickling, loaded strictly, and written back in the user's own layout."""

import pickle
import re
import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from bystander.data.names import listing
from bystander.errors import BystanderError

WRAPPER_KEYS = ("state_dict", "model_state_dict", "model", "net")
WRAPPER_PREFIXES = ("module.", "_orig_mod.", "model.")
# An attribute that a loader may give a module: from the keys that its library saves to the module's own.
SAVED_KEYS = "bystander_saved_keys"
SAFETENSORS = ".safetensors"
TORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin")
UNREADABLE = (
    pickle.UnpicklingError,
    SafetensorError,
    struct.error,
    RuntimeError,
    OSError,
    EOFError,
    LookupError,
    ValueError,
)
HOW_TO_EXPORT = (
    "Where you trust the file, load the model in your own code and save plain weights with "
    "`safetensors.torch.save_model(model, 'model.safetensors')`."
)


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, torch.Tensor]
    metadata: dict[str, str]
    # The whole of a torch.save file, which holds `tensors` itself.
    whole: Any = None

    @classmethod
    def of(cls, module: nn.Module, metadata: dict[str, str]) -> "Checkpoint":
        return cls({key: tensor.cpu() for key, tensor in module.state_dict().items()}, metadata)

    def load_into(self, module: nn.Module, path: Path) -> None:
        expected = module.state_dict()
        tensors = {own: self.tensors[key] for own, key in self._keys_for(module).items()}
        # Batch norm's step counter plays no part in inference, and older files lack it.
        tensors = {key: each for key, each in expected.items() if key.endswith("num_batches_tracked")} | tensors
        problems = {
            "Missing": [key for key in expected if key not in tensors],
            "Extra": [key for key in tensors if key not in expected],
            "Of another shape": [
                f"{key} ({list(tensor.shape)} in the file, {list(expected[key].shape)} in the model)"
                for key, tensor in tensors.items()
                if key in expected and tensor.shape != expected[key].shape
            ],
        }
        if found := [f"{kind}: {listing(keys, 3)}." for kind, keys in problems.items() if keys]:
            raise BystanderError(
                f"The weights in {path} do not fit the model. {' '.join(found)} "
                "Check `source`, `classes` and `weights` in audit.toml."
            )
        module.load_state_dict(tensors, strict=True)

    def take_changes(self, original: nn.Module, changed: nn.Module) -> None:
        """Write in what differs between two modules, and round `changed` to the file's precision to match."""
        keys, before = self._keys_for(original), original.state_dict()
        for own, tensor in changed.state_dict().items():
            if own in keys and not torch.equal(tensor, before[own]):
                stored = self.tensors[keys[own]] = tensor.to(self.tensors[keys[own]].dtype).clone()
                tensor.copy_(stored)

    def save(self, path: Path) -> None:
        if path.suffix.lower() in TORCH_SUFFIXES:
            torch.save(self.whole or self.tensors, path)
        else:
            # Copies, since safetensors refuses shared or strided memory.
            copies = {key: tensor.contiguous().clone() for key, tensor in self.tensors.items()}
            save_file(copies, path, self.metadata or None)

    def _keys_for(self, module: nn.Module) -> dict[str, str]:
        """From the module's keys to the file's, which training wrappers may have prefixed."""
        expected = set(module.state_dict())
        keys = {key: key for key in self.tensors}
        while not expected & set(keys):
            prefix = next((each for each in WRAPPER_PREFIXES if any(key.startswith(each) for key in keys)), "")
            if not prefix:
                break
            # What stands beside the wrapped model, such as a loss's class weights, is not part of it.
            keys = {own.removeprefix(prefix): key for own, key in keys.items() if own.startswith(prefix)}
        renamed = getattr(module, SAVED_KEYS, {})
        return {renamed.get(own, own): key for own, key in keys.items()}


def read_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise BystanderError(f"The weights file {path} does not exist. Check `weights` in audit.toml.")
    try:
        if path.suffix.lower() == SAFETENSORS:
            with safe_open(path, framework="pt") as file:
                keys = file.keys()
                return Checkpoint({key: file.get_tensor(key).clone() for key in keys}, file.metadata() or {})
        whole = torch.load(path, map_location="cpu", weights_only=True)
    except UNREADABLE as error:
        if refused := _pickled_objects(path) or re.findall(r"GLOBAL ([\w.]+)", str(error)):
            raise BystanderError(
                f"{path} holds pickled objects ({listing(refused, 3)}), which could run code and are "
                f"never loaded. {HOW_TO_EXPORT}"
            ) from error
        raise BystanderError(f"{path} is damaged, or is not a file of plain weights. {HOW_TO_EXPORT}") from error
    wrapped = [whole.get(key) for key in WRAPPER_KEYS] if isinstance(whole, dict) else []
    for tensors in (*wrapped, whole):
        if isinstance(tensors, dict) and tensors and all(map(torch.is_tensor, tensors.values())):
            return Checkpoint(tensors, {}, whole)
    raise BystanderError(f"{path} holds no state dict. {HOW_TO_EXPORT}")


def _pickled_objects(path: Path) -> list[str]:
    try:
        return sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    except (ValueError, RuntimeError, OSError, pickle.UnpicklingError, zipfile.BadZipFile):
        return []
