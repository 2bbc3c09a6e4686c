"""The commands. Heavy imports wait until one runs, so that --help answers at once."""

import io
import sys
from collections.abc import Callable

import typer

from bystander.cli import masking, releasing, repairing, scanning, serving, setup, slicing, terminal
from bystander.errors import BystanderError

COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Start": [serving.demo, setup.init, setup.preflight, setup.train, serving.serve, serving.worker],
    "Find and judge": [scanning.scan, scanning.patterns, slicing.slice_, slicing.slices, slicing.ask, scanning.label],
    "Make masks": [masking.find, masking.colours, masking.refine, masking.objects],
    "Repair": [repairing.mitigate, repairing.export],
    "Release": [releasing.compare, releasing.check, releasing.report, releasing.verdicts],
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
