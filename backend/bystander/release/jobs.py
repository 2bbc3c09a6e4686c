"""The gate and the comparison, as jobs."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bystander.config import CheckConfig
from bystander.errors import BystanderError
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.other_model import model_of_audit, with_weights
from bystander.loading.provenance import describe_model, record_model
from bystander.models.card import read_card
from bystander.patterns.jobs import scan_settings
from bystander.patterns.probes import HideProbe
from bystander.patterns.results import TEST_COLUMNS
from bystander.patterns.survey import PairTest
from bystander.release.comparing import compare_patterns, compare_slices
from bystander.release.judging import Standards, gate_photos, judge
from bystander.release.options import CheckOptions, CompareOptions
from bystander.release.results import CheckSummary, ComparisonSummary, Judgement, Measured, StoredWeights
from bystander.release.targets import NoSuchPair, Target, targets_of
from bystander.slices.jobs import attribute_finder
from bystander.slices.results import SlicingSummary
from bystander.store.folder import AuditFolder
from bystander.store.results import Damaged
from bystander.verdicts import PAIR, Baseline, SavedSlice

MAX_COMPARED_PATTERNS = 60


def check(context: JobContext, options: CheckOptions) -> Judgement:
    limits = context.config.check.model_copy(update=options.model_dump(exclude={"weights"}, exclude_none=True))
    audited = load_model(context)
    model = _with_card(context.folder, with_weights(audited, Path(options.weights)) if options.weights else audited)
    judgement = judge_model(context, model, audited if options.weights else None, limits)
    with context.folder.checks.publishing() as result:
        accuracy = measure_accuracy(model, model.answers())
        result.write_summary(
            CheckSummary(**dict(record_model(result, context, model)), **dict(judgement), accuracy=accuracy)
        )
    return judgement


def compare(context: JobContext, options: CompareOptions) -> None:
    repair = next((each for each in context.folder.repairs.all() if each.id == options.repair), None)
    if not (repair or options.other):
        raise BystanderError("There is nothing to compare with. Run `bystander mitigate`, or name a checkpoint.")
    path = repair.path / repair.summary(StoredWeights).weights_file if repair else Path(options.other or "")
    audited = load_model(context)
    other = _with_card(context.folder, model_of_audit(audited, path) if path.is_dir() else with_weights(audited, path))
    judgement, photos = (
        judge_model(context, other, audited, context.config.check),
        gate_photos(other, audited),
    )
    patterns = compare_patterns(audited, other, _tests_to_compare(context.folder), photos, judgement)
    slices = compare_slices(audited, other, _slices_to_compare(context.folder), judgement)
    with context.folder.comparisons.publishing() as result:
        summary = ComparisonSummary(
            **dict(record_model(result, context, audited)),
            name=f"Repair {repair.id}" if repair else path.name,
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


def judge_model(context: JobContext, model: LoadedModel, audited: LoadedModel | None, limits: CheckConfig) -> Judgement:
    """Against the audit's verdicts. `audited` is None where `model` is the audited one."""
    verdicts, missing = context.folder.verdicts, []
    targets: list[Target] = []
    # Which photos show a slice is settled on the audited model's splits, so it is the same for every checkpoint.
    attribute_of = attribute_finder(context, audited or model)
    for verdict in verdicts.labelled_spurious():
        try:
            targets += targets_of(model, verdict, attribute_of)
        except NoSuchPair:
            missing.append(verdict)
    judged = {topic.names for topic in verdicts.standing(PAIR)}
    baselines = _baselines(context.folder, {target.saved.model for target in targets})
    return judge(model, audited, Standards(limits, scan_settings(context), targets, missing, judged, baselines))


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
                return replace(model, card=read_card(repair.path / stored.weights_file))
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
    if slicing := folder.slicings.latest():
        members = slicing.table("members").set_index("id")["photos"]
        for found in slicing.summary(SlicingSummary).slices:
            if found.confirmed:
                slices[found.id] = SavedSlice(**dict(found), words=None, photos=members[found.id].tolist())
    return list(slices.values())
