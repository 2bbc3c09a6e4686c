"""The four splits of every pair: how many photos each holds, and how often the model is right there."""

import numpy as np
import scipy

SPLIT_NAMES = ("both", "just_main", "just_spurious", "neither")
MAX_SHARE_OF_CHANCE = 0.25


def split_table(
    labels: np.ndarray,
    detected: np.ndarray,
    present: np.ndarray,
    absent: np.ndarray,
    known: np.ndarray | None = None,
    answered: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Gives (Mains, objects). The first two are (photos, Mains), as is `known`; the others (photos, objects).

    Accuracies are of the `answered` photos.
    """
    table = {}
    rows = slice(None) if answered is None or answered.all() else answered
    right = (labels == detected)[rows]
    lacking = ~labels if known is None else ~labels & known
    cells = [(has_main, has_object) for has_main in (labels, lacking) for has_object in (present, absent)]
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, (has_main, has_object) in zip(SPLIT_NAMES, cells, strict=True):
            counts = table[f"{name}_images"] = _together(has_main, has_object)
            asked = counts if isinstance(rows, slice) else _together(has_main[rows], has_object[rows])
            table[f"{name}_accuracy"] = _together(has_main[rows] & right, has_object[rows]) / asked
        table["bias"] = table["both_images"] / _expected_together(table) - 1
    return table


def chance_of_avoiding(table: dict[str, np.ndarray]) -> np.ndarray:
    """How likely so few photos with both are by chance. It is 1 unless they are far fewer than expected."""
    with np.errstate(invalid="ignore", divide="ignore"):
        both, expected = table["both_images"], _expected_together(table)
        return np.where(both <= MAX_SHARE_OF_CHANCE * expected, scipy.special.pdtr(both, expected), 1.0)


def _expected_together(table: dict[str, np.ndarray]) -> np.ndarray:
    both, just_main, just_spurious, neither = (table[f"{name}_images"] for name in SPLIT_NAMES)
    return (both + just_main).astype(float) * (both + just_spurious) / (both + just_main + just_spurious + neither)


def _together(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left.T.astype(np.float32) @ right.astype(np.float32)).round().astype(np.int32)
