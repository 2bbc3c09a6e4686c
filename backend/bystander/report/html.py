"""The report: one HTML file with its pictures inside."""

import base64
import io
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from bystander.data.geometry import Frame
from bystander.data.synsets import words_for
from bystander.errors import BystanderError
from bystander.files import first_bytes, write_new
from bystander.findings.results import Finding
from bystander.patterns.results import TESTED
from bystander.presentation import finding_wording, release_wording, wording
from bystander.presentation.evidence_wording import Bars, bars_of, view_answer, view_name
from bystander.records import now
from bystander.statistics import MIN_IMAGES
from bystander.store.results import Damaged
from bystander.verdicts import SLICE, Topic, Verdict
from bystander.views.pictures import case_pictures, finding_case
from bystander.views.releases import checked_name, judgement_of
from bystander.views.results import ResultView, Scan
from bystander.views.slicing import Slicing
from bystander.views.summary import AuditSummary

if TYPE_CHECKING:
    from bystander.audit.audit import Audit

MARK = b'<meta name="generator" content="Bystander">'
# These keep the file under 10 MB, however large the audit.
PICTURED_PATTERNS, PICTURED_SLICES, MAX_ROWS, MAX_REPAIRS, MAX_NOTE = 30, 15, 500, 3, 1000
PICTURE_SIDE, PICTURES_PER_SLICE, PICTURED_FINDINGS = 192, 6, 10

Standing = Mapping[Topic, list[Verdict]]


@dataclass(frozen=True)
class _Evidence:
    row: Mapping[Hashable, object]
    # Each as its source and its caption.
    pictures: list[tuple[str, str]]
    verdicts: list[Verdict]
    bars: Bars | None = None


@dataclass(frozen=True)
class _Section:
    sentence: str
    findings: list[_Evidence]


@dataclass(frozen=True)
class _PatternSection(_Section):
    # Why pairs were not tested, and how many for each cause.
    causes: list[tuple[str, int]]
    sampled: int
    # The untested pairs with the most photos.
    nearly: pd.DataFrame


def write_report(audit: "Audit", path: Path, overwrite: bool) -> Path:
    is_ours = path.is_file() and MARK in first_bytes(path)[:500]
    return write_new(path, render_report(audit).encode(), overwrite or is_ours)


def render_report(audit: "Audit") -> str:
    scan, slicing, repairs = audit.results.scan(), audit.results.slicing(), audit.repairs()[:MAX_REPAIRS]
    if (result := scan or slicing or next(iter(repairs), None)) is None:
        raise BystanderError(f"{audit.path} has nothing to report yet. Run `bystander scan` or `bystander slice`.")
    environment = Environment(loader=PackageLoader("bystander.report", "."), autoescape=True, undefined=StrictUndefined)
    views: dict[str, ResultView | None] = {"scan": scan, "slices": slicing, "latest repair": next(iter(repairs), None)}
    views |= {
        "release check": (check := audit.results.check()),
        "comparison": (comparison := next(iter(audit.comparisons()), None)),
    }
    standing, verdicts = audit.review.standing_as_scanned(), audit.verdicts()
    return environment.get_template("report.html.j2").render(
        wording=wording,
        release=release_wording,
        name=audit.path.name,
        made=f"{now()[:16].replace('T', ' ')} UTC, by Bystander {version('bystander')}",
        summary=result.summary,
        standing=(summary := AuditSummary(audit, scan, slicing)),
        words=finding_wording,
        findings=[
            (each, _finding_pictures(summary, scan, each) if at < PICTURED_FINDINGS else [])
            for at, each in enumerate(summary.findings[:MAX_ROWS])
        ],
        gate_on=partial(judgement_of, audit),
        history=release_wording.history_table(audit.checks()),
        outdated=audit.pages.outdated_sentence,
        damaged=audit.results.damaged_repairs(),
        stale={name: changes for name, view in views.items() if view and (changes := _changes(audit, view))},
        scan=scan and _patterns(scan, standing),
        slices=slicing and _slices(audit, slicing, standing),
        objects=audit.objects(),
        verdicts=verdicts.drop(columns="slice")
        .fillna({"verdict": "withdrawn"})
        .assign(main=verdicts["main"].map(words_for), time=[each[:16].replace("T", " ") for each in verdicts["time"]])
        .iloc[::-1],
        repairs=repairs,
        comparison=comparison,
        check=check,
        checked_name=check and checked_name(check),
        max_rows=MAX_ROWS,
        max_note=MAX_NOTE,
    )


