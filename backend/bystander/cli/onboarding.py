"""`init`, `preflight`, `predict` and `train`."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Base, Device, Overwrite, Pool, name_pairs
from bystander.errors import BystanderError

CLASSES_SHOWN = 30
TRAINED_ON_HELP = "The splits that the model has seen, such as train or train,val; or none, or unknown."


def _guess(words: str) -> Any:
    return typer.Option(help=words, rich_help_panel="Where a guess is wrong")


def _write_settings(
    audit: Path,
    data: Annotated[Path | None, typer.Option(help="Class folders, a table, annotations, a zip, or hf:NAME.")] = None,
    model: Annotated[str | None, typer.Option(help="timm:, torchvision:, hf:, clip:, onnx: or python:.")] = None,
    weights: Annotated[Path | None, typer.Option(help="Your checkpoint.")] = None,
    base: Base = None,
    classes: Annotated[
        str | None, typer.Option(help="A text or JSON file, or a,b,c, in the order of the outputs.")
    ] = None,
    mapped: Annotated[list[str] | None, typer.Option("--map", metavar="OUTPUT=CLASS", help="Repeatable.")] = None,
    task: Annotated[str | None, typer.Option(help="multilabel or multiclass.")] = None,
    trained_on: Annotated[str | None, typer.Option(help=TRAINED_ON_HELP)] = None,
    size: Annotated[int | None, typer.Option(help="The side of the model's input.")] = None,
    resize: Annotated[str | None, typer.Option(help="pad, crop, stretch or border.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A table of classes, where they are not the objects.")] = None,
    images: Annotated[Path | None, typer.Option(help="The photos' folder, where it is elsewhere.")] = None,
    data_format: Annotated[str | None, typer.Option("--format", help="Where it is not recognised.")] = None,
    image_column: Annotated[str | None, _guess("The table's column of photos.")] = None,
    label_column: Annotated[str | None, _guess("The table's column of classes.")] = None,
    class_columns: Annotated[str | None, _guess("Or its columns of yes and no, as a,b,c.")] = None,
    split_column: Annotated[str | None, _guess("Its column of splits; '' for none.")] = None,
    split_names: Annotated[str | None, _guess("What that column's values mean, as 1=train,0=test.")] = None,
    group_column: Annotated[str | None, _guess("Its column of photos that stay together; '' for none.")] = None,
    label_separator: Annotated[str | None, _guess("What parts several classes: space, comma or none.")] = None,
    minus_one: Annotated[str | None, _guess("What a label of -1 means: no or unknown.")] = None,
    blank: Annotated[str | None, _guess("What an empty label means: no or unknown.")] = None,
    annotated_on: Annotated[str | None, _guess("Where EXIF turns a photo: stored or upright.")] = None,
    white_level: Annotated[int | None, _guess("White in photos of more than 8 bits, such as 4095.")] = None,
    weights_key: Annotated[str | None, _guess("The checkpoint's key or prefix, such as state_dict.")] = None,
    scaling: Annotated[str | None, _guess("imagenet, 0..1, -1..1, 0..255 or caffe.")] = None,
    mean: Annotated[str | None, _guess("Of your Normalize, as 0.49,0.48,0.45.")] = None,
    std: Annotated[str | None, _guess("Likewise.")] = None,
    channels: Annotated[str | None, _guess("rgb, bgr, grey, or grey3 for grey in three channels.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace audit.toml, keeping a copy.")] = False,
) -> None:
    from bystander.onboarding.creating import create_audit

    settings: dict[str, Any] = {
        "weights": weights,
        "classes": _classes(classes),
        "class_map": dict(name_pairs(mapped, "--map", "OUTPUT=CLASS")),
    }
    settings |= {"base": base, "task": task, "size": size, "resize": resize}
    settings |= {"weights_key": weights_key, "scaling": scaling, "channels": channels}
    settings |= {"mean": _numbers(mean, "--mean"), "std": _numbers(std, "--std")}
    if model is None and any(settings.values()):
        raise BystanderError("Those options describe a model. Name it with --model, as in --model timm:resnet18.")
    if model and trained_on is None and sys.stdin.isatty():
        trained_on = typer.prompt(f"What was the model trained on? {TRAINED_ON_HELP}", "unknown", err=True)
    table = {"source": model, "trained_on": _splits(trained_on)} | settings if model else None
    reading = {
        "path": data,
        "labels": labels,
        "images": images,
        "format": data_format,
        "image_column": image_column,
        "label_column": label_column,
        "class_columns": class_columns,
        "split_column": split_column,
        "split_names": split_names,
        "group_column": group_column,
        "label_separator": label_separator,
        "minus_one": minus_one,
        "blank": blank,
        "annotated_on": annotated_on,
        "white_level": white_level,
    }
    create_audit(audit, reading, table, force)


def with_init_options(needs_data: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options that write audit.toml, and write it first if any is given."""
    shared = list(inspect.signature(_write_settings).parameters.values())[1:]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def extended(audit: Path, **options: object) -> None:
            given: dict = {each.name: value for each in shared if (value := options.pop(each.name)) != each.default}
            if "data" in given:
                _write_settings(audit, **given)
            elif given or needs_data:
                raise BystanderError(
                    "Name the photos with --data. To change an audit that exists, edit its audit.toml."
                )
            command(audit, **options)

        audit, *own = inspect.signature(command).parameters.values()
        extended.__signature__ = inspect.Signature([audit, *shared, *own])  # type: ignore[attr-defined]
        extended.__annotations__ = _write_settings.__annotations__ | command.__annotations__
        return extended

    return decorate


@with_init_options(needs_data=True)
def init(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT", help="The folder to make.")],
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Write audit.toml, and show the preflight."""
    preflight(audit, device, as_json)


def _classes(typed: str | None) -> Path | list[str] | None:
    if typed is None:
        return None
    is_list = "," in typed or not (Path(typed).suffix or Path(typed).exists())
    return [name.strip() for name in typed.split(",")] if is_list else Path(typed)


def _numbers(typed: str | None, option: str) -> list[float] | None:
    try:
        return [float(each) for each in typed.strip("[]() ").replace(",", " ").split()] if typed else None
    except ValueError as error:
        raise BystanderError(f"{option} takes one number or three, as 0.49,0.48,0.45, and not {typed!r}.") from error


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
        terminal.say(f"Next: {terminal.command('scan' if found.summary.model else 'train', audit)}")


def predict(
    audit: AuditPath,
    pool: Pool = None,
    out: Annotated[Path | None, typer.Option(help="Write the CSV to this file, and not to stdout.")] = None,
    overwrite: Overwrite = False,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Give the model's probability of each class for every photo, as CSV."""
    from bystander.presentation.spreadsheets import as_csv

    opened = bystander.open(audit, device=device)
    if out:
        with terminal.progress_bar() as progress:
            written = opened.export_predictions(out, pool=pool, overwrite=overwrite, progress=progress)
        return terminal.print_json({"predictions": str(written)}) if as_json else terminal.say(f"Wrote {written}.")
    with terminal.progress_bar() as progress:
        predictions = opened.predictions(pool, progress=progress)
    return terminal.print_json(predictions) if as_json else terminal.say(as_csv(predictions).rstrip("\n"))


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
    from bystander.models.results import Accuracy
    from bystander.presentation.wording import accuracy_sentence

    terminal.say(f"Trained {trained['weights']}. {accuracy_sentence(Accuracy(**trained['accuracy']))}")
    terminal.say(f"Next: {terminal.command('scan', audit)}")
