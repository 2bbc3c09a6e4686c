"""Searching a model as an audit does, for major findings that nobody has judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bystander.causes.cause import STATED_KINDS
from bystander.config import ScanConfig
from bystander.errors import NothingToScan
from bystander.findings.edited_photos import drop_that_costs
from bystander.findings.listing import Listed, list_findings
from bystander.findings.measurement import Meter
from bystander.findings.sources import Search
from bystander.findings.targets import Target
from bystander.patterns.probes import PROBES
from bystander.patterns.sampling import UntilRuledOut
from bystander.patterns.scanning import scan_model
from bystander.patterns.survey import PairTest
from bystander.release.reliance import edit_figures
from bystander.release.results import FAIL, INCONCLUSIVE, PatternCheck
from bystander.verdicts import PAIR, VALID, SavedSlice, Topic, Verdict

ADVICE = "Label it spurious or valid. If `bystander findings` does not list it, audit this checkpoint first."


@dataclass(frozen=True)
class Reviewed:
    """What the audit knows already."""

    scan: ScanConfig
    # With all that the verdicts on whole findings stand for.
    standing: Mapping[Topic, list[Verdict]]
    findings: Sequence[Target]
    slices: Sequence[SavedSlice]


def check_new_findings(
    search: Search, meter: Meter, photos: np.ndarray, reviewed: Reviewed, limit: float, is_audited: bool
) -> list[PatternCheck]:
    """As in any scan, every photo may be edited."""
    patterns, checks = _scanned(meter, photos, reviewed, limit), []
    for listed in list_findings(search, meter, photos, patterns, reviewed.slices, reviewed.findings, limit):
        is_judged = any(Topic.of_names(names) in reviewed.standing for names in listed.finding.own)
        is_valid = [each.verdict for each in listed.finding.verdicts(reviewed.standing)[:1]] == [VALID]
        if listed.finding.major and not (is_judged or is_valid):
            checks.append(_unjudged(listed, limit, is_audited))
    named = {(check.main, check.spurious) for check in checks}
    return checks + [each for each in _without_room(meter, patterns, limit) if (each.main, each.spurious) not in named]


def _scanned(meter: Meter, photos: np.ndarray, reviewed: Reviewed, limit: float) -> pd.DataFrame | None:
    def rule_for(test: PairTest, reach: float) -> UntilRuledOut:
        if not PROBES[test.probe].only_raises:
            return UntilRuledOut(limit / reach)
        drop = drop_that_costs(meter.margins(test.main, [photos if photos.any() else meter.answered] * 2), limit)
        return UntilRuledOut(limit / reach, drop / (meter.separations[test.main] or 1.0))

    settled = {topic.names for topic in reviewed.standing if topic.kind == PAIR}
    try:
        # A model at chance must fail the gate, not stop it.
        return scan_model(meter.model, reviewed.scan, force=True, gate_rule=rule_for, settled=settled).patterns
    except NothingToScan:
        return None


def _unjudged(listed: Listed, limit: float, is_audited: bool) -> PatternCheck:
    """It fails where a person could have judged it. What is new and only estimated may be the class itself."""
    target, cost, edit = listed.lead.target, listed.finding.cost, listed.lead.measurement.surest_edit
    assert cost
    fails = cost.gap.low > limit and (is_audited or target.cause.kind in STATED_KINDS)
    return PatternCheck(
        **edit_figures(edit) if edit else {},
        main=target.main,
        spurious=target.spurious,
        slice=target.slice_id,
        verdict=None,
        cost=cost,
        result=FAIL if fails else INCONCLUSIVE,
        reason=f"It has no verdict, and takes accuracy from {cost.usual.value:.0%} to about {cost.unusual.value:.0%}.",
        advice=ADVICE,
    )


def _without_room(meter: Meter, patterns: pd.DataFrame | None, limit: float) -> list[PatternCheck]:
    """Where most photos have no room for a control, the rest cannot speak for them."""
    if patterns is None:
        return []
    beyond = (patterns["flip_low"] - patterns["control_rate"].fillna(0)) * patterns["reach"]
    rows = patterns[(patterns["compared"] < patterns["images"] / 2) & (beyond > limit)]
    return [
        PatternCheck(
            **{key: row[key] for key in ("main", "spurious", "probe", "images")},
            verdict=None,
            result=INCONCLUSIVE,
            reason=f"It has no verdict, and flips {row['flip_rate']:.0%} of answers, with little room for a control.",
            advice=ADVICE,
        )
        for row in rows.drop_duplicates(["main", "spurious"]).to_dict("records")
        if PROBES[row["probe"]].has_control(meter.selection.survey.cause(row["spurious"]).kind)
    ]
