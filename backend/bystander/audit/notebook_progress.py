"""Progress in a notebook, where the caller has asked for none."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bystander.eta import running_meter
from bystander.progress import Progress, silent, step_sentence

SECONDS_BETWEEN_UPDATES = 0.5


@contextmanager
def or_in_notebook(progress: Progress) -> Iterator[Progress]:
    """One line that is kept up to date, and is cleared at the end."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if progress is not silent or not hasattr(shell, "kernel"):
        yield progress
        return
    from IPython.display import Pretty, display

    line, updated = display(Pretty(""), display_id=True), 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal updated
        if time.monotonic() - updated > SECONDS_BETWEEN_UPDATES:
            meter, updated = running_meter(), time.monotonic()
            line.update(Pretty(step_sentence(stage, done, total, meter.share, meter.seconds_left)))

    try:
        yield report
    finally:
        line.update(Pretty(""))
