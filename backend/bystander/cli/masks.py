"""`find`, `colours`, `refine` and `objects`: masks for data that has none."""

from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Overwrite, name_pairs
from bystander.errors import BystanderError


def find(
    audit: AuditPath,
    names: Annotated[str, typer.Argument(help='Such as "person, ruler, watermark".')],
    threshold: Annotated[float, typer.Option(min=0.02, max=1, help="The detector's least score.")] = 0.1,
    limit: Annotated[int | None, typer.Option(min=1, help="Look in a seeded sample of this many photos.")] = None,
    only_class: Annotated[str | None, typer.Option("--class", help="Look only in this class's photos.")] = None,
    outline: Annotated[bool, typer.Option("--outline", help="Turn the boxes into masks with SAM.")] = False,
    subject: Annotated[
        bool, typer.Option("--subject", help="Every class is a kind of it: test the background.")
    ] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Find objects by name, for the scan to test."""
    with terminal.progress_bar() as progress:
        bystander.open(audit, device=device).find(
            names,
            threshold=threshold,
            limit=limit,
            only_class=only_class,
            outline=outline,
            subject=subject,
            progress=progress,
        )
    objects(audit, as_json=as_json)


def colours(
    audit: AuditPath,
    name: Annotated[str | None, typer.Option(help="What to call the artefact.")] = None,
    pick: Annotated[list[int] | None, typer.Option(help="A group that is the artefact. Repeatable.")] = None,
    groups: Annotated[int, typer.Option(min=2, max=100, help="How many colour groups to make.")] = 64,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Group the photos' colours; then, with --name and --pick, make masks of some groups."""
    from bystander.cli.tables import print_table

    if bool(name) != bool(pick):
        raise BystanderError("Give --name and --pick together, as in --name sticker --pick 3 --pick 7.")
    opened = bystander.open(audit, device=device)
    if name and pick:
        with terminal.progress_bar() as progress:
            opened.paint(name, pick, progress=progress)
        return objects(audit, as_json=as_json)
    with terminal.progress_bar() as progress:
        found = opened.colours(groups, progress=progress)
    rows = [
        (group, found.summary.photo_counts[group], opened.path / "cache" / f"colours-{group}.png")
        for group in found.summary.names
    ]
    for group, _, path in rows:
        found.sheet(group).save(path)
    if as_json:
        return terminal.print_json(
            [{"group": int(group), "photos": count, "examples": str(path)} for group, count, path in rows]
        )
    print_table(("Group", "Photos", "Examples"), rows, text_columns=3)
    terminal.say(f"Next: {terminal.command('colours', audit)} --name NAME --pick GROUP, or use the Objects page.")


def refine(
    audit: AuditPath,
    names: Annotated[str, typer.Argument(help="Comma-separated; all, if left out.")] = "",
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Turn annotated boxes into masks with SAM."""
    with terminal.progress_bar() as progress:
        bystander.open(audit, device=device).refine(names, progress=progress)
    objects(audit, as_json=as_json)


def objects(
    audit: AuditPath,
    reject: Annotated[str | None, typer.Option(metavar="NAME", help="Discard this object's masks.")] = None,
    mask: Annotated[str | None, typer.Option(metavar="ID", help="With --reject or --restore: only this mask.")] = None,
    restore: Annotated[str | None, typer.Option(metavar="NAME", help="Undo --reject.")] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a region, or merge it into another.")
    ] = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Take a merged region apart.")] = None,
    protect: Annotated[str | None, typer.Option(metavar="NAME", help="This region is the class itself.")] = None,
    unprotect: Annotated[str | None, typer.Option(metavar="NAME", help="This one is not, so test it.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the masks as COCO JSON.")] = None,
    force: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """List, change or export the regions and the other model-made masks."""
    from bystander.cli.tables import print_frame

    if mask and not (reject or restore):
        raise BystanderError("--mask names one mask to discard. Add --reject NAME.")
    opened = bystander.open(audit)
    if reject:
        opened.reject(reject, mask)
    if restore:
        opened.reject(restore, mask, undo=True)
    for name, new_name in name_pairs(rename, "--rename", "OLD=NEW"):
        opened.regions.rename(name, new_name)
    if split:
        opened.regions.split(split)
    if protect:
        opened.regions.protect(protect)
    if unprotect:
        opened.regions.protect(unprotect, False)
    if out:
        opened.export_masks(out, overwrite=force)
    made = opened.objects()
    if as_json:
        return terminal.print_json(made)
    print_frame(made, text_columns=2)
    terminal.say(f"Next: {terminal.command('scan', audit)}" if len(made) else "No masks have been made.")
