"""How long work reports where it is."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from bystander.eta import OPENING_SHARE

T = TypeVar("T")

# Called with (stage, done, total). It may raise to stop the work.
Progress: TypeAlias = Callable[[str, int, int], None]


class Notice(str):
    """A stage that is a sentence for the user to keep."""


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


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{round(seconds / 60)} min" if seconds < 2 * 3600 else f"{round(seconds / 3600)} h"


def step_sentence(stage: str, done: int | None, total: int | None, share: float, seconds_left: float | None) -> str:
    """The share and the time left are the whole job's. The time is a guess, so it is given to ten seconds."""
    step = f"{stage} ({done:,} of {total:,})" if total else stage
    if not seconds_left:
        return step
    return f"{'Over' if share < OPENING_SHARE else 'About'} {duration(math.ceil(seconds_left / 10) * 10)} left. {step}"
