"""The preflight, the tables of photos and predictions, the baseline and the demo, as jobs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from bystander.collecting.options import PoolOptions
from bystander.config import ModelConfig, load_config, replace_model_table
from bystander.data.dataset import Dataset
from bystander.eta import long_step, portion
from bystander.findings.jobs import update_findings
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import line_up, load_data, load_model, read_annotations
from bystander.loading.provenance import describe_model
from bystander.loading.unlabelled import UnlabelledFolder
from bystander.models.chance import ADVICE, is_at_chance
from bystander.models.scalings import scaling_sentence
from bystander.models.sources.loaders import load_backbone
from bystander.onboarding.baseline import baseline_table, save_baseline, train_baseline
from bystander.onboarding.demo.coco import fetch_coco
from bystander.onboarding.demo.scenes import write_scenes
from bystander.onboarding.options import TrainOptions
from bystander.onboarding.preflight import checked_part, count_data, estimate_seconds, photo_sheet, photos_to_answer
from bystander.onboarding.results import SHEET_FILE, Baseline, PreflightSummary
from bystander.onboarding.tables import photo_table, prediction_table
from bystander.patterns.jobs import scan
from bystander.patterns.options import ScanOptions
from bystander.records import Options
from bystander.store.inputs import settings_of

# Strong, as the weight decay of a hurried training run often is. It makes the demo's head take shortcuts.
DEMO_PENALTY = 1.0


def preflight(context: JobContext, _: Options) -> None:
    dataset = read_annotations(context)
    model = load_model(context, checked_part(dataset)) if context.config.model else None
    data = model.data if model else load_data(context, checked_part(dataset))
    summary = PreflightSummary(
        settings=settings_of(context.config, context.folder.path),
        geometry=data.frames.geometry,
        data=count_data(dataset, data),
        model=None,
        problem=None,
    )
    with context.folder.preflights.publishing() as result:
        photo_sheet(data.photos, data.frames).save(result.path / SHEET_FILE)
        result.write_summary(_with_model(summary, model, dataset) if model else summary)


def _with_model(summary: PreflightSummary, model: LoadedModel, whole: Dataset) -> PreflightSummary:
    chosen, outputs, names = photos_to_answer(model), model.outputs, model.classifier.classes
    answers = model.answers(chosen)
    tried = {
        "model": describe_model(model),
        "mapping": {name: [names[at] for at in outputs.columns[name]] for name in outputs.classes},
        "accuracy": measure_accuracy(model, answers, chosen),
        "device": model.features.engine.description,
        "seconds": estimate_seconds(model, whole),
        "problem": ADVICE if is_at_chance(model.labels[chosen], answers, model.known_labels[chosen]) else None,
        "choices": [*model.classifier.choices, scaling_sentence(model.classifier.preprocessing)],
    }
    return summary.model_copy(update=tried)


def photos(context: JobContext, _: Options) -> pd.DataFrame:
    return photo_table(load_data(context))


def predict(context: JobContext, options: PoolOptions) -> pd.DataFrame:
    model = load_model(context)
    with long_step():
        parts = UnlabelledFolder(Path(options.pool), model).parts("Running the model") if options.pool else [model]
        return pd.concat(map(prediction_table, parts), ignore_index=True)


def train(context: JobContext, options: TrainOptions) -> Baseline:
    folder, dataset = context.folder.path, read_annotations(context)
    table = baseline_table(context.config.model, options.backbone)
    table |= options.model_dump(include={"size"}, exclude_none=True)
    config = ModelConfig(**table)
    context.progress("Loading the backbone", 0, 0)
    backbone = replace(load_backbone(config, folder, dataset.classes), trained_by_bystander=True)
    model = line_up(context, dataset, config, backbone)
    trained = train_baseline(model, options.penalty, options.fine_tune)
    weights = save_baseline(trained.classifier, folder)
    replace_model_table(folder, table | {"weights": weights, "task": model.task, "classes": list(dataset.classes)})
    accuracy = measure_accuracy(model, model.outputs.answers(trained.logits))
    return Baseline(
        source=config.source, weights=weights, penalty=trained.penalty, accuracy=accuracy, objects=len(dataset.objects)
    )


def demo(context: JobContext, _: Options) -> None:
    """Draw the scenes or fetch COCO, then train and scan as for any other audit."""
    folder, is_drawn = context.folder.path, context.config.data.path is None
    if not is_drawn and not (folder / "coco").exists():
        with portion(0.5):
            fetch_coco(folder / "coco", context.progress)
    if not all(path.exists() for path in context.config.data.split_paths.values()):
        with portion(0.1):
            write_scenes(folder / "scenes", context.progress)
    if context.model_config.weights is None:
        with portion(0.2):
            train(context, TrainOptions(penalty=DEMO_PENALTY if is_drawn else None))
    context = replace(context, config=load_config(folder))
    with portion(0.95):
        model = scan(context, ScanOptions())
    update_findings(context, model)
