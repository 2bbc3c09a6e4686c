"""Work that holds the GIL, in forked processes."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from bystander.inference.devices import THREADS

T = TypeVar("T")
U = TypeVar("U")
# Only a fork shares the photos with no copy, and needs no `__main__` guard in a user's script. It is unsafe on macOS.
PROCESSES = min(THREADS, 12) if sys.platform == "linux" else 0
TASKS_AHEAD = 256


def in_processes(work: Callable[[T], U], items: Sequence[T], size: int, pays: bool) -> Generator[U, None, None]:
    """The results in order. `work` must use no database, lock or device: another thread may hold it at the fork."""
    if not (pays and PROCESSES):
        yield from map(work, items)
        return
    places: Any = range(len(items))
    loader = DataLoader(
        places,
        size,
        collate_fn=lambda own: [work(items[place]) for place in own],
        num_workers=PROCESSES,
        multiprocessing_context="fork",
        worker_init_fn=lambda _: threading.Thread(target=_end_with_parent, daemon=True).start(),
        prefetch_factor=TASKS_AHEAD // PROCESSES,
        # Or it would draw from the caller's.
        generator=torch.Generator(),
    )
    for results in loader:
        yield from results


def _end_with_parent() -> None:
    """The loader's own watch waits for its results to be read, which a killed parent never does."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
