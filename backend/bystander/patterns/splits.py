"""The four splits of every pair: how many photos each holds, and how often the model is right there."""

import numpy as np

SPLIT_NAMES = ("both", "just_main", "just_spurious", "neither")


def split_table(labels: np.ndarray, objects: np.ndarray, detected: np.ndarray) -> dict[str, np.ndarray]:
    """Each value is (Mains, objects). `labels` and `detected` are (photos, Mains); `objects` is (photos, objects)."""
    table = {}
    right = labels == detected
    cells = [(has_main, has_object) for has_main in (labels, ~labels) for has_object in (objects, ~objects)]
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, (has_main, has_object) in zip(SPLIT_NAMES, cells, strict=True):
            counts = table[f"{name}_images"] = _together(has_main, has_object)
            table[f"{name}_accuracy"] = _together(has_main & right, has_object) / counts
        share = objects.sum(axis=0) / len(objects)
        table["bias"] = (table["both_images"] / labels.sum(axis=0)[:, None] - share) / share
    return table


def _together(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left.T.astype(np.float32) @ right.astype(np.float32)).round().astype(int)
