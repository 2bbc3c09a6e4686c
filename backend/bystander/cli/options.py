"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

AuditPath = Annotated[Path, typer.Argument(metavar="AUDIT", help="The folder that holds audit.toml.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Device = Annotated[str | None, typer.Option(help="cpu, mps or cuda:0. Defaults to the best there is.")]
Top = Annotated[int, typer.Option(min=1, help="Rows in the table. JSON has them all.")]
Force = Annotated[bool, typer.Option("--force", help="Go on even if the model does no better than chance.")]
