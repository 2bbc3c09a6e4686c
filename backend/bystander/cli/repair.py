"""`mitigate` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Base, Device, Overwrite

if TYPE_CHECKING:
    from bystander.audit import Audit, Repair


def mitigate(
    audit: AuditPath,
    strategy: Annotated[
        str, typer.Option(help="auto; head, rewind, half-rewind, last-block or all-layers; or a recipe.")
    ] = "auto",
    budget: Annotated[
        float | None, typer.Option(min=0, max=1, help="The most accuracy, or AP, to lose on your photos as they come.")
    ] = None,
    base: Base = None,
    fill: Annotated[str, typer.Option(help="How SPIRE's edits remove an object: grey or inpaint.")] = "grey",
    last_block: Annotated[bool, typer.Option("--last-block", help="Retrain the last block too.")] = False,
    all_layers: Annotated[bool, typer.Option("--all-layers", help="Retrain the whole model. Slow.")] = False,
    also_score: Annotated[Path | None, typer.Option(metavar="DATA", help="A second test set, in any format.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Repair all that is labelled spurious, and hold the result to the gate."""
    from bystander.cli.tables import print_repair

    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        opened.mitigate(
            strategy,
            budget=budget,
            base=base,
            fill=fill,
            last_block=last_block,
            all_layers=all_layers,
            also_score=also_score,
            progress=progress,
        )
    repair = opened.results.repair()
    assert repair
    if as_json:
        stored = repair.summary.as_json()
        patterns = [{key: value for key, value in each.items() if key != "curves"} for each in stored["patterns"]]
        return terminal.print_json(
            {"repair": repair.id, "check": stored["check"], "patterns": patterns, "classes": stored["classes"]}
        )
    print_repair(repair.summary)
    terminal.say(f"Next: {terminal.command('export', audit, 'repaired' + repair.suffix)}")


def export(
    audit: AuditPath,
    out: Annotated[Path, typer.Argument(help="A .safetensors or .pt file, or a folder.")],
    repair: Annotated[int | None, typer.Option(metavar="N", help="An earlier repair, by its number.")] = None,
    augmented: Annotated[
        bool, typer.Option("--augmented", help="Write edited training photos to the folder OUT.")
    ] = False,
    photo_weights: Annotated[
        bool, typer.Option("--photo-weights", help="Write each photo's weight and logit offsets to the CSV OUT.")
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
    if repair is not None and augmented:
        raise bystander.BystanderError(
            "The edited photos are of the verdicts, and of no one repair. Leave out --repair."
        )
    opened, lines = bystander.open(audit), []
    if augmented:
        with terminal.progress_bar() as progress:
            count = opened.export_augmented(out, fill=fill or "grey", progress=progress)
        lines.append(f"It holds {count:,} edited photos.")
    elif photo_weights:
        opened.export_photo_weights(out, repair=repair, overwrite=force)
    else:
        out = opened.export(out, repair=repair, overwrite=force)
    if written := None if augmented or (photo_weights and repair is None) else opened.results.repair(repair):
        lines += filter(None, [f"It is from repair {written.id}.", opened.pages.outdated_sentence(written)])
        lines += [] if photo_weights else _about(opened, written, out)
    if as_json:
        return terminal.print_json({"path": str(out)} | ({"repair": written.id} if written else {}))
    terminal.say("\n".join([f"Wrote {out}.", *lines]))


def _about(audit: "Audit", repair: "Repair", out: Path) -> list[str]:
    from bystander.models.card import card_path
    from bystander.presentation.release_wording import card_sentence, conclusion_sentence
    from bystander.presentation.wording import in_words
    from bystander.views.releases import judgement_of

    lines = []
    if card := repair.card:
        lines.append(f"{card_sentence(card)} The classes and the rest are in {card_path(out)}.")
    lines += [conclusion_sentence(each) for each in repair.patterns]
    if check := judgement_of(audit, repair):
        lines.append(f"The gate: {check.result}. {in_words(check.reason)}")
    return lines
