"""The repair and the export of its edited photos, as jobs."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bystander.config import DataConfig
from bystander.data.formats.recognise import recognise
from bystander.errors import BystanderError
from bystander.eta import in_portions, long_step, portion
from bystander.files import file_digest, write_text
from bystander.findings.jobs import search_of
from bystander.findings.targets import NoSuchPair, Target, targets_of
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import line_up, load_model, read_annotations
from bystander.loading.other_model import with_weights
from bystander.loading.provenance import record_model
from bystander.models.card import METADATA_KEY, Card, card_path
from bystander.models.checkpoint import SAFETENSORS, TORCH_SUFFIXES, Checkpoint
from bystander.models.classifier import Classifier
from bystander.models.pretrained import find_pretrained
from bystander.patterns.results import ScanSummary
from bystander.release.jobs import judge_model
from bystander.release.results import Judgement
from bystander.repair.augmenting import plan_of, splits_of
from bystander.repair.conclusion import GateOnRepair, conclude
from bystander.repair.edited_photos import write_edited_photos
from bystander.repair.head_parts import repairable_head
from bystander.repair.ladder import Ladder
from bystander.repair.mitigating import (
    as_stored,
    card_of,
    choice_facts,
    climbed,
    photo_weights,
)
from bystander.repair.options import AugmentOptions, MitigateOptions
from bystander.repair.problem import mix_weights
from bystander.repair.results import (
    PatternScores,
    RepairedPattern,
    RepairSettings,
    RepairSummary,
    TargetFacts,
)
from bystander.repair.rungs.rung import classifier_of
from bystander.repair.scorer import RepairScorer
from bystander.verdicts import Topic, Verdict


def mitigate(context: JobContext, options: MitigateOptions) -> None:
    stated_budget = context.config.repair.budget if options.budget is None else options.budget
    labelled, limits = labelled_spurious(context), context.config.check
    other_data = DataConfig(**recognise(Path(options.also_score))) if options.also_score else None
    model = load_model(context)
    repairable_head(model)
    targets = targets_for(context, model, labelled)
    pretrained = find_pretrained(model.classifier, model.config, context.folder.path, options.base)
    with portion(0.5):
        ladder = climbed(model, targets, options, pretrained, stated_budget)
    repairs = [each.best for each in ladder.trials]
    classifiers = {"before": model.classifier, "control": classifier_of(repairs, True), "after": classifier_of(repairs)}
    checkpoint, classifiers["after"] = as_stored(model, classifiers["after"])
    scorer = RepairScorer(model, classifiers)
    elsewhere = _scored_elsewhere(context, model, other_data, classifiers, labelled, targets) if other_data else None
    with context.folder.repairs.publishing() as result:
        weights = _write_weights(result.path, model, checkpoint, card_of(model, classifiers["after"], repairs))
        # From the file, so that what is judged is what `export` hands out.
        repaired = with_weights(model, weights)
        with portion(0.85):
            judgement = judge_model(context, repaired, model, limits)
        patterns, changed = _scored(scorer, ladder, judgement, _known_pairs(context), elsewhere)
        result.write_table("answers", changed)
        result.write_table("weights", photo_weights(model, repairs))
        summary = RepairSummary(
            **dict(record_model(result, context, model)),
            labelled=[verdict.topic.names for verdict in labelled],
            options=RepairSettings.model_validate(dict(options) | {"budget": stated_budget}),
            patterns=patterns,
            classes=scorer.by_class(model.exposure.judging),
            check=judgement,
            weights_file=weights.name,
            weights_sha256=file_digest(weights),
            repaired_digest=repaired.classifier.digest,
            companions=[companion.name for companion in model.classifier.companions],
        )
        result.write_summary(summary)


def _write_weights(folder: Path, model: LoadedModel, checkpoint: Checkpoint, card: Card) -> Path:
    own = model.classifier.weights
    torch_suffix = own.suffix if own and own.suffix.lower() in TORCH_SUFFIXES else ".pt"
    path = folder / f"model{torch_suffix if checkpoint.whole else SAFETENSORS}"
    replace(checkpoint, metadata=checkpoint.metadata | {METADATA_KEY: card.model_dump_json()}).save(path)
    write_text(card_path(path), card.model_dump_json(indent=1))
    for companion in model.classifier.companions:
        shutil.copyfile(companion, folder / companion.name)
    return path


def _known_pairs(context: JobContext) -> set[tuple[str, str]]:
    """Those that the stored scan found."""
    scan = context.folder.scans.latest()
    if scan is None or not scan.is_intact(ScanSummary, "patterns"):
        return set()
    significant = scan.table("patterns", significant=True)
    return set(zip(significant["main"], significant["spurious"], strict=True))


def _scored(
    scorer: RepairScorer,
    ladder: Ladder,
    judgement: Judgement,
    known: set[tuple[str, str]],
    elsewhere: dict[Topic, PatternScores] | None,
) -> tuple[list[RepairedPattern], pd.DataFrame]:
    """With the photos that were fixed or broken."""
    patterns, changed = [], []
    for trials, target in in_portions([(each, target) for each in ladder.trials for target in each.best.part.targets]):
        part, choice = trials.best.part, choice_facts(trials, ladder.sentences)
        model, check = part.model, judgement.of_pattern(target.main, target.spurious, target.slice_id)
        assert check
        concluded = partial(conclude, task=model.task, choice=choice, limit=judgement.limit)
        photos = model.exposure.judging & target.known & ~target.defining & part.has_an_answer
        scores, photos_changed = scorer.score(
            target, photos, part.fitter.problem.mix_weights(photos, part.photos.train)
        )
        scores = scores.model_copy(update={"cost_before": check.audited_cost, "cost_after": check.cost})
        pattern = RepairedPattern(
            **dict(_facts(target)),
            **dict(choice),
            **dict(concluded(scores, gate=GateOnRepair(check, judgement, known))),
            plan=plan_of(target, model.exposure.fitting).facts(),
        )
        if elsewhere is not None:
            there = elsewhere.get(target.topic)
            pattern = pattern.model_copy(update={"elsewhere": concluded(there) if there else None})
        patterns.append(pattern)
        changed.append(photos_changed)
    return patterns, pd.concat(changed)


def _facts(target: Target) -> TargetFacts:
    return TargetFacts(
        main=target.main,
        spurious=target.spurious,
        slice=target.slice_id,
        has_masks=target.has_masks,
        is_estimate=target.is_estimate,
    )


def augment(context: JobContext, options: AugmentOptions) -> int:
    folder, labelled = Path(options.out), labelled_spurious(context)
    if folder.exists():
        raise BystanderError(f"{folder} already exists. Name a new folder for the edited photos.")
    model = load_model(context)
    with long_step():
        return write_edited_photos(model, targets_for(context, model, labelled), folder, options.fill)


def labelled_spurious(context: JobContext) -> list[Verdict]:
    labelled = context.folder.verdicts.labelled_spurious()
    if not labelled:
        raise BystanderError("Nothing is labelled spurious yet. Label a finding with `bystander label --finding`.")
    return labelled


def targets_for(context: JobContext, model: LoadedModel, labelled: Sequence[Verdict]) -> list[Target]:
    search = search_of(context, model)
    targets = (target for verdict in labelled for target in targets_of(search, verdict))
    return list({target.topic: target for target in targets}.values())


def _scored_elsewhere(
    context: JobContext,
    model: LoadedModel,
    data: DataConfig,
    classifiers: dict[str, Classifier],
    labelled: Sequence[Verdict],
    targets: Sequence[Target],
) -> dict[Topic, PatternScores]:
    context = replace(context, config=context.config.model_copy(update={"data": data}))
    other = line_up(context, read_annotations(context), model.config, replace(model.classifier, task=model.task))
    is_new = ~np.isin(other.data.digests, model.data.digests[~model.exposure.judging])
    if model.task == "multiclass":
        is_new &= other.labels.any(axis=1)
    scorer, search = RepairScorer(other, classifiers), search_of(context, other)
    scores: dict[Topic, PatternScores] = {}
    at_home, there = {target.topic: target for target in targets}, []
    for verdict in labelled:
        # A second test set often covers only some of the pairs.
        with suppress(NoSuchPair):
            there += [target for target in targets_of(search, verdict) if target.topic in at_home]
    for target in there:
        photos, home = is_new & target.known & ~target.defining, at_home[target.topic]
        mix = mix_weights(splits_of(target)[photos], splits_of(home)[model.exposure.fitting & home.known])
        scores[target.topic] = scorer.score(target, photos, mix)[0].model_copy(
            update={"curves": {}} | scorer.costs(target, photos)
        )
    return scores
