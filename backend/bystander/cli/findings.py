"""`findings` and `label`."""

from typing import TYPE_CHECKING, Annotated

import typer

import bystander
from bystander.cli import terminal
from bystander.cli.options import AsJson, AuditPath, Top
from bystander.errors import BystanderError

if TYPE_CHECKING:
    from bystander.audit import Audit


def findings(
    audit: AuditPath,
    top: Top = 25,
    minor: Annotated[bool, typer.Option("--all", help="List the minor ones too. JSON always has them.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what the model leans on, the costliest first."""
    show_findings(bystander.open(audit), top, as_json, minor)


def show_findings(audit: "Audit", top: int, as_json: bool, minor: bool = False) -> None:
    from bystander.cli.tables import print_table
    from bystander.presentation import finding_wording as words
    from bystander.presentation.wording import counted, percent

    if as_json:
        return terminal.print_json(audit.findings())
    listed, standing = audit.results.current_findings(), audit.review.standing_as_scanned()
    verdicts = {each.id: next((view.verdict for view in each.verdicts(standing)), None) for each in listed.findings}
    terminal.say(words.opening(listed.source.summary.accuracy, listed.first_fault(standing)))
    if shown := [each for each in listed.findings if each.major or minor or verdicts[each.id]][:top]:
        rows = (
            (
                each.id,
                words.heading(each),
                *((percent(each.cost.usual.value), words.unusual_range(each.cost)) if each.cost else ("", "")),
                each.cost and ("real photos" if each.cost.from_real_photos else "edits"),
                verdicts[each.id] or ("to judge" if each.major else "minor"),
            )
            for each in shown
        )
        print_table(("Id", "Finding", "Right: usual", "Right: unusual (95%)", "From", "Verdict"), rows, text_columns=2)
        terminal.say(words.UNUSUAL_MEANING)
    if folded := len(listed.findings) - len(shown):
        terminal.say(f"{counted(folded, 'more finding')}: {terminal.command('findings', audit.path, '--all')}")
    if not listed.is_measured:
        terminal.say(
            f"These are from an earlier scan. To merge and measure them: {terminal.command('run', audit.path)}"
        )
    terminal.say(f"See the photos: {terminal.command('serve', audit.path)}")
    if waiting := [each.id for each in listed.major if not verdicts[each.id]]:
        terminal.say(
            f"Then judge each: {terminal.command('label', audit.path, '--finding', waiting[0], 'spurious')} (or valid)"
        )


def label(
    audit: AuditPath,
    words: Annotated[list[str], typer.Argument(metavar="[MAIN SPURIOUS] spurious|valid|none")],
    finding: Annotated[
        str | None, typer.Option(metavar="ID", help="Judge a finding, with its pairs and slices.")
    ] = None,
    slice_id: Annotated[str | None, typer.Option("--slice", metavar="ID", help="Judge one slice.")] = None,
    note: Annotated[str | None, typer.Option(help="Why. Your earlier note stays, if left out.")] = None,
    author: Annotated[str | None, typer.Option(help="Defaults to your login name.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record a verdict on a finding, a pair or a slice. `none` withdraws yours."""
    *pair, word = words
    if len(pair) != (0 if slice_id or finding else 2) or (slice_id and finding):
        raise BystanderError(
            "Write --finding ID VERDICT, MAIN SPURIOUS VERDICT, or --slice ID VERDICT. Quote a name that has spaces."
        )
    opened, verdict = bystander.open(audit), None if word.lower() == "none" else word.lower()
    if finding:
        opened.label_finding(finding, verdict, note=note, author=author)
        subject = {"finding": finding}
    elif slice_id:
        opened.label_slice(slice_id, verdict, note=note, author=author)
        subject = {"slice": slice_id}
    else:
        opened.label(pair[0], pair[1], verdict, note=note, author=author)
        subject = {"main": pair[0], "spurious": pair[1]}
    if as_json:
        return terminal.print_json(subject | {"verdict": verdict})
    terminal.say(f"({', '.join(subject.values())}): {verdict or 'verdict withdrawn'}.")
