"""The gate and the comparison, as jobs."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bystander.config import FILE_NAME, CheckConfig
from bystander.errors import BystanderError
from bystander.eta import portion
from bystander.files import file_digest
from bystander.findings.jobs import confirmed_slices, judged_findings, search_of
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.causes import why_regions_are_missing
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.other_model import model_of_audit, with_weights
from bystander.loading.provenance import describe_model, record_model
from bystander.models.card import read_card_beside
from bystander.patterns.jobs import scan_settings
from bystander.patterns.probes import HideProbe
from bystander.patterns.results import TEST_COLUMNS
from bystander.patterns.survey import PairTest
from bystander.release.comparison import compare_patterns, compare_slices
from bystander.release.judging import Standards, gate_photos, judge
from bystander.release.new_findings import Reviewed
from bystander.release.options import CheckOptions, CompareOptions
from bystander.release.results import CheckSummary, ComparisonSummary, Judgement, Measured, StoredWeights
from bystander.slices.results import SlicingSummary
from bystander.store.folder import AuditFolder
from bystander.store.inputs import stamp_inputs
from bystander.store.results import Damaged, Result
from bystander.store.weights import whole_weights
from bystander.verdicts import PAIR, Baseline, SavedSlice, deciding_words, with_covered

MAX_COMPARED_PATTERNS = 60


def check(context: JobContext, options: CheckOptions) -> Judgement:
    stated = options.model_dump(include=set(CheckConfig.model_fields), exclude_none=True)
    limits = context.config.check.model_copy(update=stated)
    name, weights = _named_weights(context.folder, options.repair, options.weights) or (None, None)
    audited = load_model(context)
    model = _with_card(context.folder, with_weights(audited, weights) if weights else audited)
    judgement = judge_model(context, model, audited if weights else None, limits)
    with context.folder.checks.publishing() as result:
        _record_other(result, context, audited)
        accuracy = measure_accuracy(model, model.answers())
        result.write_summary(
            CheckSummary(**dict(record_model(result, context, model)), **dict(judgement), accuracy=accuracy, name=name)
        )
    _drop_earlier_checks(context.folder, model.classifier.digest)
    return judgement


def _drop_earlier_checks(folder: AuditFolder, digest: str) -> None:
    """One is kept for each set of weights."""
    for result in folder.checks.all()[1:]:
        if result.is_intact(Measured) and result.summary(Measured).model.digest == digest:
            shutil.rmtree(result.path)


def compare(context: JobContext, options: CompareOptions) -> None:
    if not (named := _named_weights(context.folder, options.repair, options.other)):
        raise BystanderError("There is nothing to compare with. Run `bystander mitigate`, or name a checkpoint.")
    name, path = named
    audited = load_model(context)
    other = _with_card(context.folder, model_of_audit(audited, path) if path.is_dir() else with_weights(audited, path))
    with portion(0.4):
        judgement = judge_model(context, other, audited, context.config.check)
    photos = gate_photos(other, audited)
    patterns = compare_patterns(audited, other, _tests_to_compare(context.folder), photos, judgement)
    slices = compare_slices(audited, other, _slices_to_compare(context.folder), judgement)
    with context.folder.comparisons.publishing() as result:
        _record_other(result, context, other, *([path / FILE_NAME] if path.is_dir() else []))
        summary = ComparisonSummary(
            **dict(record_model(result, context, audited)),
            name=name,
            repair=options.repair,
            check=judgement,
            unseen_only=bool(judgement.on_unseen),
            other_model=describe_model(other),
            accuracy=measure_accuracy(audited, audited.answers(), scoring=photos),
            other_accuracy=measure_accuracy(other, other.answers(), scoring=photos),
            patterns=patterns,
            slices=slices,
        )
        result.write_summary(summary)


def _named_weights(folder: AuditFolder, repair: int | None, other: str | None) -> tuple[str, Path] | None:
    if repair is None:
        return (Path(other).name, Path(other)) if other else None
    result = folder.repairs.numbered(repair, "repair")
    stored = result.summary(StoredWeights)
    return f"Repair {repair}", whole_weights(result.path / stored.weights_file, stored.weights_sha256)


def _record_other(result: Result, context: JobContext, other: LoadedModel, *more: Path) -> None:
    """A result of two models is out of date once either has changed."""
    digests = other.file_digests | {path: file_digest(path) for path in more}
    result.write_table("other_inputs", stamp_inputs(digests, context.folder.path, context.began_ns))


def judge_model(context: JobContext, model: LoadedModel, audited: LoadedModel | None, limits: CheckConfig) -> Judgement:
    """Against the audit's verdicts. `audited` is None where `model` is the audited one."""
    folder, verdicts = context.folder, context.folder.verdicts
    slicing = next((each for each in folder.slicings.all()[:1] if each.is_intact(SlicingSummary, "members")), None)
    # Which photos show a slice is settled on the audited model's splits, so it is the same for every checkpoint.
    search = replace(search_of(context, audited or model, slicing), model=model)
    standing, labelled = verdicts.standing(), verdicts.labelled_spurious()
    covered = with_covered(standing, folder.regions.former_names())
    reviewed = Reviewed(scan_settings(context), covered, judged_findings(folder, search), confirmed_slices(slicing))
    baselines = _baselines(folder, {(each.details or {}).get("model") for each in labelled})
    unsearched = why_regions_are_missing(context, model.data)
    judgement = judge(search, audited, Standards(limits, reviewed, labelled, baselines, unsearched))
    return judgement.model_copy(update={"verdicts": deciding_words(standing), "configured": context.config.check})


def _baselines(folder: AuditFolder, judged_models: set[str | None]) -> list[Baseline]:
    """Of the models that the spurious verdicts were given on, and of the last that was judged, or else scanned."""
    if baselines := folder.verdicts.baselines():
        return [each for each in baselines.values() if each.model in {*judged_models, list(baselines)[-1]}]
    for results in (folder.scans, folder.slicings):
        if result := results.latest():
            summary = result.summary(Measured)
            return [Baseline(model=summary.model.digest, accuracy=summary.accuracy)]
    return []


def _with_card(folder: AuditFolder, model: LoadedModel) -> LoadedModel:
    """One of this audit's repairs is known by its digest, though its file has been parted from its card."""
    for repair in folder.repairs.all():
        with suppress(Damaged):
            stored = repair.summary(StoredWeights)
            if stored.repaired_digest == model.classifier.digest:
                return replace(model, card=read_card_beside(repair.path / stored.weights_file))
    return model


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
    slices |= {each.id: each for each in confirmed_slices(folder.slicings.latest())}
    return list(slices.values())
