"""`compare`, `check`, `report` and `verdicts`."""

from pathlib import Path
from typing import Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Overwrite

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def compare(
    audit: AuditPath,
    other: Annotated[
        Path | None, typer.Argument(help="A checkpoint or another audit. The latest repair, if left out.")
    ] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Compare the audited model with another, on the same pictures."""
    from bystander.cli.tables import print_frame, print_judgement
    from bystander.presentation import wording

    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        opened.compare(other, progress=progress)
    summary = opened.comparisons()[0].summary
    if as_json:
        return terminal.print_json(
            {
                key: summary.as_json()[key]
                for key in ("name", "check", "accuracy", "other_accuracy", "patterns", "slices")
            }
        )
    assert summary.check
    print_judgement(summary.check)
    terminal.say(f"Against {summary.name}. {wording.comparison_sentence(summary)}")
    for table in wording.comparison_tables(summary):
        print_frame(table, text_columns=2)


def check(
    audit: AuditPath,
    weights: Annotated[Path | None, typer.Option(help="The new checkpoint. The audited model, if left out.")] = None,
    verdicts: Annotated[Path | None, typer.Option(help="A verdict file to import first.")] = None,
    limit: Annotated[float | None, typer.Option(help="The most accuracy that a cause may cost: 0.1.")] = None,
    recall_drop: Annotated[
        float | None, typer.Option(help="The most that a class's recall may fall, or its false alarms rise: 0.1.")
    ] = None,
    accuracy_drop: Annotated[
        float | None, typer.Option(help="The most that accuracy or mean AP may fall: 0.05.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Gate a release. Exits 1 on a failure, and 3 where it is inconclusive."""
    from bystander.cli.tables import print_judgement
    from bystander.files import write_new
    from bystander.presentation.junit import as_junit, is_junit
    from bystander.release.results import Judgement

    if junit and junit.exists() and junit.suffix.lower() != ".xml" and not is_junit(junit):
        raise bystander.BystanderError(f"{junit} already exists, and is no JUnit file. Name another for --junit.")
    if junit and junit.is_file():
        # A check that is interrupted must not leave an earlier pass behind.
        junit.unlink()
    opened = bystander.open(audit, device=device)
    if verdicts:
        opened.import_verdicts(verdicts)
    with terminal.progress_bar() as progress:
        found = opened.check(
            weights, limit=limit, recall_drop=recall_drop, accuracy_drop=accuracy_drop, progress=progress
        )
    judgement = Judgement.model_validate(found)
    if junit:
        write_new(junit, as_junit(judgement), overwrite=True)
    terminal.print_json(found) if as_json else print_judgement(judgement)
    raise typer.Exit(EXIT_CODES[judgement.result])


def checks(audit: AuditPath, as_json: AsJson = False) -> None:
    """List the gate's latest word on each set of weights."""
    from bystander.cli.tables import print_frame
    from bystander.presentation.release_wording import history_table

    table = bystander.open(audit).checks()
    if as_json:
        return terminal.print_json(table)
    print_frame(history_table(table), text_columns=4) if len(table) else terminal.say("Nothing has been checked yet.")


def report(
    audit: AuditPath,
    out: Annotated[Path | None, typer.Option(help="Defaults to report.html in the audit.")] = None,
    force: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the whole audit as one HTML file."""
    path = bystander.open(audit).report(out, overwrite=force)
    terminal.print_json({"path": str(path)}) if as_json else terminal.say(f"Wrote {path}.")


def verdicts(
    audit: AuditPath,
    source: Annotated[Path | None, typer.Option("--import", help="Add the verdicts of this file.")] = None,
    out: Annotated[Path | None, typer.Option("--export", help="Write all verdicts to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the verdicts, or move them to and from a text file."""
    from bystander.cli.tables import print_frame

    opened = bystander.open(audit)
    lines = []
    if source:
        lines.append(f"Imported {opened.import_verdicts(source):,} new verdicts.")
    if out:
        lines.append(f"Wrote {opened.export_verdicts(out)}.")
    if as_json:
        terminal.print_json(opened.verdicts())
    elif lines or opened.verdicts().empty:
        terminal.say("\n".join(lines) or "No verdict has been given.")
    else:
        print_frame(
            opened.verdicts().drop(columns="kind").fillna({"verdict": "withdrawn", "slice": ""}), text_columns=7
        )
