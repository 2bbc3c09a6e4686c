"""Threads that prepare shards of work, so that decoding overlaps with compute."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

from bystander.inference.devices import THREADS, lanes_for
from bystander.progress import Progress

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")


def in_lanes(
    work: Callable[[Sequence[T]], U], items: Sequence[T], size: int, lanes: int, stage: str, progress: Progress
) -> Iterator[U]:
    """The results for shards of `size` items, in order."""
    shards = [items[start : start + size] for start in range(0, len(items), size)]

    def enter() -> None:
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


def feeding(
    device: torch.device,
    prepare: Callable[[Sequence[T]], V],
    run: Callable[[V], U],
    items: Sequence[T],
    size: int,
    stage: str,
    progress: Progress,
) -> Iterator[U]:
    """Lanes prepare the shards. On a CPU they also run them; any other device is the calling thread's alone."""
    if device.type == "cpu":
        return in_lanes(lambda shard: run(prepare(shard)), items, size, lanes_for(device), stage, progress)
    return map(run, in_lanes(prepare, items, size, lanes_for(device), stage, progress))
