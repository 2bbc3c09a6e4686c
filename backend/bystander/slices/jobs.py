"""Slicing, describing and asking, as jobs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pandas as pd

from bystander.errors import BystanderError
from bystander.eta import long_step, portion, share_before
from bystander.files import digest_of
from bystander.loading.accuracy import measure_accuracy
from bystander.loading.context import JobContext
from bystander.loading.copies import with_copies
from bystander.loading.model import LoadedModel
from bystander.loading.opening import load_model
from bystander.loading.provenance import record_model
from bystander.models.checkpoint import Checkpoint, read_checkpoint
from bystander.records import now
from bystander.slices.amplification import amplify
from bystander.slices.asking import Attribute, attribute_of, concept_name, known_attribute
from bystander.slices.copies import find_copies
from bystander.slices.describing import amplified_classifier, heat_maps, sentence_captions
from bystander.slices.embedding import Embedder
from bystander.slices.facets import kind_chances, may_be_of_people
from bystander.slices.listing import find_slices
from bystander.slices.options import AskOptions, DescribeOptions, SliceOptions
from bystander.slices.partitions import known_partitions
from bystander.slices.pooling import described_partitions, photos_to_embed, pool_of
from bystander.slices.results import AMPLIFIED_FILE, Amplifier, ConceptSummary, SlicingSummary, answer_key
from bystander.slices.tables import answer_table, caption_table, column_table, point_table, slice_records
from bystander.verdicts import ATTRIBUTE, COPY, FINDER, YES, SavedSlice, Topic, Verdict

TOP_PHOTOS = 4


def slice_model(context: JobContext, options: SliceOptions) -> LoadedModel:
    model = load_model(context)
    if not options.force:
        model.require_better_than_chance(model.answers(model.sliced.measured), model.sliced.measured)
    embedder, chosen = Embedder(model.data, model.device, options.clip, context.folder.path), photos_to_embed(model)
    with long_step(0.1 if options.epochs else 0.8 * share_before(len(model.outputs.classes), even_at=40)):
        embeddings = embedder.photos(chosen)
    model = _with_new_copies(context, model, chosen, embeddings)
    if options.epochs:
        # Cross-validating every layer would take too long, so FACTS gets no training photos, as in the paper.
        chosen, embeddings = model.sliced.measured, embeddings[model.sliced.measured[chosen]]
    with portion(0.9 if options.epochs else 0.05):
        amplified = amplify(model, embedder, chosen, options.epochs)
    pool, digests = pool_of(model, chosen, embeddings, amplified.probabilities), model.data.digests[chosen]
    partitions = [
        *(each.part(chosen) for each in known_partitions(model.data, context.config.scan.looks is not False)),
        *described_partitions(model, chosen, embeddings, embedder.texts, context.config),
    ]
    people = may_be_of_people(kind_chances(embeddings, embedder.texts))
    findings = find_slices(pool, partitions, embedder.vocabulary, people, context.progress)
    records = slice_records(findings.slices, digests, context.folder.verdicts.saved_slices())
    members = [digests[found.candidate.rows] for found in findings.slices]
    amplifier = Amplifier(
        decay=amplified.decay,
        sigma=amplified.sigma,
        all_layers=bool(options.epochs),
        digest=digest_of(model.classifier.digest, amplified.probabilities.tobytes()),
    )
    measured = model.sliced.measured
    with context.folder.slicings.publishing() as result:
        result.write_table("members", pd.DataFrame({"id": [record.id for record in records], "photos": members}))
        result.write_table("answers", answer_table(model, measured))
        result.write_table("points", point_table(findings.slices, digests))
        result.write_table("columns", column_table(pool, partitions))
        result.write_table("captions", caption_table(model, measured))
        Checkpoint(amplified.tensors, {}).save(result.path / AMPLIFIED_FILE)
        summary = SlicingSummary(
            **dict(record_model(result, context, model)),
            accuracy=measure_accuracy(model, model.answers(measured), measured),
            clip=embedder.name,
            amplifier=amplifier,
            mixture=asdict(findings.settings),
            too_few=findings.too_few,
            slices=records,
            facets=context.config.facets,
        )
        result.write_summary(summary)
    top = zip(records[: options.captions], members, strict=False)
    if wanted := [(record.label, photo) for record, photos in top for photo in photos[:TOP_PHOTOS].tolist()]:
        _describe(context, model, wanted)
    return model


def _with_new_copies(
    context: JobContext, model: LoadedModel, chosen: np.ndarray, embeddings: np.ndarray
) -> LoadedModel:
    """They are rows of the verdict log, so that a check in another folder leaves out the same photos."""
    verdicts, photos = context.folder.verdicts, [model.data.photos[at] for at in np.flatnonzero(chosen)]
    found = {
        Topic(COPY, (photo.digest, twin.digest)) for photo, twin in find_copies(photos, embeddings, model.progress)
    }
    if not (new := found - set(verdicts.standing(COPY))):
        return model
    verdicts.merge(Verdict(topic, YES, FINDER, "", now()) for topic in sorted(new, key=lambda topic: topic.names))
    return replace(model, data=with_copies(model.data, verdicts.copies()))


def describe(context: JobContext, options: DescribeOptions) -> None:
    _describe(context, load_model(context), [(options.label, photo) for photo in options.photos], options.captions)


def _describe(
    context: JobContext, model: LoadedModel, wanted: Sequence[tuple[str, str]], captions: bool = True
) -> None:
    """Each of `wanted` is a class and one photo of it."""
    slicing, stored = context.folder.slicings.latest(), context.folder.descriptions
    if slicing is None or (summary := slicing.summary(SlicingSummary)).model.digest != model.classifier.digest:
        raise BystanderError("This model has not been sliced. Run `bystander slice` first.")
    present = set(model.data.digests)
    wanted = [(label, photo) for label, photo in wanted if photo in present]
    classifiers = [(model.classifier.digest, model.classifier, model.outputs.columns)]
    if model.classifier.head:
        amplified = amplified_classifier(model.classifier, read_checkpoint(slicing.path / AMPLIFIED_FILE).tensors)
        classifiers.append(
            (summary.amplifier.digest, amplified, {name: [at] for at, name in enumerate(model.outputs.classes)})
        )
    for digest, classifier, columns in classifiers:
        if undrawn := [
            (label, photo) for label, photo in wanted if stored.heat_map(digest, answer_key(label), photo) is None
        ]:
            for (label, photo), heat in heat_maps(model, classifier, columns, undrawn).items():
                stored.add_heat_map(digest, answer_key(label), photo, heat)
    photos = list(dict.fromkeys(photo for _, photo in wanted))
    captioned = {*stored.captions(photos), *slicing.table("captions")["photo"]}
    if captions and (uncaptioned := [photo for photo in photos if photo not in captioned]):
        for written in sentence_captions(model, uncaptioned):
            stored.add_captions(written)


def ask(context: JobContext, options: AskOptions) -> None:
    asked = context.folder.verdicts.saved_slices().get(options.slice_id) if options.slice_id else options.words
    if not asked:
        raise BystanderError("Ask in words, or by the id of a slice that has a verdict.")
    model = load_model(context)
    with long_step():
        attribute, chosen = attribute_finder(context, model)(asked), model.sliced.measured
    with context.folder.concepts.publishing() as result:
        result.write_table(
            "odds",
            pd.DataFrame(
                {"photo": model.data.digests, "odds": np.nan_to_num(attribute.odds, nan=-np.inf)}
            ).drop_duplicates("photo"),
        )
        result.write_table("answers", answer_table(model, chosen))
        result.write_summary(
            ConceptSummary(
                **dict(record_model(result, context, model)),
                concept=concept_name(asked),
                clip=_clip_for(context, asked),
            )
        )


def attribute_finder(context: JobContext, model: LoadedModel) -> Callable[[str | SavedSlice], Attribute]:
    """With people's corrections. CLIP is loaded at its first use."""

    @cache
    def embedder(clip: str | None) -> Embedder:
        return Embedder(model.data, model.device, clip, context.folder.path)

    def find(asked: str | SavedSlice) -> Attribute:
        if isinstance(asked, SavedSlice) and asked.cause:
            return known_attribute(model.data, asked.cause, asked.lacks)
        said = context.folder.verdicts.newest_under(ATTRIBUTE, concept_name(asked))
        return attribute_of(
            model, embedder(_clip_for(context, asked)), asked, {photo: word == YES for photo, word in said.items()}
        )

    return find


def _clip_for(context: JobContext, asked: str | SavedSlice) -> str | None:
    """The one that the slices were found with."""
    if isinstance(asked, SavedSlice) and asked.clip:
        return asked.clip
    slicing = context.folder.slicings.latest()
    return slicing.summary(SlicingSummary).clip if slicing else None
