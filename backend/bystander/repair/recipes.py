"""The strategies of repair. A recipe combines them, and is named as in `spire:0.5+reweight+val`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bystander.errors import BystanderError

AUTO, LEAVE, RETRAIN = "auto", "leave", "retrain"
INDEPENDENT, EQUAL = "reweight", "balance"
MAX_VAL_WEIGHT = 5


@dataclass(frozen=True)
class Recipe:
    # The strength of SPIRE's edits: one for all patterns, or one for each.
    edits: tuple[float, ...] = ()
    # SPIRE-R.
    shifted: bool = False
    weighting: str | None = None
    # The strength of logit adjustment.
    adjustment: float = 0.0
    # The photos that it is fitted on. DFR proper is equal weights on val alone.
    with_train: bool = True
    with_val: bool = False
    # The user's own head, untouched.
    leaves: bool = False

    @property
    def control(self) -> "Recipe":
        return Recipe(with_train=self.with_train, with_val=self.with_val)

    def photos(self, train: np.ndarray, val: np.ndarray) -> np.ndarray:
        """Each photo's weight. Val is new to the model's features, so as a whole it counts for as much as train."""
        emphasis = np.clip(train.sum() / max(val.sum(), 1), 1, MAX_VAL_WEIGHT) if self.with_train else 1.0
        return (train & self.with_train) + emphasis * (val & self.with_val)

    @property
    def evens_classes(self) -> bool:
        return self.weighting == EQUAL or self.adjustment > 0

    def strength(self, pattern: int) -> float:
        return self.edits[pattern % len(self.edits)] if self.edits else 0.0

    @property
    def name(self) -> str:
        strengths = "/".join(f"{each:g}" for each in self.edits)
        parts = {
            f"spire:{strengths}": self.edits,
            "spire-r": self.shifted,
            str(self.weighting): self.weighting,
            f"adjust:{self.adjustment:g}": self.adjustment,
        }
        used = [name.removesuffix(":1") for name, value in parts.items() if value] or [RETRAIN]
        return LEAVE if self.leaves else "+".join(used + ["val" if self.with_train else "val-only"] * self.with_val)

    @classmethod
    def parse(cls, name: str) -> "Recipe":
        recipe = cls()
        for part in name.lower().split("+"):
            word, _, typed = part.strip().partition(":")
            try:
                strengths = tuple(map(float, (typed or "1").split("/")))
                changes: dict[str, dict[str, Any]] = {
                    "spire": {"edits": strengths},
                    "spire-r": {"shifted": True},
                    INDEPENDENT: {"weighting": INDEPENDENT},
                    EQUAL: {"weighting": EQUAL},
                    "adjust": {"adjustment": strengths[0]},
                    "val": {"with_val": True},
                    "val-only": {"with_val": True, "with_train": False},
                    LEAVE: {"leaves": True},
                    RETRAIN: {},
                }
                recipe = replace(recipe, **changes[word])
                if not all(0 <= each <= 2 for each in strengths):
                    raise ValueError(typed)
            except (KeyError, ValueError) as error:
                raise BystanderError(
                    f"{part!r} is no strategy. Use auto, leave or retrain; or join spire, spire-r, reweight, balance, "
                    "adjust, val and val-only with +. Give spire or adjust a strength from 0 to 2, as in spire:0.5."
                ) from error
        return recipe
