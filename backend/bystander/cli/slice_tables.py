"""Slices as tables in the terminal."""

import pandas as pd

from bystander.audit import Audit
from bystander.cli.tables import print_frame, print_table
from bystander.cli.terminal import command, print_json, say
from bystander.data.synsets import shown_name, words_for
from bystander.presentation import wording

WORST_GROUPS = 5


def show_slices(audit: Audit, top: int, as_json: bool, unconfirmed: bool = False) -> None:
    slices, slicing = audit.slices(), audit.results.slicing()
    assert slicing
    if as_json:
        return print_json(slices)
    listed = slices[slices["confirmed"] | slices["saved"] | slices["verdict"].notna() | unconfirmed]
    if shown := listed.head(top).to_dict("records"):
        print_table(
            ("Id", "Class", "Errors", "Slice", "Mostly said", "Photos", "Accuracy", "Usual", "Confirmed", "Verdict"),
            (
                (
                    row["id"],
                    shown_name(row["label"]),
                    *(row[key] for key in ("side", "caption")),
                    "" if pd.isna(row["mistaken_for"]) else words_for(row["mistaken_for"]),
                    row["size"],
                    wording.percent(row["accuracy"]) + ("*" if wording.is_measured_where_found(row) else ""),
                    wording.percent(row["usual_accuracy"]),
                    "yes" if row["confirmed"] else "no",
                    row["verdict"] or "",
                )
                for row in shown
            ),
            text_columns=5,
        )
        if any(map(wording.is_measured_where_found, shown)):
            say(f"* {wording.TOO_FEW_HELD_OUT}")
    say(wording.slicing_sentence(slices, slicing.summary.too_few))
    if len(listed) < len(slices):
        say(f"See the unconfirmed: {command('slices', audit.path, '--all')}")
    if len(groups := slicing.by_column()):
        say(f"The worst groups by your columns. See all: {command('slices', audit.path, '--columns')}")
        print_frame(wording.slice_column_table(groups.head(WORST_GROUPS)), text_columns=2)
    if count := int(slicing.copies()["stands"].sum()):
        say(f"{wording.copies_sentence(count)} See them: {command('slices', audit.path, '--copies')}")
    say(f"See the photos: {command('serve', audit.path)}")


def show_columns(audit: Audit, top: int, as_json: bool) -> None:
    groups = audit.by_column()
    if as_json:
        return print_json(groups)
    print_frame(wording.slice_column_table(groups.head(top)), text_columns=2)
    say(f"{wording.counted(len(groups), 'group')}, from {wording.counted(groups['column'].nunique(), 'column')}.")


def show_copies(audit: Audit, top: int, as_json: bool) -> None:
    copies = audit.copies()
    if as_json:
        return print_json(copies)
    standing = copies.loc[copies["stands"].eq(True), ["path", "twin_path"]]
    print_frame(standing.head(top).set_axis(["Photo", "Its twin"], axis=1), text_columns=2)
    say(wording.copies_sentence(len(standing)))


def print_concept(classes: pd.DataFrame) -> None:
    print_table(
        ("Class", "Errors", "Photos with it", "Accuracy", "Photos without", "Accuracy"),
        (
            (shown_name(label), side, shown, wording.percent(right), unshown, wording.percent(right_without))
            for label, side, shown, right, unshown, right_without in classes.itertuples(index=False)
        ),
        text_columns=2,
    )
