"""`python:file.py:function` models."""

import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bystander.config import resolve_path
from bystander.data.geometry import Geometry
from bystander.errors import BystanderError
from bystander.files import digest_of, file_digest, read_text
from bystander.models.classifier import Network, Preprocessing, Request
from bystander.models.seeding import seeded

MODULE_NAME = "bystander_user_model"


def load_python(request: Request) -> Network:
    file_name, _, function = request.name.rpartition(":")
    if not file_name or not function.isidentifier():
        raise BystanderError(f"Write the source as python:file.py:function, not python:{request.name}.")
    path = resolve_path(request.folder, file_name)
    code = read_text(path)
    with _importing_from(path.parent) as imported:
        module = _build(code, path, function)
    files = (path, *imported)
    identity = digest_of(function, [file_digest(file) for file in files], plain_settings(module))
    config = getattr(module, "pretrained_cfg", None)
    if not config:
        return Network(module, Preprocessing(Geometry(224, 224, "stretch")), identity, files=files)
    from bystander.models.sources.timm_source import timm_preprocessing

    return Network(module, timm_preprocessing(config), identity, files=files)


def _build(code: str, path: Path, function: str) -> nn.Module:
    namespace = sys.modules[MODULE_NAME] = types.ModuleType(MODULE_NAME)
    namespace.__file__ = str(path)
    try:
        exec(compile(code, path, "exec"), vars(namespace))
        # Seeded, so that a layer which the factory leaves random is the same on every run.
        with seeded(0):
            module = getattr(namespace, function)()
    except (Exception, SystemExit) as error:
        raise BystanderError(
            f"{path}: calling {function}() failed with {type(error).__name__}: {error}. "
            "It must take no arguments and return an nn.Module."
        ) from error
    if not isinstance(module, nn.Module):
        raise BystanderError(f"{path}: {function}() gave a {type(module).__name__}. Return an nn.Module.")
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Collect the user's own imports, and forget them, so that a long-lived worker sees later edits."""
    files: list[Path] = []
    before, wrote_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield files
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = wrote_no_bytecode
        for name in sorted(set(sys.modules) - before - {MODULE_NAME}):
            file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
            if file.is_relative_to(folder) and "site-packages" not in file.parts:
                files.append(file)
                del sys.modules[name]


def plain_settings(module: nn.Module) -> list[object]:
    """Plain attributes shape the outputs too, and a factory may have read them from anywhere."""
    settings: list[object] = []
    for name, layer in module.named_modules():
        settings.append((name, type(layer).__qualname__))
        for key, value in vars(layer).items():
            if isinstance(value, torch.Tensor | np.ndarray):
                settings.append((key, value.tolist()))
            elif not key.startswith("_") and _is_plain(value):
                settings.append((key, value))
    return settings


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str)
