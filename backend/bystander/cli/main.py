"""The commands. Heavy imports wait until one runs, so that --help answers at once."""

import io
import logging
import sys
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Force, Top, name_pairs
from bystander.cli.repairing import export, mitigate
from bystander.cli.serving import demo, serve
from bystander.cli.setup import init, preflight
from bystander.cli.slicing import ask, slice_, slices
from bystander.errors import BystanderError

app = typer.Typer(
    help="Find what an image classifier leans on that it should not, judge it, and repair the model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


app.command()(demo)
app.command()(init)
app.command()(preflight)


@app.command()
def train(
    audit: AuditPath,
    backbone: Annotated[str | None, typer.Option(help="A source, such as timm:resnet18.tv_in1k.")] = None,
    penalty: Annotated[float | None, typer.Option(min=0, help="L2 penalty; cross-validated if unset.")] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Go on to train all layers.")] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Train a baseline, and make it the audited model."""
    with terminal.progress_bar() as progress:
        trained = bystander.open(audit, device=device).train(
            backbone, penalty=penalty, fine_tune=fine_tune, progress=progress
        )
    if as_json:
        return terminal.print_json(trained)
    from bystander.audit.wording import accuracy_sentence

    terminal.say(f"Trained {trained['weights']}. {accuracy_sentence(trained['accuracy'])}")
    terminal.say(f"Next: {terminal.command('scan' if trained['objects'] else 'slice', audit)}")


@app.command()
def scan(
    audit: AuditPath,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Use every photo of every pair.")] = False,
    paste: Annotated[list[str] | None, typer.Option(metavar="MAIN=SPURIOUS", help="Also paste for this pair.")] = None,
    background: Annotated[bool, typer.Option("--background", help="Also test each class's background.")] = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the model on a Ray cluster.")] = None,
    force: Force = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Test every (Main, Spurious) pair."""
    opened, pairs = bystander.open(audit, device=device), name_pairs(paste, "--paste", "MAIN=SPURIOUS")
    with terminal.progress_bar() as progress:
        opened.scan(exhaustive=exhaustive, paste=pairs, background=background, force=force, ray=ray, progress=progress)
    patterns(audit, top=10, as_json=as_json)


@app.command()
def patterns(
    audit: AuditPath,
    top: Top = 25,
    as_json: AsJson = False,
) -> None:
    """List the pairs, the surest pattern first."""
    from bystander.cli.tables import show_patterns

    show_patterns(bystander.open(audit), top, as_json)


app.command("slice")(slice_)
app.command()(slices)
app.command()(ask)


@app.command()
def label(
    audit: AuditPath,
    words: Annotated[list[str], typer.Argument(metavar="[MAIN SPURIOUS] spurious|valid|none")],
    slice_id: Annotated[str | None, typer.Option("--slice", metavar="ID", help="Judge a slice, not a pair.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    author: Annotated[str | None, typer.Option(help="Defaults to your login name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record a verdict on a pair or a slice. `none` withdraws yours."""
    *pair, word = words
    if len(pair) != (0 if slice_id else 2):
        raise BystanderError("Write MAIN SPURIOUS VERDICT, or --slice ID VERDICT. Quote a name that has spaces.")
    opened, verdict = bystander.open(audit), None if word.lower() == "none" else word.lower()
    if slice_id:
        opened.label_slice(slice_id, verdict, note=note, author=author)
    else:
        opened.label(pair[0], pair[1], verdict, note=note, author=author)
    subject = {"slice": slice_id} if slice_id else {"main": pair[0], "spurious": pair[1]}
    if as_json:
        return terminal.print_json(subject | {"verdict": verdict})
    terminal.say(f"({', '.join(subject.values())}): {verdict or 'verdict withdrawn'}.")


app.command()(mitigate)
app.command()(export)
app.command()(serve)


@app.command()
def worker(
    audit: AuditPath,
    device: Device = None,
    until_stdin_closes: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the worker alone."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log = logging.getLogger("bystander")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    bystander.open(audit, device=device).jobs.work(until_stdin_closes)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="bystander")
    except BystanderError as error:
        print(f"Error: {terminal.printable(str(error))}", file=sys.stderr)
        sys.exit(2)
