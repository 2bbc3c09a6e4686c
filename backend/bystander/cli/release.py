"""`compare`, `check`, `report` and `verdicts`."""

from pathlib import Path
from typing import Annotated, Any
from xml.etree import ElementTree

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Device, Overwrite

EXIT_CODES = {"pass": 0, "fail": 1, "not tested": 3}


def compare(
    audit: AuditPath,
    other: Annotated[
        Path | None, typer.Argument(help="A checkpoint or another audit. The latest repair, if left out.")
    ] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Compare the audited model with another, on the same pictures."""
    from bystander.audit import wording
    from bystander.cli.tables import print_frame

    opened = bystander.open(audit, device=device)
    with terminal.progress_bar() as progress:
        opened.compare(other, progress=progress)
    summary = opened.comparisons()[0].summary
    if as_json:
        return terminal.print_json(
            {key: summary.as_json()[key] for key in ("name", "accuracy", "other_accuracy", "patterns", "slices")}
        )
    terminal.say(f"Against {summary.name}. {wording.comparison_sentence(summary)}")
    for table in wording.comparison_tables(summary):
        print_frame(table, text_columns=2)


def check(
    audit: AuditPath,
    weights: Annotated[Path | None, typer.Option(help="The new checkpoint. The audited model, if left out.")] = None,
    verdicts: Annotated[Path | None, typer.Option(help="A verdict file to import first.")] = None,
    limit: Annotated[float, typer.Option(min=0, max=1, help="The most that a pattern may exceed its control.")] = 0.1,
    recall_drop: Annotated[
        float, typer.Option(min=0, max=1, help="The most that Main's recall or balanced accuracy may fall.")
    ] = 0.1,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Gate a release. Exits 1 on a failure, and 3 where a labelled pattern could not be tested."""
    from bystander.audit.export import write_new

    if junit and junit.exists() and junit.suffix.lower() != ".xml":
        raise bystander.BystanderError(f"{junit} already exists, and is no .xml file. Name another for --junit.")
    opened = bystander.open(audit, device=device)
    if verdicts:
        opened.import_verdicts(verdicts)
    with terminal.progress_bar() as progress:
        found = opened.check(weights, limit=limit, recall_drop=recall_drop, progress=progress)
    if junit:
        write_new(junit, _junit(found["patterns"]), overwrite=True)
    if as_json:
        terminal.print_json(found)
    else:
        for each in found["patterns"]:
            terminal.say(f"{each['result'].upper():<11}({each['main']}, {each['spurious']}) {each['reason']}")
        terminal.say(
            f"Result: {found['result']}."
            if found["patterns"]
            else "Result: pass. Nothing is labelled spurious, and no new pattern is over the limit."
        )
    raise typer.Exit(EXIT_CODES[found["result"]])


def _junit(results: list[dict[str, Any]]) -> bytes:
    outcomes = [each["result"] for each in results]
    counts = {"tests": len(results), "failures": outcomes.count("fail"), "skipped": outcomes.count("not tested")}
    suite = ElementTree.Element("testsuite", {"name": "bystander"} | {key: str(count) for key, count in counts.items()})
    for each in results:
        name = terminal.printable(f"{each['main']} with {each['spurious']}")
        case = ElementTree.SubElement(suite, "testcase", classname="bystander.check", name=name)
        if each["result"] != "pass":
            ElementTree.SubElement(case, "failure" if each["result"] == "fail" else "skipped", message=each["reason"])
    return ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)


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
