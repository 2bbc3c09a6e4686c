"""The scan as a job."""

from functools import partial
from importlib.metadata import version

import pandas as pd

from bystander.config import ScanConfig, update_scan_table
from bystander.edits.edit import RENDERER_VERSION
from bystander.files import digest_of
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.provenance import record_model
from bystander.models.results import Accuracy
from bystander.patterns.options import ScanOptions
from bystander.patterns.probes import PROBES
from bystander.patterns.results import Scanned, ScanSummary, outcome_table
from bystander.patterns.scanning import scan_model
from bystander.records import FORMAT
from bystander.store.inputs import settings_of
from bystander.store.results import Result, Results


def scan(context: JobContext, options: ScanOptions) -> None:
    folder, previous = context.folder, _intact_scan(context)
    settings = _changed(scan_settings(context), options)
    if settings.model_dump() != context.config.scan.model_dump():
        update_scan_table(folder.path, settings)
    model = load_model(context, ray=options.ray)
    fingerprint = _fingerprint(context, model, settings)

    def publish(results: Results, patterns: pd.DataFrame, outcomes: pd.DataFrame, accuracy: Accuracy) -> None:
        with results.publishing() as result:
            result.write_table("patterns", patterns)
            result.write_table("outcomes", outcomes)
            summary = ScanSummary(
                **dict(record_model(result, context, model)),
                options=settings,
                fingerprint=fingerprint,
                accuracy=accuracy,
            )
            result.write_summary(
                summary.model_copy(update={"early": True}) if results is folder.early_scans else summary
            )

    def publish_scanned(results: Results, scanned: Scanned) -> None:
        publish(results, scanned.patterns, outcome_table(scanned.outcomes), scanned.accuracy)

    if previous and (stored := previous.summary(ScanSummary)).fingerprint == fingerprint:
        publish(folder.scans, previous.table("patterns"), previous.table("outcomes"), stored.accuracy)
    else:
        publish_scanned(
            folder.scans, scan_model(model, settings, options.force, partial(publish_scanned, folder.early_scans))
        )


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


def _fingerprint(context: JobContext, model: LoadedModel, settings: ScanConfig) -> str:
    data, classifier = model.data, model.classifier
    code = version("bystander"), FORMAT, RENDERER_VERSION, [(name, probe.version) for name, probe in PROBES.items()]
    photos = [(each.digest, each.name, each.sample.split, sorted(each.sample.labels)) for each in data.photos]
    return digest_of(
        code,
        settings.model_dump(),
        settings_of(context.config, context.folder.path),
        (classifier.digest, classifier.classes, str(model.features.precision), model.trained_on),
        (data.digest, photos, data.made.fingerprint),
    )
