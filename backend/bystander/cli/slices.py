"""`slice`, `slices` and `ask`."""

from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Force, Top

EPOCHS = 50


def slice_(
    audit: AuditPath,
    clip: Annotated[str | None, typer.Option(help="An open_clip ARCHITECTURE/WEIGHTS, or a folder.")] = None,
    all_layers: Annotated[bool, typer.Option("--all-layers", help="Amplify as the paper does. Slow.")] = False,
    epochs: Annotated[
        int | None, typer.Option(help=f"For each weight decay, with --all-layers. {EPOCHS}, if left out.")
    ] = None,
    captions: Annotated[int, typer.Option(min=0, help="How many top slices get sentence captions.")] = 0,
    force: Force = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find groups of photos that look alike and on which the model fails."""
    if epochs is not None and not all_layers:
        raise bystander.BystanderError("--epochs is for training all layers. Add --all-layers, or leave it out.")
    if epochs is None and all_layers:
        epochs = EPOCHS
    with terminal.progress_bar() as progress:
        opened = bystander.open(audit, device=device)
        opened.slice(clip=clip, epochs=epochs, captions=captions, force=force, progress=progress)
    slices(audit, top=10, as_json=as_json)


def slices(
    audit: AuditPath,
    top: Top = 25,
    unconfirmed: Annotated[bool, typer.Option("--all", help="List the unconfirmed too. JSON always has them.")] = False,
    columns: Annotated[bool, typer.Option("--columns", help="List accuracy by class and column instead.")] = False,
    copies: Annotated[bool, typer.Option("--copies", help="List the near-duplicates instead.")] = False,
    remove: Annotated[str | None, typer.Option(metavar="ID", help="First take a kept slice off the list.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the slices, the worst first."""
    from bystander.cli.slice_tables import show_columns, show_copies, show_slices

    if columns and copies:
        raise bystander.BystanderError("Give --columns or --copies, not both.")
    opened = bystander.open(audit)
    if remove:
        opened.remove_slice(remove)
    if columns or copies:
        return (show_columns if columns else show_copies)(opened, top, as_json)
    show_slices(opened, top, as_json, unconfirmed)


def ask(
    audit: AuditPath,
    words: Annotated[str, typer.Argument(help='Such as "at night".')],
    keep: Annotated[str | None, typer.Option(metavar="CLASS", help="Keep this class's matches as a slice.")] = None,
    top: Top = 25,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Give each class's accuracy with and without what the words describe."""
    from bystander.cli.slice_tables import print_concept

    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        classes = opened.ask(words, progress=progress)
    kept = opened.keep(words, keep) if keep else None
    if as_json:
        return terminal.print_json({"classes": terminal.records(classes), "slice": kept})
    print_concept(classes.head(top))
    if kept:
        terminal.say(f"Kept. To have it repaired: {terminal.command('label', audit, '--slice', kept, 'spurious')}")
