"""Results as tables in the terminal."""

import sys
from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bystander.audit import Audit
from bystander.cli.terminal import command, print_json, printable, say
from bystander.data.synsets import shown_name
from bystander.loading.results import Note
from bystander.patterns.results import TESTED
from bystander.presentation import release_wording, wording
from bystander.release.results import Judgement
from bystander.repair.results import RepairSummary

PIPED_WIDTH = 160


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    columns = (
        Column(header, justify="left" if index < text_columns else "right", overflow="fold")
        for index, header in enumerate(headers)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=PIPED_WIDTH)).print(table)


def print_notes(notes: list[Note]) -> None:
    for note in notes:
        say(wording.note_sentence(note))


def show_patterns(audit: Audit, top: int, as_json: bool) -> None:
    scan = audit.results.current(audit.results.scan(), "scan")
    patterns, summary = audit.review.with_pair_verdicts(scan.pairs), scan.summary
    if as_json:
        if summary.skipped:
            print(printable(summary.skipped), file=sys.stderr)
        return print_json(patterns)
    tested = patterns[patterns["status"] == TESTED]
    say(wording.accuracy_sentence(summary.accuracy))
    print_notes(summary.data.notes)
    if len(tested):
        print_table(
            (
                "Main",
                "Spurious",
                "Probe",
                "Photos",
                "Shift",
                "Flips",
                "Equal area",
                "Control",
                "Significant",
                "Unseen",
                "Verdict",
            ),
            (
                (
                    shown_name(row["main"]),
                    shown_name(row["spurious"]),
                    row["probe"],
                    f"{row['images']} of {row['available']}" if row["sampled"] else row["images"],
                    *(
                        wording.percent(row[key])
                        for key in ("shift", "flip_rate", "equal_area_flip_rate", "control_rate")
                    ),
                    "yes" if row["significant"] else "no",
                    row["on_unseen"] if row["significant"] else "",
                    row["verdict"] or "",
                )
                for row in tested.head(top).to_dict("records")
            ),
            text_columns=3,
        )
    say(wording.scan_sentence(patterns))
    if summary.skipped:
        say(summary.skipped)
    say(f"See the photos: {command('serve', audit.path)}")


def print_judgement(judgement: Judgement) -> None:
    if leaning := release_wording.leaning_sentence(judgement):
        say(leaning)
    for line in release_wording.merged_lines(judgement):
        say(f"{line.result.upper():<13}{line.name}: {line.text}")
    words = release_wording.headline_reason(judgement), release_wording.photos_sentence(judgement)
    say(" ".join([f"Result: {judgement.result}.", *filter(None, words)]))


def print_repair(repair: RepairSummary) -> None:
    assert repair.check
    for pattern in repair.patterns:
        check = repair.check_of(pattern)
        sentences = release_wording.change_sentence(repair, pattern), release_wording.conclusion_sentence(pattern)
        say("\n".join([*filter(None, sentences), wording.strategy_sentence(pattern)]))
        if check:
            print_frame(release_wording.reliance_table(check), text_columns=2)
        print_frame(wording.repair_table(pattern))
        if elsewhere := pattern.elsewhere:
            say(f"On the second test set: {elsewhere.conclusion}. {wording.in_words(elsewhere.reason)}")
            print_frame(wording.repair_table(elsewhere))
    say("The gate, on the repaired weights:")
    print_judgement(repair.check)


def print_frame(table: pd.DataFrame, text_columns: int = 1) -> None:
    if len(table):
        print_table(list(table.columns), table.itertuples(index=False), text_columns)
