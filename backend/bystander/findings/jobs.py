"""Making the list of findings from a stored scan and slicing."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from bystander.findings.listing import list_findings, with_earlier_ids
from bystander.findings.measurement import Meter
from bystander.findings.results import FindingsSummary
from bystander.findings.sources import Search
from bystander.findings.targets import NoSuchPair, Target, targets_of
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.causes import patches_of
from bystander.loading.context import JobContext
from bystander.loading.model import LoadedModel
from bystander.loading.provenance import record_model
from bystander.loading.results import ModelProvenance
from bystander.models.downloads import Unavailable
from bystander.patterns.results import ScanSummary
from bystander.slices.embedding import Embedder
from bystander.slices.jobs import attribute_finder
from bystander.slices.partitions import Partition
from bystander.slices.pooling import described_partitions, photos_to_embed
from bystander.slices.results import SlicingSummary
from bystander.store.folder import AuditFolder
from bystander.store.results import Result, Results
from bystander.verdicts import PAIR, SavedSlice, Verdict


def update_findings(context: JobContext, model: LoadedModel) -> None:
    """A scan and a slicing each end with this."""
    folder, meter, limit = context.folder, Meter(model, everything=False), context.config.check.limit
    scan, slicing = (_of_these_inputs(results, model) for results in (folder.scans, folder.slicings))
    patterns = scan.table("patterns") if scan and scan.is_intact(ScanSummary, "patterns") else None
    # Where no photo is known to be unseen, all are used, and the accuracy says so.
    photos = model.sliced.scoring if model.sliced.scoring.any() else meter.answered
    search = search_of(context, model, slicing)
    listed = list_findings(
        search, meter, photos, patterns, confirmed_slices(slicing), judged_findings(folder, search), limit
    )
    earlier = folder.findings.latest()
    before = earlier.summary(FindingsSummary).findings if earlier and earlier.is_intact(FindingsSummary) else []
    findings = with_earlier_ids([each.finding for each in listed], before)
    presence = [np.packbits(each.lead.target.present).tobytes() for each in listed]
    with folder.findings.publishing() as result:
        result.write_table("presence", pd.DataFrame({"id": [each.id for each in findings], "flags": presence}))
        accuracy = measure_accuracy(model, model.outputs.answers(meter.logits[meter.answered]), meter.answered)
        provenance = record_model(result, context, model)
        result.write_summary(FindingsSummary(**dict(provenance), accuracy=accuracy, limit=limit, findings=findings))


def search_of(context: JobContext, model: LoadedModel, slicing: Result | None = None) -> Search:
    @cache
    def partitions(clip: str) -> list[Partition]:
        embedder, chosen = Embedder(model.data, model.device, clip, context.folder.path), photos_to_embed(model)
        found = described_partitions(model, chosen, embedder.photos(chosen), embedder.texts, context.config)
        return [each.spread_over(chosen) for each in found]

    clip = slicing.summary(SlicingSummary).clip if slicing else None
    return Search(model, clip, partitions, patches_of(context).means, attribute_finder(context, model))


def confirmed_slices(slicing: Result | None) -> list[SavedSlice]:
    if slicing is None:
        return []
    summary, members = slicing.summary(SlicingSummary), slicing.table("members").set_index("id")["photos"]
    return [
        SavedSlice(**dict(found), words=None, photos=members[found.id].tolist(), clip=summary.clip)
        for found in summary.slices
        if found.confirmed
    ]


def judged_findings(folder: AuditFolder, search: Search) -> list[Target]:
    """Those whose verdict was on the whole finding, and that can still be found."""
    deciding = (views[0] for views in folder.verdicts.standing(PAIR).values())
    return targets_found(search, (each for each in deciding if (each.details or {}).get("covers")))


def targets_found(search: Search, verdicts: Iterable[Verdict]) -> list[Target]:
    targets = []
    for verdict in verdicts:
        with suppress(NoSuchPair, Unavailable):
            targets += targets_of(search, verdict)
    return targets


def _of_these_inputs(results: Results, model: LoadedModel) -> Result | None:
    if (latest := results.latest()) is None or not latest.is_intact(ModelProvenance):
        return None
    summary = latest.summary(ModelProvenance)
    return (
        latest if (summary.model.digest, summary.data.digest) == (model.classifier.digest, model.data.digest) else None
    )
