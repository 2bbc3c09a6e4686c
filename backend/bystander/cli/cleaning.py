"""`clean`."""

from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath


def clean(
    audit: AuditPath,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be freed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what takes room, and free what can be rebuilt. Verdicts, findings and repairs stay."""
    from bystander.cli.tables import print_frame
    from bystander.presentation.wording import room_sentence, room_table

    parts = bystander.open(audit).clean(dry_run=dry_run)
    if as_json:
        return terminal.print_json(parts)
    print_frame(room_table(parts, dry_run))
    terminal.say(room_sentence(parts, dry_run))
