"""The gate and the comparison, as jobs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bystander.edits.fills import GREY_FILL
from bystander.errors import BystanderError
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.context import JobContext
from bystander.loading.opening import load_model
from bystander.loading.other_model import model_of_audit, with_weights
from bystander.loading.provenance import describe_model, record_model
from bystander.patterns.jobs import scan_settings
from bystander.patterns.probes import HideProbe
from bystander.patterns.results import TEST_COLUMNS, ScanSummary
from bystander.patterns.selection import Selection
from bystander.patterns.survey import PairTest
from bystander.release.check import judge_model
from bystander.release.comparing import compare_patterns, compare_slices
from bystander.release.options import CheckOptions, CompareOptions
from bystander.release.results import CheckSummary, ComparisonSummary, Judgement
from bystander.repair.measuring import other_fill
from bystander.repair.results import RepairSummary
from bystander.slices.results import SlicingSummary
from bystander.store.folder import AuditFolder
from bystander.verdicts import PAIR, SavedSlice

MAX_COMPARED_PATTERNS = 60


def check(context: JobContext, options: CheckOptions) -> Judgement:
    verdicts, scan, model = context.folder.verdicts, context.folder.scans.latest(), load_model(context)
    if options.weights:
        model = with_weights(model, Path(options.weights))
    accuracy, scanned = measure_accuracy(model, model.answers()), scan.summary(ScanSummary).accuracy if scan else None
    judged = {topic.names for topic in verdicts.standing(PAIR)}
    judgement = judge_model(
        model, accuracy, verdicts.labelled_spurious(), judged, scanned, scan_settings(context), options
    )
    with context.folder.checks.publishing() as result:
        result.write_summary(
            CheckSummary(**dict(record_model(result, context, model)), **dict(judgement), accuracy=accuracy)
        )
    return judgement


def compare(context: JobContext, options: CompareOptions) -> None:
    repair = next((each for each in context.folder.repairs.all() if each.id == options.repair), None)
    if not (repair or options.other):
        raise BystanderError("There is nothing to compare with. Run `bystander mitigate`, or name a checkpoint.")
    path = repair.path / repair.summary(RepairSummary).weights_file if repair else Path(options.other or "")
    audited = load_model(context)
    other = model_of_audit(audited, path) if path.is_dir() else with_weights(audited, path)
    # A repair may have been fitted on val, and may have learnt to read its own fill.
    fill = other_fill(repair.summary(RepairSummary).options.fill) if repair else GREY_FILL
    unseen_only, answers = bool(repair and audited.exposure.scoring.any()), audited.answers()
    allowed = audited.exposure.scoring if unseen_only else np.ones(len(audited.labels), dtype=bool)
    selection = replace(Selection.of(audited, answers, background=True), fill=fill, allowed=allowed)
    patterns = compare_patterns(audited, other, selection, _tests_to_compare(context.folder))
    slices = compare_slices(audited, other, _slices_to_compare(context.folder))
    with context.folder.comparisons.publishing() as result:
        summary = ComparisonSummary(
            **dict(record_model(result, context, audited)),
            name=f"Repair {repair.id}" if repair else path.name,
            repair=options.repair,
            fill=fill,
            unseen_only=unseen_only,
            other_model=describe_model(other),
            accuracy=measure_accuracy(audited, answers),
            other_accuracy=measure_accuracy(other, other.answers(), scoring=audited.exposure.scoring),
            patterns=patterns,
            slices=slices,
        )
        result.write_summary(summary)


def _tests_to_compare(folder: AuditFolder) -> list[PairTest]:
    """The judged pairs first, and then the strongest of the rest."""
    judged = [PairTest(topic.names[0], topic.names[1], HideProbe.name) for topic in folder.verdicts.standing(PAIR)]
    if (scan := folder.scans.latest()) is None:
        return judged
    significant = [
        PairTest(*row) for row in scan.table("patterns").query("significant")[TEST_COLUMNS].itertuples(index=False)
    ]
    pairs = {test.pair for test in judged}
    return [*(test for test in significant if test.pair in pairs), *judged, *significant[:MAX_COMPARED_PATTERNS]]


def _slices_to_compare(folder: AuditFolder) -> list[SavedSlice]:
    slices = folder.verdicts.saved_slices()
    if slicing := folder.slicings.latest():
        members = slicing.table("members").set_index("id")["photos"]
        for found in slicing.summary(SlicingSummary).slices:
            if found.confirmed:
                slices[found.id] = SavedSlice(**dict(found), words=None, photos=members[found.id].tolist())
    return list(slices.values())
