"""Running out of a device's memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bystander.errors import BystanderError


@contextmanager
def one_kind_of_error() -> Iterator[None]:
    """MPS raises a plain RuntimeError, which only its words tell from any other."""
    try:
        yield
    except RuntimeError as error:
        if str(error).startswith("MPS backend out of memory"):
            raise torch.OutOfMemoryError(str(error)) from error
        raise


def halved(size: int, device: torch.device, error: Exception, least: int = 1) -> int:
    """The size to try after a batch of this size did not fit."""
    if size // 2 < least:
        raise BystanderError(f"{device} has no memory left for the model. Free some, or use --device cpu.") from error
    return size // 2
