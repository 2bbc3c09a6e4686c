"""Writing to the terminal. Users' text is printed as text, never as markup or control codes."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from bystander.eta import running_meter
from bystander.progress import Notice, Progress, step_sentence

CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return CONTROL_CODES.sub("\N{REPLACEMENT CHARACTER}", text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def command(*words: object) -> str:
    return shlex.join(["bystander", *map(str, words)])


def records(table: Any) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records", double_precision=15))


def print_json(value: Any) -> None:
    print(json.dumps(records(value) if hasattr(value, "to_json") else value, indent=2, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr, as is anything that a user's model prints meanwhile."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TextColumn("{task.description}", markup=False),
    )
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task, last_stage = bar.add_task("", total=1), None

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last_stage
            if isinstance(stage, Notice):
                return console.print(printable(stage), markup=False, highlight=False)
            if stage != last_stage and not console.is_terminal:
                print(f"{printable(stage)}...", file=sys.stderr, flush=True)
            meter, last_stage = running_meter(), stage
            words = step_sentence(printable(stage), done, total, meter.share, meter.seconds_left)
            bar.update(task, completed=meter.share, description=words)

        with redirect_stdout(sys.stderr):
            yield report
