"""Which photos to add, in plain words."""

from collections.abc import Sequence

import pandas as pd

from bystander.collecting.results import Need, Pool, PoolCause, PoolPhoto
from bystander.data.names import listing
from bystander.data.synsets import words_for
from bystander.presentation.wording import Quote, counted, percent

NOTHING_LABELLED = "Nothing is labelled spurious, so no kind of photo is known to be lacking."
NEEDS_MEANING = (
    "Those in train teach the model. Those in val, or in test if you have one, let the gate pass it. "
    "Where the gate is short of the class's usual photos too, the last column has those."
)


def kind_of(photo: Need | PoolPhoto, quote: Quote = str) -> str:
    label, cause = quote(words_for(photo.label)), quote(words_for(photo.cause))
    return f"{label if photo.has_label else f'no {label}'}, {'with' if photo.has_cause else 'without'} {cause}"


def needs_sentence(needs: Sequence[Need], quote: Quote = str) -> str:
    if not needs:
        return NOTHING_LABELLED
    train, val = sum(each.add_to_train for each in needs), sum(each.add_to_val for each in needs)
    if not train + val:
        return "Train and val have enough unusual photos."
    first = max(needs, key=lambda each: (each.add_to_train, each.add_to_val))
    return (
        f"Add about {counted(train, 'unusual photo')} to train and {val:,} to val, above all: {kind_of(first, quote)}."
    )


def needs_table(needs: Sequence[Need], quote: Quote = str) -> pd.DataFrame:
    rows = [
        (kind_of(each, quote), each.train, each.add_to_train, each.val, each.add_to_val, each.add_usual_to_val)
        for each in needs
    ]
    return pd.DataFrame(
        rows, columns=["Photos of", "In train", "Add to train", "In val", "Add to val", "Usual ones to val"]
    )


def pool_sentences(pool: Pool, quote: Quote = str) -> list[str]:
    left_out = f"Skipped as no photo: {counted(pool.skipped, 'file')}. Near-duplicates left out: {pool.duplicates:,}."
    return [
        f"The pool has {counted(pool.photos, 'photo')}. {left_out}",
        *(_in_pool(each, quote) for each in pool.causes),
    ]


def _in_pool(cause: PoolCause, quote: Quote) -> str:
    name, classes = quote(words_for(cause.cause)), listing((quote(words_for(each)) for each in cause.classes), 3)
    sentence = f"About {percent(cause.pool_share)} of them have {name}, against {percent(cause.train_share)} in train."
    if cause.said_with is None or cause.said_without is None:
        return sentence
    with_it, without = percent(cause.said_with), percent(cause.said_without)
    return f"{sentence} Your model says {classes} for {with_it} of those, and for {without} of the rest."
