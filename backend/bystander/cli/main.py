"""The commands. Heavy imports wait until one runs, so that --help answers at once."""

import io
import sys
import traceback
from collections.abc import Callable

import typer

from bystander.cli import (
    cleaning,
    collecting,
    findings,
    masks,
    onboarding,
    patterns,
    release,
    repair,
    running,
    serving,
    slices,
    terminal,
)
from bystander.errors import BystanderError

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start": [
        serving.demo,
        running.run,
        onboarding.init,
        onboarding.preflight,
        onboarding.predict,
        onboarding.train,
        serving.serve,
        serving.worker,
        cleaning.clean,
    ],
    "Find and judge": [
        findings.findings,
        patterns.scan,
        patterns.patterns,
        slices.slice_,
        slices.slices,
        slices.ask,
        patterns.cause,
        findings.label,
    ],
    "Make masks": [masks.find, masks.colours, masks.refine, masks.objects],
    "Repair": [repair.mitigate, collecting.collect, repair.export],
    "Release": [release.compare, release.check, release.checks, release.report, release.verdicts],
}

app = typer.Typer(
    help="Find what an image classifier leans on that it should not, judge it, and repair the model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="bystander")
    except BystanderError as error:
        print(f"Error: {terminal.printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        cause = terminal.printable(f"{error.filename or 'a file'}: {error.strerror or error}")
        print(f"Error: Cannot use {cause}. Check its permissions, and that its disk has room.", file=sys.stderr)
        sys.exit(2)
    # Python's own exit code would be 1, by which `check` says that the model failed.
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        sys.exit(4)