def _changes(audit: "Audit", view: ResultView) -> list[str]:
    try:
        return audit.results.changes(view)
    except Damaged:
        return ["the record of its inputs"]


def _embedded(frame: Frame) -> str:
    image, buffer = Image.fromarray(frame), io.BytesIO()
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    image.save(buffer, "JPEG", quality=78)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _pictures(scan: Scan, cases: pd.DataFrame) -> list[tuple[str, str]]:
    return [
        (_embedded(frame), f"{view_name(view, case)}\n{view_answer(view, case)[0]}")
        for case, frames in case_pictures(scan, cases, ("original", "edited", "control"))
        for view, frame in frames.items()
    ]


def _finding_pictures(summary: AuditSummary, scan: Scan | None, finding: Finding) -> list[tuple[str, str]]:
    """Real unusual photos, and then an edited one."""
    assert summary.listed
    case, frames = finding_case(scan, finding) or ({}, {})
    real = [
        (
            _embedded(summary.listed.source.picture(each.photo)),
            "\n".join(finding_wording.example_caption(finding, each)),
        )
        for each in finding.examples[: PICTURES_PER_SLICE - len(frames)]
    ]
    return real + [
        (_embedded(frame), f"{view_name(view, case)}\n{view_answer(view, case)[0]}") for view, frame in frames.items()
    ]


def _patterns(scan: Scan, standing: Standing) -> _PatternSection:
    pairs = scan.pairs
    judged = pd.Series([Topic.pair(*pair) in standing for pair in zip(pairs["main"], pairs["spurious"], strict=True)])
    shown_already = pairs.groupby(["main", "spurious"])["significant"].transform("any")
    is_first = ~pairs.duplicated(["main", "spurious"])
    found = pairs[pairs["significant"] | (judged & is_first & ~shown_already)].head(MAX_ROWS)
    findings = []
    for place, row in enumerate(found.to_dict("records")):
        verdicts = standing.get(Topic.pair(row["main"], row["spurious"]), [])
        if place < PICTURED_PATTERNS and row["status"] == TESTED:
            cases = scan.ranked_cases(row)
            findings.append(_Evidence(row, _pictures(scan, cases.head(2)), verdicts, bars_of(row, cases)))
        else:
            findings.append(_Evidence(row, [], verdicts))
    untested = pairs[pairs["status"] != TESTED]
    too_few = f"not tested: too few usable images; {MIN_IMAGES} are needed"
    causes = Counter(untested["status"].where(untested["images"] >= MIN_IMAGES, too_few))
    return _PatternSection(
        sentence=wording.scan_sentence(pairs),
        findings=findings,
        causes=causes.most_common(),
        sampled=int(pairs["sampled"].sum()),
        nearly=untested[untested["images"] > 0]
        .nlargest(30, "images")[["main", "spurious", "probe", "images"]]
        .replace({"main": {name: words_for(name) for name in scan.summary.model.classes}}),
    )


def _slices(audit: "Audit", slicing: Slicing, standing: Standing) -> _Section:
    slices = audit.review.with_slice_verdicts(slicing.slices())
    found = slices[slices["confirmed"].eq(True) | slices["verdict"].notna()].head(MAX_ROWS)
    findings = [
        _Evidence(
            row=row,
            pictures=[
                (_embedded(slicing.picture(photo)), "")
                for photo in row["photos"][:PICTURES_PER_SLICE]
                if place < PICTURED_SLICES and photo in slicing.photos.index
            ],
            verdicts=standing.get(Topic(SLICE, (row["id"],)), []),
        )
        for place, row in enumerate(found.to_dict("records"))
    ]
    return _Section(wording.slicing_sentence(slices, slicing.summary.too_few), findings)
