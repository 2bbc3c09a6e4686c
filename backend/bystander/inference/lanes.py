"""Threads that each take a shard from its photos to its features, so that decoding overlaps with compute."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from bystander.inference.devices import THREADS
from bystander.progress import Progress

T = TypeVar("T")
U = TypeVar("U")
_lane = threading.local()


def in_lanes(
    work: Callable[[Sequence[T]], U], items: Sequence[T], size: int, lanes: int, stage: str, progress: Progress
) -> Iterator[U]:
    """The results for shards of `size` items, in order. Inside a lane, they are simply worked through."""
    shards = [items[start : start + size] for start in range(0, len(items), size)]
    if getattr(_lane, "entered", False):
        yield from map(work, shards)
        return

    def enter() -> None:
        _lane.entered = True
        # Asking first settles this thread's count, which torch would otherwise reset at its first operation.
        torch.get_num_threads()
        torch.set_num_threads(max(THREADS // min(lanes, len(shards)), 1))

    pool, ahead = ThreadPoolExecutor(lanes, initializer=enter), deque[Future[U]]()
    try:
        for number in range(len(shards)):
            ahead.extend(pool.submit(work, each) for each in shards[number + len(ahead) : number + 2 * lanes])
            progress(stage, number * size, len(items))
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
