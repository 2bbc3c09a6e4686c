"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from bystander.errors import BystanderError

AuditPath = Annotated[Path, typer.Argument(metavar="AUDIT", help="The folder that holds audit.toml.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Device = Annotated[str | None, typer.Option(help="cpu, mps or cuda:0. Defaults to the best there is.")]
Top = Annotated[int, typer.Option(min=1, help="Rows in the table. JSON has them all.")]
Overwrite = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Force = Annotated[bool, typer.Option("--force", help="Go on even if the model does no better than chance.")]


def name_pairs(typed: list[str] | None, option: str, form: str) -> list[tuple[str, str]]:
    if unpaired := [each for each in typed or () if "=" not in each]:
        raise BystanderError(f"Write {option} as {form}, not {unpaired[0]!r}.")
    return [(left.strip(), right.strip()) for left, _, right in (each.partition("=") for each in typed or ())]


Base = Annotated[
    str | None, typer.Option(help="The pretrained weights that your model was fine-tuned from: a source or a file.")
]
Pool = Annotated[Path | None, typer.Option(metavar="DIR", help="Photos with no labels, in any folders.")]
