"""`scan`, `cause` and `patterns`."""

from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Force, Top, name_pairs
from bystander.errors import BystanderError


def scan(
    audit: AuditPath,
    exhaustive: Annotated[bool | None, typer.Option(help="Use every photo of every pair.")] = None,
    paste: Annotated[list[str] | None, typer.Option(metavar="MAIN=SPURIOUS", help="Also paste for this pair.")] = None,
    no_paste: Annotated[bool, typer.Option("--no-paste", help="Forget the pairs that --paste named.")] = False,
    background: Annotated[bool | None, typer.Option(help="Also test each class's background.")] = None,
    regions: Annotated[bool | None, typer.Option(help="Find regions. On for data with no objects.")] = None,
    looks: Annotated[bool | None, typer.Option(help="Try looks. On for data with no objects.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the model on a Ray cluster.")] = None,
    force: Force = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Test every (Main, Spurious) pair. The options that say what to test are kept in audit.toml."""
    if paste and no_paste:
        raise BystanderError("Give --paste or --no-paste, not both.")
    opened = bystander.open(audit, device=device)
    pairs = name_pairs(paste, "--paste", "MAIN=SPURIOUS") if paste or no_paste else None
    with terminal.progress_bar() as progress:
        opened.scan(
            exhaustive=exhaustive,
            paste=pairs,
            background=background,
            regions=regions,
            looks=looks,
            force=force,
            ray=ray,
            progress=progress,
        )
    patterns(audit, top=10, as_json=as_json)
    if not as_json:
        terminal.say(f"What each costs: {terminal.command('findings', audit)}")


def cause(
    audit: AuditPath,
    main: Annotated[str, typer.Argument(metavar="CLASS")],
    words: Annotated[str, typer.Argument(help='Such as "forest", "blurry" or "a leash".')],
    false_alarms: Annotated[bool, typer.Option("--false-alarms", help="Search photos without the class too.")] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Test a cause that you suspect, by the annotation, region, look or search that fits it."""
    from bystander.presentation.wording import pattern_sentence

    with terminal.progress_bar() as progress:
        rows = bystander.open(audit, device=device).test_cause(
            main, words, false_alarms=false_alarms, progress=progress
        )
    if as_json:
        return terminal.print_json(rows)
    for row in rows.to_dict("records"):
        terminal.say(f"{'Significant' if row['significant'] else 'Not significant'}. {pattern_sentence(row)}")
    terminal.say(f"See the photos: {terminal.command('serve', audit)}")


def patterns(
    audit: AuditPath,
    top: Top = 25,
    as_json: AsJson = False,
) -> None:
    """List the pairs, the surest pattern first."""
    from bystander.cli.tables import show_patterns

    show_patterns(bystander.open(audit), top, as_json)
