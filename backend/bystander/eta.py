"""How far a whole job has come. Its code gives each part of the work a portion, and counted steps fill those."""

import bisect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# What a counted step takes of the rest of its portion.
SHORT_STEP, LONG_STEP = 0.05, 0.95
# Reading the photos takes no time or most of it, so the pace of a job's opening says nothing of the rest.
OPENING_SHARE = 0.15
LEAST_TIMED_SECONDS = 6


@dataclass
class _Portion:
    # Where the part of it that nothing has taken begins.
    start: float
    end: float
    step_share: float

    def take(self, share: float) -> tuple[float, float]:
        start, self.start = self.start, self.start + (self.end - self.start) * share
        return start, self.start


class ProgressMeter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        # It never falls.
        self.share = 0.0
        self._clock = clock
        # The time and the share, since the opening.
        self._history: list[tuple[float, float]] = []
        self._open = [_Portion(0, 1, SHORT_STEP)]
        self._stage, self._step, self._step_began, self._step_done = "", (0.0, 0.0), 0.0, 0.0

    def note(self, stage: str, done: int, total: int) -> None:
        now, self._step_done = self._clock(), min(done / total, 1) if total else 0
        if total and stage != self._stage:
            self._stage, self._step, self._step_began = stage, self._open[-1].take(self._open[-1].step_share), now
        start, end = self._step
        self.share = max(self.share, start + (end - start) * self._step_done)
        if self.share >= OPENING_SHARE and (not self._history or now - self._history[-1][0] >= 0.5):
            self._history.append((now, self.share))

    @property
    def seconds_left(self) -> float | None:
        """In the opening, only the least that it can be: what the present step needs."""
        now, began = self._clock(), self._history[0][0] if self._history else self._step_began
        if now - began < LEAST_TIMED_SECONDS:
            return None
        if not self._history:
            return (now - began) * (1 / self._step_done - 1) if self._step_done else None
        # The pace of the later half of that time, since what was cached went by at once.
        then, share_then = self._history[bisect.bisect(self._history, ((began + now) / 2, 1)) - 1]
        return (1 - self.share) * (now - then) / (self.share - share_then) if self.share > share_then else None

    @contextmanager
    def portion(self, share: float, step_share: float) -> Iterator[None]:
        depth, self._stage = len(self._open), ""
        self._open.append(_Portion(*self._open[-1].take(share), step_share))
        try:
            yield
        finally:
            del self._open[depth:]
            self._stage = ""

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)


_running: ContextVar[ProgressMeter] = ContextVar("meter")


def running_meter() -> ProgressMeter:
    """Outside a job, one that nobody reads."""
    return _running.get(None) or ProgressMeter()


def portion(share: float = 1) -> AbstractContextManager[None]:
    """The work inside takes about this share of the time that is left to the job, or to the portion around it."""
    return running_meter().portion(share, SHORT_STEP)


def long_step(share: float = 1) -> AbstractContextManager[None]:
    """A portion that is nearly all its first counted step."""
    return running_meter().portion(share, LONG_STEP)


def share_before(classes: int, even_at: int) -> float:
    """Of a part whose length is fixed, where the rest grows with the classes and is as long at `even_at` of them."""
    return min(max(even_at / (even_at + classes), 0.3), 0.9)


def in_portions(items: Sequence[T], size: Callable[[T], float] = lambda _: 1) -> Iterator[T]:
    """They share what is left by their sizes."""
    left = sum(map(size, items))
    for item in items:
        with portion(size(item) / left if left else 0):
            yield item
        left -= size(item)
