"""`init`, `preflight` and `train`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, name_pairs
from bystander.errors import BystanderError

CLASSES_SHOWN = 30
TRAINED_ON_HELP = "The splits that the model has seen, such as train or train,val; or none, or unknown."


def init(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT", help="The folder to make.")],
    data: Annotated[Path, typer.Option(help="A folder or file of COCO, VOC, YOLO, Labelme, class folders or CSV.")],
    model: Annotated[str | None, typer.Option(help="timm:, torchvision:, hf:, clip:, onnx: or python:.")] = None,
    weights: Annotated[Path | None, typer.Option(help="Your checkpoint.")] = None,
    classes: Annotated[str | None, typer.Option(help="A text file, or a,b,c, in the order of the outputs.")] = None,
    mapped: Annotated[list[str] | None, typer.Option("--map", metavar="OUTPUT=CLASS", help="Repeatable.")] = None,
    task: Annotated[str | None, typer.Option(help="multilabel or multiclass.")] = None,
    trained_on: Annotated[str | None, typer.Option(help=TRAINED_ON_HELP)] = None,
    size: Annotated[int | None, typer.Option(help="The side of the model's input.")] = None,
    resize: Annotated[str | None, typer.Option(help="pad, crop or stretch.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A CSV of classes, where they are not the objects.")] = None,
    images: Annotated[Path | None, typer.Option(help="The photos' folder, where it is elsewhere.")] = None,
    data_format: Annotated[str | None, typer.Option("--format", help="Where it is not recognised.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace audit.toml, keeping a copy.")] = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Write audit.toml, and show the preflight."""
    from bystander.onboarding.creating import create_audit

    settings: dict[str, Any] = {
        "weights": weights,
        "classes": _classes(classes),
        "class_map": dict(name_pairs(mapped, "--map", "OUTPUT=CLASS")),
    }
    settings |= {"task": task, "size": size, "resize": resize}
    if model is None and any(settings.values()):
        raise BystanderError("Those options describe a model. Name it with --model, as in --model timm:resnet18.")
    if model and trained_on is None and sys.stdin.isatty():
        trained_on = typer.prompt(f"What was the model trained on? {TRAINED_ON_HELP}", "unknown", err=True)
    table = {"source": model, "trained_on": _splits(trained_on)} | settings if model else None
    create_audit(audit, {"path": data, "labels": labels, "images": images, "format": data_format}, table, force)
    preflight(audit, device, as_json)


def _classes(typed: str | None) -> Path | list[str] | None:
    if typed is None:
        return None
    is_list = "," in typed or not (Path(typed).suffix or Path(typed).exists())
    return [name.strip() for name in typed.split(",")] if is_list else Path(typed)


def _splits(typed: str | None) -> list[str] | None:
    words = (typed or "unknown").lower().replace(",", " ").split()
    return None if words == ["unknown"] else [] if words == ["none"] else words


def preflight(audit: AuditPath, device: Device = None, as_json: AsJson = False) -> None:
    """Check the model and the data on a sample."""
    from bystander.cli.tables import print_frame

    with terminal.progress_bar() as progress:
        found = bystander.open(audit, device=device).preflight(progress=progress)
    if as_json:
        terminal.print_json(found.summary.as_json() | {"photos": str(found.photos)})
    else:
        classes = found.classes()
        print_frame(classes.head(CLASSES_SHOWN))
        if len(classes) > CLASSES_SHOWN:
            terminal.say(f"{len(classes) - CLASSES_SHOWN:,} more classes are in --json.")
        terminal.say("\n".join([*found.sentences(), f"Photos as the model sees them: {found.photos}"]))
    if found.problem:
        raise BystanderError(found.problem)
    if not as_json:
        verb = "train" if not found.summary.model else "scan" if found.summary.data.objects else "slice"
        terminal.say(f"Next: {terminal.command(verb, audit)}")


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
    from bystander.models.results import Accuracy

    terminal.say(f"Trained {trained['weights']}. {accuracy_sentence(Accuracy(**trained['accuracy']))}")
    terminal.say(f"Next: {terminal.command('scan' if trained['objects'] else 'slice', audit)}")
