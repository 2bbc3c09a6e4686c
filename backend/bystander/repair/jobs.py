"""The repair, its preview and the export of its edited photos, as jobs."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bystander.config import DataConfig
from bystander.data.formats.recognise import recognise
from bystander.errors import BystanderError
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import line_up, load_model, read_annotations
from bystander.loading.provenance import record_model
from bystander.models.checkpoint import SAFETENSORS, TORCH_SUFFIXES, Checkpoint
from bystander.models.classifier import Classifier
from bystander.repair.edited_photos import write_edited_photos
from bystander.repair.head_parts import head_parts, repairable_head
from bystander.repair.layers import on_pixels
from bystander.repair.measuring import RepairScorer
from bystander.repair.mitigating import as_stored, photo_weights, strategies_of, with_all_layers, with_new_heads
from bystander.repair.options import AugmentOptions, MitigateOptions, PlanOptions
from bystander.repair.results import (
    LEFT_AS_IT_IS,
    PatternScores,
    PlannedRepair,
    PlanSummary,
    RepairedPattern,
    RepairSettings,
    RepairSummary,
    SampleEdit,
)
from bystander.repair.targets import NoSuchPair, Target, target_of
from bystander.slices.jobs import attribute_finder
from bystander.verdicts import Topic, Verdict

SAMPLES_PER_MOVE = 2


def mitigate(context: JobContext, options: MitigateOptions) -> None:
    budget = context.config.repair.budget if options.budget is None else options.budget
    labelled = _labelled_spurious(context)
    other_data = DataConfig(**recognise(Path(options.also_score))) if options.also_score else None
    model = load_model(context)
    repairable_head(model)
    parts = head_parts(model, _targets(context, model, labelled), options.fill)
    strategies = zip(parts, strategies_of(parts, options.strategy), strict=True)
    decided = [(part, part.decide(strategy, budget, options.picked)) for part, strategy in strategies]
    classifiers = with_all_layers(model, decided) if options.all_layers else with_new_heads(model, decided)
    checkpoint, classifiers["after"] = as_stored(model, classifiers["after"])
    scorer, patterns, changed = RepairScorer(model, classifiers), [], []
    elsewhere = _scored_elsewhere(context, model, other_data, classifiers, labelled) if other_data else {}
    for part, chosen in decided:
        for target in part.targets:
            scores, photos = scorer.score(target, chosen.scoring)
            fields = dict(target.facts()) | dict(chosen.facts) | dict(scores)
            if chosen.recipe.leaves:
                fields |= {"conclusion": LEFT_AS_IT_IS, "reason": "Your model was left as it is."}
            if options.all_layers:
                fields["strategy"] = on_pixels(chosen.recipe).name
            if other_data:
                fields["elsewhere"] = elsewhere.get(target.topic)
            counterfactuals = scorer.counterfactuals(target, chosen.scoring, options.fill)
            patterns.append(
                RepairedPattern(
                    **fields, plan=target.plan(model.exposure.fitting).facts(), counterfactuals=counterfactuals
                )
            )
            changed.append(photos)
    classes = scorer.by_class(np.logical_and.reduce([chosen.scoring for _, chosen in decided]))
    weights_file, companions = _weights_file(model, checkpoint), model.classifier.companions
    with context.folder.repairs.publishing() as result:
        checkpoint.save(result.path / weights_file)
        for companion in companions:
            shutil.copyfile(companion, result.path / companion.name)
        result.write_table("answers", pd.concat(changed))
        result.write_table("weights", photo_weights(model, decided))
        summary = RepairSummary(
            **dict(record_model(result, context, model)),
            labelled=[verdict.topic.names for verdict in labelled],
            options=RepairSettings.model_validate(dict(options) | {"budget": budget}),
            patterns=patterns,
            classes=classes,
            weights_file=weights_file,
            companions=[companion.name for companion in companions],
        )
        result.write_summary(summary)


def plan(context: JobContext, options: PlanOptions) -> None:
    """What a repair would add to training, with a few of its edits to look at."""
    labelled, plans = _labelled_spurious(context), []
    model = load_model(context)
    for target in _targets(context, model, labelled):
        samples = [
            SampleEdit(**move._asdict(), photo=picture.photo, edit=picture.edit.to_text())
            for move, made in target.training_edits(model, options.fill, SAMPLES_PER_MOVE).items()
            for picture in made.values()
            if picture.edit
        ]
        plans.append(
            PlannedRepair(**dict(target.facts()), plan=target.plan(model.exposure.fitting).facts(), samples=samples)
        )
    with context.folder.plans.publishing() as result:
        names = [verdict.topic.names for verdict in labelled]
        result.write_summary(PlanSummary(**dict(record_model(result, context, model)), labelled=names, plans=plans))


def augment(context: JobContext, options: AugmentOptions) -> int:
    folder, labelled = Path(options.out), _labelled_spurious(context)
    if folder.exists():
        raise BystanderError(f"{folder} already exists. Name a new folder for the edited photos.")
    model = load_model(context)
    return write_edited_photos(model, _targets(context, model, labelled), folder, options.fill)


def _labelled_spurious(context: JobContext) -> list[Verdict]:
    labelled = context.folder.verdicts.labelled_spurious()
    if not labelled:
        raise BystanderError("Nothing is labelled spurious yet. Label a pattern or a slice with `bystander label`.")
    return labelled


def _targets(context: JobContext, model: LoadedModel, labelled: Sequence[Verdict]) -> list[Target]:
    attribute_of = attribute_finder(context, model)
    return [target_of(model, verdict, attribute_of) for verdict in labelled]


def _weights_file(model: LoadedModel, checkpoint: Checkpoint) -> str:
    own = model.classifier.weights
    torch_suffix = own.suffix if own and own.suffix.lower() in TORCH_SUFFIXES else ".pt"
    return f"model{torch_suffix if checkpoint.whole else SAFETENSORS}"


def _scored_elsewhere(
    context: JobContext,
    model: LoadedModel,
    data: DataConfig,
    classifiers: dict[str, Classifier],
    labelled: Sequence[Verdict],
) -> dict[Topic | None, PatternScores]:
    context = replace(context, config=context.config.model_copy(update={"data": data}))
    other = line_up(context, read_annotations(context), model.config, replace(model.classifier, task=model.task))
    is_new = ~np.isin(other.data.digests, model.data.digests[~model.exposure.scoring])
    if model.task == "multiclass":
        is_new &= other.labels.any(axis=1)
    scorer, attribute_of = RepairScorer(other, classifiers), attribute_finder(context, other)
    scores: dict[Topic | None, PatternScores] = {}
    for verdict in labelled:
        # A second test set often covers only some of the pairs.
        with suppress(NoSuchPair):
            target = target_of(other, verdict, attribute_of)
            there, _ = scorer.score(target, is_new & target.known & ~target.defining)
            scores[verdict.topic] = there.model_copy(update={"curves": {}})
    return scores
