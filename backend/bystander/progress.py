"""How long work reports where it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

T = TypeVar("T")

# Called with (stage, done, total). It may raise to stop the work.
Progress: TypeAlias = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The Progress that reports nowhere."""


def tracked(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item
    progress(stage, len(items), len(items))


def chunks(items: Sequence[T], size: int, stage: str, progress: Progress) -> Iterator[Sequence[T]]:
    for done in range(0, len(items), size):
        progress(stage, done, len(items))
        yield items[done : done + size]
    progress(stage, len(items), len(items))
