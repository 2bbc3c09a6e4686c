"""Reading a torch.save file without running any code that it names."""

import argparse
import datetime
import pathlib
import pickle
import re
import struct
import types
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bystander.data.names import listing
from bystander.errors import BystanderError

UNREADABLE = (pickle.UnpicklingError, struct.error, RuntimeError, OSError, EOFError, LookupError, ValueError)
HOW_TO_EXPORT = (
    "Where you trust the file, load the model in your own code and save plain weights with "
    "`safetensors.torch.save_model(model, 'model.safetensors')`."
)
NUMPY_MAKERS = [np.float64().__reduce__()[0], np.zeros(0).__reduce__()[0]]
# What training scripts save beside the weights. Each only holds values: no NumPy type of objects is among them.
PLAIN_DATA: list[Any] = [
    *(argparse.Namespace, types.SimpleNamespace, range, frozenset, pathlib.PosixPath, pathlib.PurePosixPath),
    *(datetime.datetime, datetime.date, datetime.timedelta),
    *(np.ndarray, np.dtype, *NUMPY_MAKERS),
    *{type(np.dtype(code)) for code in f"?U{np.typecodes['AllInteger']}{np.typecodes['AllFloat']}"},
    # As NumPy 1 called them.
    *((maker, f"numpy.core.multiarray.{maker.__name__}") for maker in NUMPY_MAKERS if callable(maker)),
]


def load_plain(path: Path) -> object:
    if _is_torchscript(path):
        raise BystanderError(f"{path} is TorchScript, which is code, and is never run. {HOW_TO_EXPORT}")
    with torch.serialization.safe_globals(PLAIN_DATA):
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except UNREADABLE as error:
            if refused := _pickled_objects(path) or re.findall(r"GLOBAL ([\w.]+)", str(error)):
                raise BystanderError(
                    f"{path} holds pickled objects ({listing(refused, 3)}), which could run code and are "
                    f"never loaded. {HOW_TO_EXPORT}"
                ) from error
            raise damaged(path) from error


def damaged(path: Path) -> BystanderError:
    return BystanderError(f"{path} is damaged, or is not a file of plain weights. {HOW_TO_EXPORT}")


def _is_torchscript(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    except (zipfile.BadZipFile, OSError):
        return False


def _pickled_objects(path: Path) -> list[str]:
    try:
        return sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    except (ValueError, RuntimeError, OSError, pickle.UnpicklingError, zipfile.BadZipFile):
        return []
