"""How the audited model does on a slice, and whether its caption alone finds more of the same."""

from collections.abc import Sequence

import numpy as np

from bystander.slices.results import Retrieval, SliceFigures
from bystander.statistics import LEVEL, difference, rate

MIN_HELD_OUT = 10
MIN_RETRIEVED = 5


def measure_slice(member: np.ndarray, correct: np.ndarray, held_out: np.ndarray, groups: np.ndarray) -> SliceFigures:
    """Each argument has an entry for every photo of the class. Held-out photos are used where there are enough."""
    enough = (member & held_out).sum() >= MIN_HELD_OUT and (~member & held_out).any()
    used = held_out if enough else np.ones(len(member), dtype=bool)
    own = rate(correct[used & member], groups[used & member])
    rest = rate(correct[used & ~member], groups[used & ~member]) if (used & ~member).any() else own
    drop = difference(rest, own)
    return SliceFigures(
        size=int(member.sum()),
        measured=int((used & member).sum()),
        held_out=bool(enough),
        accuracy=own.value,
        accuracy_low=own.low,
        accuracy_high=own.high,
        class_accuracy=float(correct[used].mean()),
        drop=drop.value,
        drop_low=drop.low,
    )


def retrieval_test(likeness: np.ndarray, correct: np.ndarray, groups: np.ndarray, share: float) -> Retrieval:
    """Fisher's exact test that the model is worse on the `share` of photos that are most like a caption."""
    from scipy.stats import hypergeom

    _, one_of_each = np.unique(groups, return_index=True)
    wrong = ~correct[one_of_each][np.argsort(-likeness[one_of_each], kind="stable")]
    if len(wrong) < 2 * MIN_RETRIEVED:
        return Retrieval(p_value=None, retrieved=0, retrieved_accuracy=None)
    count = int(np.clip(round(share * len(wrong)), MIN_RETRIEVED, len(wrong) - MIN_RETRIEVED))
    return Retrieval(
        p_value=float(hypergeom.sf(wrong[:count].sum() - 1, len(wrong), wrong.sum(), count)),
        retrieved=count,
        retrieved_accuracy=float(1 - wrong[:count].mean()),
    )


def confirmations(figures: Sequence[SliceFigures], retrievals: Sequence[Retrieval]) -> list[bool]:
    """A caption can retrieve failures that its own slice does not have, so both must show them."""
    retrieves = holm(np.array([retrieval.p_value for retrieval in retrievals], dtype=float))
    return [bool(flag and (measured.drop or 0) > 0) for measured, flag in zip(figures, retrieves, strict=True)]


def holm(p_values: np.ndarray) -> np.ndarray:
    """Which tests stand, with a chance of LEVEL that any does so falsely. NaN is a test that was not made."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    stands = np.zeros(len(p_values), dtype=bool)
    stands[order] = np.logical_and.accumulate(p_values[order] * np.arange(len(order), 0, -1) <= LEVEL)
    return stands
