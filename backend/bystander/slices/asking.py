"""Asking in words, or by a slice: which photos show this, and how does the model do on them?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bystander.errors import BystanderError
from bystander.loading.model import Bench, Work, open_bench
from bystander.loading.provenance import write_provenance
from bystander.slices.cohorts import MISSES
from bystander.slices.concepts import estimate_concept
from bystander.slices.embedding import Embedder
from bystander.slices.naming import prompt_for, unit
from bystander.slices.slicing import answer_table
from bystander.store.verdicts import ATTRIBUTE, YES


@dataclass(frozen=True)
class Attribute:
    # The log odds that each photo shows it.
    odds: np.ndarray
    # The photos that had a part in defining it, and so may not score a repair of it.
    defining: np.ndarray


def ask(work: Work, words: str | None = None, slice_id: str | None = None) -> None:
    saved = work.folder.verdicts.saved_slices().get(slice_id) if slice_id else {"words": words}
    if not saved:
        raise BystanderError(f"The slice {slice_id} has no verdict. Label it first.")
    with open_bench(work) as bench:
        attribute = attribute_of(bench, embedder_for(bench), saved)
        chosen = bench.exposure.slicing | bench.exposure.confirming
        odds = pd.DataFrame({"photo": [photo.digest for photo in bench.photos], "odds": attribute.odds})
        with work.folder.concepts.publishing() as result:
            result.write_table("odds", odds.drop_duplicates("photo"))
            result.write_table("answers", answer_table(bench, chosen, bench.answers(chosen)))
            write_provenance(result, bench, {"concept": saved.get("words") or saved["id"]})


def embedder_for(bench: Bench) -> Embedder:
    """The CLIP that the slices were found with."""
    slicing = bench.work.folder.slicings.latest()
    return Embedder(bench, slicing.summary["clip"] if slicing else None)


def attribute_of(bench: Bench, embedder: Embedder, saved: dict) -> Attribute:
    """`saved` is a slice's details, or just its `words`."""
    exposure, digests = bench.exposure, np.array([photo.digest for photo in bench.photos])
    embeddings = embedder.photos(np.ones(len(digests), dtype=bool))
    texts = [saved["words"]] if saved.get("words") else saved["caption"].split(", ")
    direction = unit(embedder.texts([prompt_for(text) for text in texts]).mean(axis=0) - embedder.neutral_text)
    defining = ~exposure.scoring if saved.get("words") and not exposure.scoring.all() else ~exposure.confirming
    if not saved.get("words"):
        cohort = exposure.slicing & (bench.has_label(saved["label"]) == (saved["side"] == MISSES))
        member = np.isin(digests, saved["photos"])
        if (cohort & member).any() and (cohort & ~member).any():
            direction += unit(embeddings[cohort & member].mean(axis=0) - embeddings[cohort & ~member].mean(axis=0))
    said = bench.work.folder.verdicts.newest_under(ATTRIBUTE, saved.get("words") or saved["id"])
    corrections = {row: said[digest] == YES for row, digest in enumerate(digests) if digest in said}
    classes = bench.labels.argmax(axis=1) if bench.task == "multiclass" else np.zeros(len(digests), dtype=int)
    return Attribute(estimate_concept(embeddings, direction, classes, defining, corrections), defining)
