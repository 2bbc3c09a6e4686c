"""The two searches. Each ends by making the list of findings anew."""

from bystander.eta import portion
from bystander.findings.jobs import update_findings
from bystander.loading.context import JobContext
from bystander.loading.results import ModelProvenance
from bystander.patterns.jobs import scan
from bystander.patterns.options import ScanOptions
from bystander.patterns.results import ScanSummary
from bystander.slices.jobs import slice_model
from bystander.slices.options import SliceOptions


def scan_and_list(context: JobContext, options: ScanOptions) -> None:
    with portion(0.95):
        model = scan(context, options)
    update_findings(context, model)


def slice_and_list(context: JobContext, options: SliceOptions) -> None:
    """New near-duplicates change what is unseen. A scan that nothing else has outdated is redone from its cache."""
    with portion(0.92):
        model = slice_model(context, options)
    scanned, sliced = context.folder.scans.latest(), context.folder.slicings.latest()
    if scanned and sliced and scanned.is_intact(ScanSummary):
        then, now = (result.summary(ModelProvenance) for result in (scanned, sliced))
        is_current = (then.model, then.data.digest, then.made) == (now.model, now.data.digest, now.made)
        if is_current and then.copies != now.copies:
            model = scan(context, ScanOptions(force=True))
    update_findings(context, model)
