"""`collect`."""

from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Overwrite, Pool

ROWS_SHOWN = 10


def collect(
    audit: AuditPath,
    pool: Pool = None,
    out: Annotated[Path | None, typer.Option(help="Write the pool's likeliest photos to this CSV.")] = None,
    overwrite: Overwrite = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Say which photos to add before you train again, and which labels may be wrong."""
    from bystander.cli.tables import print_frame, print_table
    from bystander.files import write_new
    from bystander.presentation import collecting_wording as words
    from bystander.presentation.spreadsheets import as_csv
    from bystander.presentation.wording import percent

    if out and not pool:
        raise bystander.BystanderError("--out is for the photos of a pool. Add --pool, or leave it out.")
    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        found = opened.collect(pool, progress=progress)
    stored = opened.results.collection()
    assert stored
    if out:
        write_new(out.expanduser(), as_csv(stored.pool_table()).encode(), overwrite)
    if as_json:
        return terminal.print_json(found)
    summary = stored.summary
    terminal.say(words.needs_sentence(summary.needs))
    if summary.needs:
        print_frame(words.needs_table(summary.needs))
        terminal.say(words.NEEDS_MEANING)
    if summary.pool:
        terminal.say("\n".join(words.pool_sentences(summary.pool)))
        rows = ((each.path, words.kind_of(each), percent(each.score)) for each in summary.photos[:ROWS_SHOWN])
        print_table(("Photo", "Probably", "Chance"), rows, text_columns=2)
    if wrong := summary.wrong_labels[:ROWS_SHOWN]:
        terminal.say("These labels are the likeliest to be wrong:")
        print_table(("Photo", "Label", "Looks like"), ((each.path, each.label, each.likely) for each in wrong), 3)
    terminal.say(summary.problem or f"See the photos on the Collect page: {terminal.command('serve', audit)}")
