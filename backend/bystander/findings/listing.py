"""From every kind of cause to the one ranked list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bystander.causes.cause import FACET_KIND
from bystander.findings.candidates import Candidate, find_candidates, significant_edits
from bystander.findings.measurement import Meter
from bystander.findings.merging import Merged, Merger
from bystander.findings.naming import with_directions_named
from bystander.findings.results import Example, Finding, finding_id
from bystander.findings.sources import SOURCES, Search
from bystander.findings.targets import Target
from bystander.statistics import LEVEL
from bystander.verdicts import SavedCause, SavedSlice

EXAMPLES = 6


@dataclass(frozen=True)
class Listed:
    finding: Finding
    lead: Candidate


def list_findings(
    search: Search,
    meter: Meter,
    photos: np.ndarray,
    patterns: pd.DataFrame | None,
    slices: Iterable[SavedSlice],
    judged: Sequence[Target],
    limit: float,
) -> list[Listed]:
    """`photos` are the unseen ones to measure on, `patterns` a scan's, and `judged` the findings with a verdict."""
    meter.model.progress("Listing the findings", 0, 0)
    kept = {(each.cause.kind, each.spurious): each.cause for each in judged if each.cause.detector}
    found = (cause for source in SOURCES.values() for cause in source(search))
    causes = [*(cause for cause in found if (cause.kind, cause.name) not in kept), *kept.values()]
    edits = significant_edits(patterns)
    causes = with_directions_named(search, meter, photos, causes, edits)
    candidates = find_candidates(search, meter, photos, causes, edits, slices)
    merger = Merger(meter, limit, LEVEL / max(len(causes), len(candidates), 1))
    merged = merger.merged(candidates, {each.topic for each in judged})
    return [Listed(_as_finding(each, meter, search.clip), each.lead) for each in merged]


def with_earlier_ids(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """A finding keeps its id though another of its causes has come to lead it. No two get the same."""
    waiting, taken, renumbered = {each.id: each for each in earlier}, set[str](), []
    own_ids = {each.id for each in findings}
    for finding in findings:
        same = (
            each.id
            for each in (waiting.values() if finding.id not in waiting and finding.major else ())
            if each.id not in own_ids | taken
            and {*each.cause_keys[:1], *finding.cause_keys[:1]} & {*each.cause_keys} & {*finding.cause_keys}
        )
        chosen = next(same, finding.id)
        while chosen in taken:
            chosen = finding_id(chosen, finding.classes[0])
        taken.add(chosen)
        renumbered.append(finding.model_copy(update={"id": chosen}))
    return renumbered


def _as_finding(merged: Merged, meter: Meter, clip: str | None) -> Finding:
    lead, model = merged.lead, meter.model
    target, measured, cause = lead.target, lead.measurement, lead.target.cause
    main = target.main if model.task == "multilabel" else None
    taught = target.known & model.exposure.fitting
    sides = [(taught if taught.any() else target.known) & flags for flags in (target.in_classes, ~target.in_classes)]
    return Finding(
        id=finding_id(lead.key, main),
        name=cause.name,
        cause=SavedCause(
            kind=cause.kind,
            classes=list(target.classes),
            usual=target.usual,
            key=cause.key,
            detector=cause.detector,
            clip=clip if cause.kind == FACET_KIND else None,
            cost=measured.cost,
        ),
        major=merged.major,
        own=lead.topics,
        also=list(dict.fromkeys(each.target.spurious for each in merged.others if each.target.spurious != cause.name)),
        covers=[names for each in merged.others for names in each.topics if names not in lead.topics],
        cause_keys=[f"{each.key} {main}" for each in (lead, *merged.others)],
        edit=measured.surest_edit.test if measured.surest_edit else None,
        shares=(cause.present[sides[0]].mean(), cause.present[sides[1]].mean()) if all(map(np.any, sides)) else None,
        examples=_examples(lead, meter),
        typical=model.data.digests[
            meter.selection.survey.in_order(target.in_classes & cause.present)[:EXAMPLES]
        ].tolist(),
    )


def _examples(lead: Candidate, meter: Meter) -> list[Example]:
    """The model's worst of each side in turn."""
    real, target, model = lead.measurement.real, lead.target, meter.model
    assert real.said.margins is not None
    rows = np.flatnonzero(real.unusual & real.photos)
    rows = rows[np.argsort(real.said.margins[rows], kind="stable")]
    is_first_side = real.sides[rows] == 0
    turns = np.where(is_first_side, is_first_side.cumsum(), (~is_first_side).cumsum())
    rows = rows[np.lexsort((turns, real.said.right[rows]))][:EXAMPLES]
    answers, examples = model.top_outputs(meter.logits[rows]), []
    for at, row in enumerate(rows.tolist()):
        label, is_right = target.main if target.has_main[row] else None, bool(real.said.right[row])
        said = target.main if is_right == bool(label) else None
        if answers is not None:
            label, said = min(model.data.photos[row].sample.labels, default=None), str(answers[at])
        photo, has_cause = model.data.photos[row].digest, bool(target.present[row])
        examples.append(Example(photo=photo, label=label, said=said, has_cause=has_cause, is_right=is_right))
    return examples
