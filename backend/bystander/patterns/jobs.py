"""The scan as a job."""

from importlib.metadata import version

from bystander.config import ScanConfig, update_scan_table
from bystander.edits.edit import RENDERER_VERSION
from bystander.files import digest_of
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.provenance import record_model
from bystander.patterns.options import ScanOptions
from bystander.patterns.probes import PROBES
from bystander.patterns.results import ScanSummary, ScanTables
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

    def publish(results: Results, tables: ScanTables, early: bool = False) -> None:
        with results.publishing() as result:
            result.write_table("patterns", tables.patterns)
            result.write_table("outcomes", tables.outcomes)
            provenance = dict(record_model(result, context, model)) | ({"early": True} if early else {})
            result.write_summary(
                ScanSummary(**provenance, options=settings, fingerprint=fingerprint, accuracy=tables.accuracy)
            )

    if previous and (summary := previous.summary(ScanSummary)).fingerprint == fingerprint:
        tables = ScanTables(previous.table("patterns"), previous.table("outcomes"), summary.accuracy)
    else:
        tables = scan_model(
            model,
            settings,
            force=options.force,
            on_early=lambda so_far: publish(folder.early_scans, so_far, early=True),
        )
    publish(folder.scans, tables)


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
    code = version("bystander"), FORMAT, RENDERER_VERSION, list(PROBES)
    photos = [(each.digest, each.name, each.sample.split, sorted(each.sample.labels)) for each in data.photos]
    return digest_of(
        code,
        settings.model_dump(),
        settings_of(context.config, context.folder.path),
        (classifier.digest, classifier.classes, str(model.features.precision), model.trained_on),
        (data.digest, photos, data.made.fingerprint),
    )
