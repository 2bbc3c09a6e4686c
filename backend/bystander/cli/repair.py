"""`mitigate` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Overwrite

Fill = Annotated[str, typer.Option(help="How an object is removed: grey or inpaint.")]


def mitigate(
    audit: AuditPath,
    strategy: Annotated[str, typer.Option(help="auto, or a recipe such as spire:0.5+reweight.")] = "auto",
    budget: Annotated[
        float | None, typer.Option(min=0, max=1, help="Ordinary AP or accuracy that auto may lose, as a fraction.")
    ] = None,
    fill: Fill = "grey",
    all_layers: Annotated[bool, typer.Option("--all-layers", help="Retrain more than the last layer. Slow.")] = False,
    also_score: Annotated[Path | None, typer.Option(metavar="DATA", help="A second test set, in any format.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Repair all that is labelled spurious, and print before and after."""
    from bystander.cli.tables import print_repair

    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        opened.mitigate(
            strategy, budget=budget, fill=fill, all_layers=all_layers, also_score=also_score, progress=progress
        )
    repair = opened.repairs()[0]
    if as_json:
        patterns = [
            {key: value for key, value in each.as_json().items() if key != "curves"} for each in repair.patterns
        ]
        return terminal.print_json(
            {"repair": repair.id, "patterns": patterns, "classes": [each.as_json() for each in repair.summary.classes]}
        )
    print_repair(repair.patterns)
    terminal.say(f"Next: {terminal.command('export', audit, 'repaired' + repair.weights.suffix)}")


def export(
    audit: AuditPath,
    out: Annotated[Path, typer.Argument(help="A .safetensors or .pt file, or a folder.")],
    augmented: Annotated[
        bool, typer.Option("--augmented", help="Write SPIRE's edited photos to the folder OUT.")
    ] = False,
    photo_weights: Annotated[
        bool, typer.Option("--photo-weights", help="Write training weights to the CSV OUT.")
    ] = False,
    fill: Annotated[str | None, typer.Option(help="With --augmented: grey, the default, or inpaint.")] = None,
    force: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the repaired model, or what your own training code needs."""
    if augmented and photo_weights:
        raise bystander.BystanderError("Give --augmented or --photo-weights, not both.")
    if fill and not augmented:
        raise bystander.BystanderError("--fill is for the edited photos. Add --augmented, or leave it out.")
    opened, lines = bystander.open(audit), []
    if augmented:
        with terminal.progress_bar() as progress:
            lines.append(
                f"It holds {opened.export_augmented(out, fill=fill or 'grey', progress=progress):,} edited photos."
            )
    elif photo_weights:
        opened.export_photo_weights(out, overwrite=force)
    else:
        out = opened.export(out, overwrite=force)
        lines += [
            f"({each.main}, {each.spurious}): {each.conclusion}. {each.reason}" for each in opened.repairs()[0].patterns
        ]
    terminal.print_json({"path": str(out)}) if as_json else terminal.say("\n".join([f"Wrote {out}.", *lines]))
