"""Which of the many regions and looks are worth a test: those that go with a class, or with mistakes for it."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from bystander.patterns.splits import SPLIT_NAMES
from bystander.patterns.survey import Survey
from bystander.statistics import share_contrast

MIN_PHOTOS_WITH_BOTH = 8
# How many times as common a cause must be in the class as elsewhere.
MIN_RATIO = 1.25
# A model may have learnt a shortcut from photos that the audit does not hold.
MIN_COMMONNESS = 0.2


def going_together(survey: Survey, names: Collection[str], least: float) -> dict[tuple[str, str], float]:
    """The pairs with one of these causes whose contrast, in standard errors, reaches `least`."""
    columns = [at for at, cause in enumerate(survey.causes) if cause.name in names]
    splits = {key: values[:, columns] for key, values in survey.splits.items()}
    # Train is what taught the model, and a balanced test split would water it down.
    contrast = np.maximum.reduce([_by_class(splits, ""), _by_class(splits, "train_"), _by_mistakes(splits)])
    return {
        (survey.classes[row], survey.causes[columns[column]].name): float(contrast[row, column])
        for row, column in np.argwhere(contrast >= least)
        if survey.classes[row] != survey.causes[columns[column]].name
    }


def strongest(contrasts: Mapping[tuple[str, str], float], most: int) -> list[tuple[str, str]]:
    """Each class's first comes before any class's second."""
    taken: Counter[str] = Counter()
    turns = {}
    for pair in sorted(contrasts, key=lambda pair: (-contrasts[pair], pair)):
        turns[pair] = taken[pair[0]]
        taken[pair[0]] += 1
    return sorted(turns, key=turns.__getitem__)[:most]


def _by_class(splits: Mapping[str, np.ndarray], prefix: str) -> np.ndarray:
    both, just_main, just_spurious, neither = (splits[f"{prefix}{name}_images"] for name in SPLIT_NAMES)
    return _contrast(both.astype(float), both + just_main, just_spurious.astype(float), just_spurious + neither)


def _by_mistakes(splits: Mapping[str, np.ndarray]) -> np.ndarray:
    """A model may have learnt a shortcut from photos that the audit does not hold."""
    beside, elsewhere = splits["just_spurious_images"], splits["neither_images"]
    alarms, other_alarms = (
        (np.nan_to_num(1 - splits[f"{name}_accuracy"]) * splits[f"{name}_images"]).round() for name in SPLIT_NAMES[2:]
    )
    return _contrast(alarms, beside, other_alarms, elsewhere)


def _contrast(hits: np.ndarray, size: np.ndarray, other_hits: np.ndarray, other_size: np.ndarray) -> np.ndarray:
    matters = (hits >= MIN_PHOTOS_WITH_BOTH) & (hits * other_size >= MIN_RATIO * other_hits * size)
    return np.where(matters, share_contrast(hits, size, other_hits, other_size), 0)


def commonness(splits: Mapping[str, float]) -> float:
    """How much commoner a cause is with Main. Times its shift, that is the part of Main's separation that it makes."""
    gaps = []
    for prefix in ("", "train_"):
        both, just_main, just_spurious, neither = (splits[f"{prefix}{name}_images"] for name in SPLIT_NAMES)
        gaps.append(both / max(both + just_main, 1) - just_spurious / max(just_spurious + neither, 1))
    # A user's own look is in no photo.
    return max(*gaps, MIN_COMMONNESS) if splits["both_images"] + splits["just_spurious_images"] else 1.0
