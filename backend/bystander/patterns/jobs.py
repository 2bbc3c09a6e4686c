"""The scan as a job."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import pandas as pd

from bystander.config import ScanConfig, update_scan_table
from bystander.data.names import known_name
from bystander.edits.edit import RENDERER_VERSION
from bystander.edits.looks import LOOKS
from bystander.errors import BystanderError
from bystander.eta import portion, share_before
from bystander.files import digest_of
from bystander.inference.devices import choose_device
from bystander.loading.causes import wants_regions, with_new_regions
from bystander.loading.context import JobContext
from bystander.loading.data import LoadedData
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.provenance import record_model
from bystander.masks.jobs import find
from bystander.masks.options import FindOptions
from bystander.models.results import Accuracy
from bystander.patterns.boxes import box_table
from bystander.patterns.options import ScanOptions
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Scanned, ScanSummary, outcome_table, picture_table
from bystander.patterns.scanning import scan_model
from bystander.patterns.selection import causes_of
from bystander.patterns.suspects import bare, cause_named, is_scenery
from bystander.records import FORMAT
from bystander.regions.matching import region_like
from bystander.regions.upkeep import needs_exploring
from bystander.store.inputs import settings_of
from bystander.store.results import Result, Results

TABLES = ("patterns", "outcomes", "examples", "pictures", "boxes")
SEARCHED_PHOTOS = 300


def scan(context: JobContext, options: ScanOptions) -> LoadedModel:
    folder, previous = context.folder, _intact_scan(context)
    context = _with_settings(context, _changed(scan_settings(context), options))
    model = load_model(context, ray=options.ray)
    if wants_regions(context, model.data) and needs_exploring(folder.regions, model.data.photos):
        if model.data.looks and not options.cause:
            # Regions take a while, and a model that is at chance should not be kept waiting for them.
            with portion(0.12):
                _publish(context, folder.early_scans, model, scan_model(model, context.config.scan, options.force))
        with portion(share_before(len(model.outputs.classes), even_at=16)):
            model = replace(model, data=with_new_regions(context, model.data))
    asked = None
    if options.cause:
        with portion(0.7):
            context, model, asked = _with_cause(context, model, *options.cause, options)
    if previous and (stored := previous.summary(ScanSummary)).fingerprint == _fingerprint(context, model):
        tables = {name: previous.table(name) for name in TABLES if previous.has_table(name)}
        _write(context, folder.scans, model, tables, stored.accuracy, asked)
        return model
    on_early = partial(_publish, context, folder.early_scans, model)
    _publish(context, folder.scans, model, scan_model(model, context.config.scan, options.force, on_early), asked)
    return model


def _with_settings(context: JobContext, settings: ScanConfig) -> JobContext:
    if settings.model_dump() != context.config.scan.model_dump():
        update_scan_table(context.folder.path, settings)
    return replace(context, config=context.config.model_copy(update={"scan": settings}))


def _with_cause(
    context: JobContext, model: LoadedModel, main: str, words: str, options: ScanOptions
) -> tuple[JobContext, LoadedModel, tuple[str, str]]:
    """Add to [scan] the pair that the words lead to, and first make the masks or regions that it needs."""
    data, settings = model.data, context.config.scan
    main, known = known_name(main, model.outputs.classes, "class"), [each.name for each in causes_of(data, False)]
    name = cause_named(words, known)
    if name is None and is_scenery(words):
        if not (data.made.regions or data.made.problem):
            context = _with_settings(context, settings := settings.model_copy(update={"regions": True}))
            data = with_new_regions(context, data)
        name = cause_named(words, data.made.regions) or _region_like(context, data, words)
    elif name is None or not data.was_searched(name)[data.has_label(main) | options.cause_of_alarms].all():
        only_class = None if options.cause_of_alarms else main
        (name,) = find(context, FindOptions(names=[name or bare(words)], limit=SEARCHED_PHOTOS, only_class=only_class))
    if name == main:
        raise BystanderError(f"{main!r} is the class itself. Name something else that its photos show.")
    changes = {"pairs": sorted({*settings.pairs, (main, name)})}
    if name in LOOKS and settings.looks is False:
        raise BystanderError(f"{name!r} is a look, and looks are turned off. Scan with --looks first.")
    context = _with_settings(context, settings.model_copy(update=changes))
    model = load_model(context, ray=options.ray)
    if name not in {each.name for each in causes_of(model.data, settings.background)}:
        raise BystanderError(f"{name!r} is what every class is a kind of. Name something else that its photos show.")
    return context, model, (main, name)


def _region_like(context: JobContext, data: LoadedData, words: str) -> str:
    name = region_like(bare(words), data.made.regions, data.photos, choose_device(context.device), context.progress)
    if name is None:
        advice = "Look through the Objects page, or ask for it in words on the Slices page."
        raise BystanderError(data.made.problem or f"No region of these photos looks like {words!r}. {advice}")
    return name


def _publish(
    context: JobContext, results: Results, model: LoadedModel, scanned: Scanned, asked: tuple[str, str] | None = None
) -> None:
    examples = [(*pair, photo) for pair, photos in scanned.examples.items() for photo in photos]
    tables = (
        scanned.patterns,
        outcome_table(scanned.outcomes),
        pd.DataFrame(examples, columns=["main", "spurious", "photo"], dtype="str"),
        picture_table(scanned.outcomes, model.data.frames),
        box_table(scanned.outcomes, model.data),
    )
    _write(context, results, model, dict(zip(TABLES, tables, strict=True)), scanned.accuracy, asked)


def _write(
    context: JobContext,
    results: Results,
    model: LoadedModel,
    tables: Mapping[str, pd.DataFrame],
    accuracy: Accuracy,
    asked: tuple[str, str] | None,
) -> None:
    problem = model.data.made.problem
    with results.publishing() as result:
        for name, table in tables.items():
            result.write_table(name, table)
        summary = ScanSummary(
            **dict(record_model(result, context, model)),
            options=context.config.scan,
            fingerprint=_fingerprint(context, model),
            accuracy=accuracy,
            skipped=problem and f"Regions were skipped. {problem}",
            asked=asked,
        )
        is_early = results is context.folder.early_scans
        result.write_summary(summary.model_copy(update={"early": True}) if is_early else summary)


def scan_settings(context: JobContext) -> ScanConfig:
    """[scan] in audit.toml. An audit of format 1 has none, and keeps what stays in force in its latest scan."""
    previous = None if "scan" in context.config.model_fields_set else _intact_scan(context)
    if previous and (summary := previous.summary(ScanSummary)).format == 1:
        return summary.options.model_copy(update={"exhaustive": False})
    return context.config.scan


def _intact_scan(context: JobContext) -> Result | None:
    latest = context.folder.scans.latest()
    return latest if latest and latest.is_intact(ScanSummary, "patterns", "outcomes") else None


def _changed(settings: ScanConfig, options: ScanOptions) -> ScanConfig:
    changes = options.model_dump(include=set(ScanConfig.model_fields), exclude_none=True)
    if options.paste:
        changes["paste"] = sorted({*settings.paste, *options.paste})
    return ScanConfig(**settings.model_dump() | changes)


def _fingerprint(context: JobContext, model: LoadedModel) -> str:
    data, classifier = model.data, model.classifier
    code = version("bystander"), FORMAT, RENDERER_VERSION, [(name, probe.version) for name, probe in PROBES.items()]
    photos = [(each.digest, each.name, each.sample.split, sorted(each.sample.labels)) for each in data.photos]
    return digest_of(
        code,
        context.config.scan.model_dump(),
        settings_of(context.config, context.folder.path),
        (classifier.digest, classifier.classes, str(model.features.precision), model.trained_on),
        (data.digest, photos, data.made.fingerprint, data.made.problem, data.copies),
        [(look.name, getattr(look, "key", None)) for look in data.looks],
    )
