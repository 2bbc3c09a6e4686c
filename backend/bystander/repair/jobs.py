"""The repair, its preview and the export of its edited photos, as jobs."""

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
from bystander.patterns.results import ScanSummary
from bystander.release.jobs import judge_model
from bystander.release.results import Judgement
from bystander.repair.augmenting import plan_of, splits_of, training_edits
from bystander.repair.choosing import BUDGETS
from bystander.repair.conclusion import conclude
from bystander.repair.edited_photos import write_edited_photos
from bystander.repair.head_parts import head_parts, repairable_head
from bystander.repair.measuring import RepairScorer
from bystander.repair.mitigating import (
    ChosenRepair,
    as_stored,
    card_of,
    choose_repair,
    photo_weights,
    recipes_by_main,
    repaired_classifiers,
)
from bystander.repair.options import AugmentOptions, MitigateOptions, PlanOptions
from bystander.repair.problem import mix_weights
from bystander.repair.results import (
    PatternScores,
    PlannedRepair,
    PlanSummary,
    RepairedPattern,
    RepairSettings,
    RepairSummary,
    SampleEdit,
    TargetFacts,
)
from bystander.verdicts import Topic, Verdict

SAMPLES_PER_MOVE = 2


def mitigate(context: JobContext, options: MitigateOptions) -> None:
    stated_budget = context.config.repair.budget if options.budget is None else options.budget
    labelled, limits = _labelled_spurious(context), context.config.check
    other_data = DataConfig(**recognise(Path(options.also_score))) if options.also_score else None
    model = load_model(context)
    repairable_head(model)
    targets, budget = (
        _targets(context, model, labelled),
        BUDGETS[model.task] if stated_budget is None else stated_budget,
    )
    parts = head_parts(model, targets, recipes_by_main(targets, options.strategy), options.fill, options.picked)
    with portion(0.2):
        repairs = [choose_repair(part, options, budget, limits.recall_drop) for part in in_portions(parts)]
    with portion(0.7 if options.all_layers or options.last_block else 0):
        classifiers = repaired_classifiers(model, repairs, options)
    checkpoint, classifiers["after"] = as_stored(model, classifiers["after"])
    scorer = RepairScorer(model, classifiers)
    elsewhere = _scored_elsewhere(context, model, other_data, classifiers, labelled, targets) if other_data else None
    with context.folder.repairs.publishing() as result:
        weights = _write_weights(result.path, model, checkpoint, card_of(model, classifiers["after"], repairs))
        # From the file, so that what is judged is what `export` hands out.
        repaired = with_weights(model, weights)
        with portion(0.85):
            judgement = judge_model(context, repaired, model, limits)
        patterns, changed = _scored(scorer, repairs, budget, judgement, _known_pairs(context), elsewhere)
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
    repairs: Sequence[ChosenRepair],
    budget: float,
    judgement: Judgement,
    known: set[tuple[str, str]],
    elsewhere: dict[Topic, PatternScores] | None,
) -> tuple[list[RepairedPattern], pd.DataFrame]:
    """With the photos that were fixed or broken."""
    patterns, changed = [], []
    for repair, target in in_portions([(each, target) for each in repairs for target in each.part.targets]):
        part, model = repair.part, repair.part.model
        check = judgement.of_pattern(target.main, target.spurious, target.slice_id)
        assert check
        concluded = partial(
            conclude,
            task=model.task,
            choice=repair.choice,
            budget=budget,
            check=check,
            judgement=judgement,
            known=known,
        )
        photos = model.exposure.judging & target.known & ~target.defining & part.has_an_answer
        scores, photos_changed = scorer.score(
            target, photos, part.fitter.problem.mix_weights(photos, part.photos.train)
        )
        if target.is_estimate and scores.training_mix:
            cost = scores.training_mix.model_copy(update={"lost_on_train": scorer.lost_on(target, part.photos.train)})
            scores = scores.model_copy(update={"training_mix": cost})
        pattern = RepairedPattern(
            **dict(_facts(target)),
            **dict(repair.facts(budget)),
            **dict(concluded(scores)),
            plan=plan_of(target, model.exposure.fitting).facts(),
            counterfactuals=scorer.counterfactuals(target, photos),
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


def plan(context: JobContext, options: PlanOptions) -> None:
    """What a repair would add to training, with a few of its edits to look at."""
    labelled, plans = _labelled_spurious(context), []
    model = load_model(context)
    for target in _targets(context, model, labelled):
        samples = [
            SampleEdit(**move._asdict(), photo=picture.photo, edit=picture.edit.to_text())
            for move, made in training_edits(model, target, options.fill, SAMPLES_PER_MOVE).items()
            for picture in made.values()
            if picture.edit
        ]
        plans.append(
            PlannedRepair(**dict(_facts(target)), plan=plan_of(target, model.exposure.fitting).facts(), samples=samples)
        )
    with context.folder.plans.publishing() as result:
        names = [verdict.topic.names for verdict in labelled]
        result.write_summary(PlanSummary(**dict(record_model(result, context, model)), labelled=names, plans=plans))


def augment(context: JobContext, options: AugmentOptions) -> int:
    folder, labelled = Path(options.out), _labelled_spurious(context)
    if folder.exists():
        raise BystanderError(f"{folder} already exists. Name a new folder for the edited photos.")
    model = load_model(context)
    with long_step():
        return write_edited_photos(model, _targets(context, model, labelled), folder, options.fill)


def _labelled_spurious(context: JobContext) -> list[Verdict]:
    labelled = context.folder.verdicts.labelled_spurious()
    if not labelled:
        raise BystanderError("Nothing is labelled spurious yet. Label a pattern or a slice with `bystander label`.")
    return labelled


def _targets(context: JobContext, model: LoadedModel, labelled: Sequence[Verdict]) -> list[Target]:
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
        scores[target.topic] = scorer.score(target, photos, mix)[0].model_copy(update={"curves": {}})
    return scores
