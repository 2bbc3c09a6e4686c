"""Looking for strong patterns that nobody has judged."""

from collections.abc import Collection

import numpy as np

from bystander.config import ScanConfig
from bystander.errors import NothingToScan
from bystander.loading.model import LoadedModel
from bystander.patterns.probes import PROBES
from bystander.patterns.scanning import scan_model
from bystander.patterns.selection import causes_of
from bystander.release.results import FAIL, INCONCLUSIVE, PatternCheck

ADVICE = "Label it spurious or valid. If the audit does not list it, scan this model first."

# Most objects move a head's scores a little and change no answer. So by its shift alone, a pair that nobody has
# judged must surely be over this many times the limit.
SHIFT_ALLOWANCE = 2


def check_new_patterns(
    model: LoadedModel, settings: ScanConfig, judged: Collection[tuple[str, ...]], limit: float
) -> list[PatternCheck]:
    """As in any scan, every photo may be used."""
    kinds = {cause.name: cause.kind for cause in causes_of(model.data, settings.background)}
    try:
        # A model at chance must fail the gate, not stop it.
        patterns = scan_model(model, settings, force=True, limit=limit, settled=judged).patterns
    except NothingToScan:
        return []
    least_shift = np.fmax(patterns["shift_low"], -patterns["shift_high"])
    is_strong = np.fmax(patterns["excess"], least_shift / SHIFT_ALLOWANCE) * patterns["reach"] > limit
    # Where most photos have no room for a control, the rest cannot speak for them.
    is_unweighed = (patterns["compared"] < patterns["images"] / 2) & (
        patterns["flip_low"] - patterns["control_rate"].fillna(0)
    ).mul(patterns["reach"]).gt(limit)
    checks: dict[tuple[str, str], PatternCheck] = {}
    for row in patterns[patterns["significant"] & is_strong].to_dict("records"):
        figures = {
            key: row[key]
            for key in (
                "main",
                "spurious",
                "probe",
                "images",
                "excess",
                "excess_high",
                "shift",
                "shift_low",
                "shift_high",
            )
        }
        reason = (
            f"It has no verdict yet, shifts the score by {abs(row['shift']):.0%} of the class's separation, "
            f"and flips {max(row['excess'], 0):.0%} more answers than its control."
        )
        checks.setdefault(
            (row["main"], row["spurious"]),
            PatternCheck(**figures, verdict=None, result=FAIL, reason=reason, advice=ADVICE),
        )
    for row in patterns[is_unweighed].to_dict("records"):
        if PROBES[row["probe"]].has_control(kinds[row["spurious"]]):
            reason = (
                f"It has no verdict, and flips {row['flip_rate']:.0%} of answers. Few photos have room for a control."
            )
            figures = {key: row[key] for key in ("main", "spurious", "probe", "images")}
            checks.setdefault(
                (row["main"], row["spurious"]),
                PatternCheck(**figures, verdict=None, result=INCONCLUSIVE, reason=reason, advice=ADVICE),
            )
    return list(checks.values())
