"""Columns that give the class away in train, which a model can learn in its place."""

from collections.abc import Iterator, Sequence

import numpy as np

from bystander.data.attributes import column_values
from bystander.data.dataset import Sample
from bystander.data.synsets import words_for
from bystander.findings.targets import MIN_CONTRAST
from bystander.loading.data import name_matrix
from bystander.statistics import share_contrast

# How much commoner a value must be in a class than outside it, to be worth a sentence before anything is measured.
MIN_GAP = 0.5


def telling_columns(samples: Sequence[Sample], classes: Sequence[str]) -> Iterator[str]:
    """A sentence for each, on its most telling value."""
    is_train = np.array([sample.split == "train" for sample in samples])
    labels = name_matrix(classes, [sample.labels for sample in samples])
    for column, (names, places) in column_values(samples).items():
        rows = is_train & (places >= 0)
        has_value = (places[rows, None] == np.arange(len(names))).astype(np.float32)
        hits, sizes = labels[rows].T.astype(np.float32) @ has_value, labels[rows].sum(axis=0)[:, None]
        counts = hits, sizes, has_value.sum(axis=0) - hits, rows.sum() - sizes
        inside, outside = hits / sizes.clip(1), counts[2] / counts[3].clip(1)
        gaps = np.where(share_contrast(*counts) >= MIN_CONTRAST, inside - outside, 0)
        if gaps.max(initial=0) >= MIN_GAP:
            best = divmod(int(gaps.argmax()), gaps.shape[1])
            yield (
                f"The column {column} predicts the class in train: {inside[best]:.0%} of the photos of "
                f"{words_for(classes[best[0]])} have {names[best[1]]}, and {outside[best]:.0%} of the others. "
                "The findings will say what that costs."
            )
