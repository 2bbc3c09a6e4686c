"""The release gate: a scan of a checkpoint, held against the saved verdicts."""

from collections.abc import Collection, Sequence

import numpy as np

from bystander.config import ScanConfig
from bystander.edits.photo_set import BACKGROUND
from bystander.loading.model import LoadedModel
from bystander.loading.results import Accuracy
from bystander.models.answers import Answers
from bystander.patterns.evidence import rank_pairs
from bystander.patterns.probes import AlarmProbe, HideProbe, SwapProbe
from bystander.patterns.scanning import NothingToScan, scan_model
from bystander.patterns.survey import PairTest
from bystander.release.gate import Labelled, Rates, judge, judge_slice, overall
from bystander.release.options import CheckOptions
from bystander.release.results import Judgement, PatternCheck
from bystander.slices.cohorts import MISSES
from bystander.statistics import difference, rate
from bystander.verdicts import PAIR, PairDetails, SavedSlice, Verdict


def judge_model(
    model: LoadedModel,
    accuracy: Accuracy,
    labelled: Sequence[Verdict],
    judged: Collection[tuple[str, ...]],
    scanned: Accuracy | None,
    settings: ScanConfig,
    options: CheckOptions,
) -> Judgement:
    """`scanned` is the stored scan's accuracy, for verdicts that were given before there was one."""
    pairs = []
    for verdict in (verdict for verdict in labelled if verdict.topic.kind == PAIR):
        (main, spurious), saved = verdict.topic.names, PairDetails.model_validate(verdict.details or {})
        earlier = scanned.of_class(main) if scanned and saved.recall is None else saved
        pairs.append(
            Labelled(main, spurious, _probes(spurious, saved), Rates.of(earlier), Rates.of(accuracy.of_class(main)))
        )
    tests = [PairTest(pair.main, pair.spurious, probe) for pair in pairs for probe in pair.probes]
    background = settings.background or any(pair.spurious == BACKGROUND for pair in pairs)
    try:
        # A model at chance must fail the gate, not stop it.
        patterns = scan_model(model, ScanConfig(background=background), tests, force=True).patterns
    except NothingToScan:
        patterns = rank_pairs({}, [])
    results, answers = judge(patterns, pairs, judged, options.limit, options.recall_drop), model.answers()
    slices = [SavedSlice.model_validate(verdict.details) for verdict in labelled if verdict.topic.kind != PAIR]
    results += [_slice_result(model, answers, saved, options) for saved in slices]
    return Judgement(result=overall(results), limit=options.limit, recall_drop=options.recall_drop, patterns=results)


def _probes(spurious: str, saved: PairDetails) -> list[str]:
    plain = SwapProbe.name if spurious == BACKGROUND else HideProbe.name
    return saved.probes if saved.probes and saved.probes != [AlarmProbe.name] else [plain, *saved.probes]


def _slice_result(model: LoadedModel, answers: Answers, saved: SavedSlice, options: CheckOptions) -> PatternCheck:
    if saved.label in model.outputs.classes:
        column, wanted = model.outputs.classes.index(saved.label), saved.side == MISSES
        cohort = (model.labels[:, column] == wanted) & model.exposure.confirming
        member, correct = np.isin(model.data.digests, saved.photos), answers.detected[:, column] == wanted
        if (cohort & member).any() and (cohort & ~member).any():
            own, rest = (
                rate(correct[flags], model.data.groups[flags]) for flags in (cohort & member, cohort & ~member)
            )
            # A repair trades the easy photos for the hard ones, so the two count alike.
            fell = (saved.balanced_accuracy or 0) - (own.value + rest.value) / 2
            measured, fell = int((cohort & member).sum()), fell if fell > options.recall_drop else 0
            return judge_slice(
                saved.label, saved.caption, measured, options.limit, difference(rest, own), own.value, fell
            )
    return judge_slice(saved.label, saved.caption, 0, options.limit)
